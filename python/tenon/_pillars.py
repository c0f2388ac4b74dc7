"""Voxelising a point cloud into pillars."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._library import Error, default_options, lib, make, tied


@dataclass(frozen=True, eq=False)
class Pillars:
    """The P cells of a grid that hold a point, row by row."""

    __module__ = "tenon"

    points: NDArray[np.float32]
    """[P,max_points,F], with zeros in the unused slots."""
    cells: NDArray[np.int64]
    """[P,2]: the row (along y), and the column (along x)."""
    counts: NDArray[np.int32]
    """[P]: the slots that are used."""
    dropped: int
    """The pillars beyond `max_pillars`."""


def voxelize_pillars(
    points: ArrayLike,
    *,
    range: Sequence[float] = (0, -39.68, -3, 69.12, 39.68, 1),
    voxel_size: float | Sequence[float] = 0.16,
    max_points: int = 32,
    max_pillars: int = 40000,
    threads: int | None = None,
) -> Pillars:
    """Groups points [N,F], with x, y and z first, by the cell that they stand on.

    `range` is the three lower limits, and then the three upper ones, which are left out.
    `voxel_size` is a cell's side, or its sides along x and y. Each pillar keeps its first points.
    """
    sides = np.atleast_1d(voxel_size).tolist()
    if len(range) != 6 or len(sides) not in (1, 2):
        raise Error(f"range is 6 numbers, and voxel_size 1 or 2, not {len(range)} and {len(sides)}")
    options = default_options("tenon_pillar_options")
    options.low, options.high = list(range[:3]), list(range[3:])
    options.voxel_size = sides[0], sides[-1]
    options.max_points, options.max_pillars, options.threads = max_points, max_pillars, threads or 0
    cloud = _tensor.borrow(np.asarray(points, np.float32), "the points")
    made = make("pillars", lib.tenon_pillars_create, cloud, options)
    dense, cells, counts = (
        _tensor.view(tied(tensor, made), "the pillars")
        for tensor in (made.points, made.cells, made.counts)
    )
    return Pillars(dense, cells, counts, int(made.dropped))
