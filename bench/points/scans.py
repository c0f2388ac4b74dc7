"""Scans to measure on. The project has no real one, so it simulates KITTI's sensor in a street."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]

HEIGHT = 1.73  # Of the sensor above the road, in metres.
REACH = 80.0
VERGE, GRASS = 5.0, 0.2  # Where the road ends, and how high the grass is beyond it.

# How many of each thing stand in the street, how far from its middle, their size, and how deep a
# ray goes into them.
THINGS = (
    (16, (3.0, 7.0), (4.2, 1.8, 1.5), 0.02),  # Cars.
    (20, (2.0, 9.0), (0.5, 0.5, 1.8), 0.05),  # People and posts.
    (40, (8.0, 25.0), (3.0, 3.0, 3.5), 1.5),  # Bushes.
    (14, (18.0, 35.0), (16.0, 10.0, 9.0), 0.02),  # Houses.
)


def street(seed: int = 0, turns: int = 1800) -> Points:
    """Rows of x, y, z and intensity, from 64 lasers that each fire `turns` times in a circle."""
    random = np.random.default_rng(seed)
    tilts = np.concatenate([np.linspace(2, -8.3, 32), np.linspace(-8.8, -24.3, 32)])
    up, around = np.meshgrid(
        np.radians(tilts), np.linspace(0, 2 * np.pi, turns, endpoint=False), indexing="ij"
    )
    around = around + random.uniform(0, 2 * np.pi / turns, (len(tilts), 1))
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]).reshape(
        3, -1
    )
    distance = np.where(rays[2] < 0, -HEIGHT / rays[2], np.inf)
    on_grass = np.abs(rays[1] * distance) > VERGE
    distance[on_grass] *= 1 - random.uniform(0, GRASS, on_grass.sum()) / HEIGHT
    for count, (near, far), size, depth in THINGS:
        for _ in range(count):
            side = random.choice([-1, 1]) * random.uniform(near, far)
            centre = np.array([random.uniform(-60, 60), side, size[2] / 2 - HEIGHT])
            low, high = ((centre + half * np.array(size))[:, None] / rays for half in (-0.5, 0.5))
            enters, leaves = np.minimum(low, high).max(0), np.maximum(low, high).min(0)
            hit = (enters > 0) & (enters < leaves) & (enters < distance)
            distance[hit] = enters[hit] + random.uniform(0, depth, hit.sum())
    seen = distance < REACH
    xyz = rays[:, seen] * random.normal(distance[seen], 0.02)
    return np.column_stack([xyz.T, random.beta(2, 5, seen.sum())]).astype(np.float32)


def read(path: Path) -> Points:
    """A scan in KITTI's format."""
    return np.fromfile(path, np.float32).reshape(-1, 4)
