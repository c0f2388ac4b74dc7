"""Point geometry by brute force, and clouds that are hard for it."""

import numpy as np


def squared_distances(queries, points):
    """[Q,N] in float64, with NaN wherever either is not finite."""
    with np.errstate(invalid="ignore"):
        steps = queries[:, None, :3].astype(np.float64) - points[None, :, :3]
    squares = steps[..., 0] ** 2 + steps[..., 1] ** 2 + steps[..., 2] ** 2
    return np.where(np.isfinite(squares), squares, np.nan)


def neighbours(queries, points, width=None, radius=np.inf):
    """Padded rows of indices and of squared distances. By default they are just wide enough."""
    squares = squared_distances(queries, points)
    squares[~(squares <= radius * radius)] = np.inf
    if width is None:
        width = np.isfinite(squares).sum(axis=1).max(initial=1)
    squares = np.pad(squares, [(0, 0), (0, max(width - len(points), 0))], constant_values=np.inf)
    order = np.argsort(squares, axis=1, kind="stable")[:, :width]
    squares = np.take_along_axis(squares, order, axis=1)
    return np.where(np.isfinite(squares), order, len(points)), squares


def subsample(points, cell):
    """The means, and each point's row among them."""
    cell = np.float32(cell)
    finite = np.isfinite(points[:, :3]).all(axis=1)
    xyz = points[finite, :3]
    with np.errstate(over="ignore"):
        steps = np.floor(xyz.min(axis=0, initial=np.inf) * (1 / cell))
        index = np.floor((xyz - np.where(abs(steps) <= 65536, steps * cell, 0)) / cell)
    _, rows, counts = np.unique(index[:, ::-1], axis=0, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), points.shape[1]))
    np.add.at(sums, rows.ravel(), points[finite])
    cells = np.full(len(points), -1)
    cells[finite] = rows.ravel()
    return (sums / counts[:, None]).astype(np.float32), cells


def _with_rows(random, count, values):
    points = random.normal(size=(count, 3))
    spoilt = random.random(points.shape) < 0.1
    points[spoilt] = random.choice(values, spoilt.sum())
    return points


_CLOUDS = {
    "uniform": lambda random, count: random.uniform(-1, 1, (count, 3)),
    "ties": lambda random, count: random.integers(-3, 4, (count, 3)) / 4,
    "millimetres": lambda random, count: random.integers(-40, 40, (count, 3)) / 100,
    "duplicates": lambda random, count: random.normal(size=(7, 3))[random.integers(0, 7, count)],
    "equal": lambda _, count: np.full((count, 3), 0.3),
    "line": lambda random, count: random.normal(size=(count, 1)) * [1, 2, -1],
    "sorted": lambda _, count: np.arange(count)[:, None] * [0, 0.125, 0],
    "plane": lambda random, count: random.normal(size=(count, 3)) * [1, 1, 0],
    "not finite": lambda random, count: _with_rows(random, count, [np.nan, np.inf, -np.inf]),
    "none finite": lambda _, count: np.full((count, 3), np.nan),
    "outliers": lambda random, count: _with_rows(random, count, [3e38, -3e38, 1e20, -1e7]),
    "huge": lambda random, count: random.uniform(-3e38, 3e38, (count, 3)),
    "tiny": lambda random, count: random.uniform(1, 2, (count, 3)) * 1e-30,
    "far away": lambda random, count: random.normal(size=(count, 3)) + 4e6,
}
KINDS = list(_CLOUDS)


def cloud(kind, count, seed=0):
    return _CLOUDS[kind](np.random.default_rng(seed), count).astype(np.float32)
