"""The segmenters' inputs for the densest patch of a scan, with SemanticKITTI's values."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch import Tensor

from examples.point_clouds.kpconv import LEVELS
from examples.point_clouds.network import Arguments
from examples.point_clouds.randlanet import NEIGHBOURS

from .scans import Points

CELL = 0.06
SPHERE = 4.0


def subsample(points: Points, cell: float) -> Points:
    """The mean of the points in each cell."""
    _, owner = np.unique(np.floor(points / cell), axis=0, return_inverse=True)
    sums = np.stack([np.bincount(owner, axis) for axis in points.T], 1)
    return np.asarray(sums / np.bincount(owner)[:, None], np.float32)


def within(points: Points, queries: Points, radius: float) -> Tensor:
    """Each query's neighbours, nearest first. SciPy pads the rows with the shadow index."""
    tree = KDTree(points)
    most = tree.query_ball_point(queries, radius, return_length=True).max()
    return torch.from_numpy(tree.query(queries, range(1, most + 1), distance_upper_bound=radius)[1])


def nearest(points: Points, queries: Points, count: int) -> Tensor:
    return torch.from_numpy(KDTree(points).query(queries, range(1, count + 1))[1])


def from_the_densest(scan: Points) -> tuple[Points, NDArray[np.float32]]:
    """The subsampled scan, and each point's distance from about where it is densest."""
    cloud = subsample(scan[:, :3], CELL)
    tried = cloud[::200]
    centre = tried[KDTree(cloud).query_ball_point(tried, SPHERE, return_length=True).argmax()]
    return cloud, np.linalg.norm(cloud - centre, axis=1)


def for_kpconv(scan: Points) -> Arguments:
    cloud, distances = from_the_densest(scan)
    patch = cloud[distances <= SPHERE]
    points = [patch - patch.mean(0)]
    for level in range(1, LEVELS):
        points.append(subsample(points[-1], CELL * 2**level))
    radii = [2.5 * CELL * 2**level for level in range(LEVELS)]
    unused = torch.zeros(0, 1, dtype=torch.int64)
    heights = torch.from_numpy(points[0][:, 2])
    return {
        "features": torch.stack([torch.ones_like(heights), heights], 1),
        "points": [*map(torch.from_numpy, points)],
        "neighbors": [*map(within, points, points, radii)],
        "pools": [*map(within, points, points[1:], radii), unused],
        "upsamples": [*map(within, points[1:], points, radii[1:]), unused],
    }


def for_randlanet(scan: Points, count: int = 45056) -> Arguments:
    cloud, distances = from_the_densest(scan)
    chosen = distances.argsort()[:count]
    patch = cloud[np.random.default_rng(0).permutation(chosen)]
    patch[:, :2] -= patch[:, :2].mean(0)
    *points, last = (patch[: len(patch) // 4**level] for level in range(5))
    coarser = [*points[1:], last]
    neighbours = [nearest(level, level, NEIGHBOURS)[None] for level in points]
    return {
        "features": torch.from_numpy(patch)[None].clone(),
        "coords": [torch.from_numpy(level)[None] for level in points],
        "neighbor_indices": neighbours,
        "sub_idx": [rows[:, : len(kept)] for rows, kept in zip(neighbours, coarser, strict=True)],
        "interp_idx": [
            nearest(kept, level, 1)[None] for level, kept in zip(points, coarser, strict=True)
        ],
    }
