"""Voxelising, against a dictionary of cells."""

import numpy as np
import pytest

import tenon
from support.pillars import group, scan

KITTI = (0, -39.68, -3, 69.12, 39.68, 1)


def assert_grouped(pillars, groups, max_points, max_pillars):
    kept = list(groups.items())[:max_pillars]
    assert pillars.cells.tolist() == [list(cell) for cell, _ in kept]
    assert pillars.counts.tolist() == [min(len(members), max_points) for _, members in kept]
    assert pillars.dropped == len(groups) - len(kept)
    dense = np.zeros((len(kept), max_points, pillars.points.shape[2]), np.float32)
    for slots, (_, members) in zip(dense, kept, strict=True):
        slots[: len(members)] = members[:max_points]
    np.testing.assert_array_equal(pillars.points, dense, strict=True)


@pytest.mark.parametrize("count", [0, 1, 50, 3000, 21000])
def test_pillars_are_the_same_on_any_number_of_threads(count):
    random = np.random.default_rng(count)
    points = scan(count, count)
    points[::7] = points[::7].round(1)  # On the cells' edges.
    points[5::31, count % 3] = random.choice([np.nan, np.inf, -np.inf], len(points[5::31]))
    limits, sides = (0, -4, -3, 9.7, 4, 1), (0.2, 0.5)
    groups = group(points, limits, sides)
    for threads, most_points, most_pillars in (1, 5, 40000), (2, 40, 300), (5, 1, 40000):
        caps = {"max_points": most_points, "max_pillars": most_pillars}
        made = tenon.voxelize_pillars(
            points, range=limits, voxel_size=sides, threads=threads, **caps
        )
        assert_grouped(made, groups, *caps.values())


def test_lower_limits_are_in_and_upper_ones_out():
    points = [(0, -39.68, -3), (69.12, 0, 0), (1, 39.68, 0), (1, 0, 1), (69.11, 39.67, 0.99)]
    # Under the limit, but in row 496 once it is rounded.
    points.append((1, np.nextafter(np.float32(39.68), 0), 0))
    assert tenon.voxelize_pillars(points).cells.tolist() == [[0, 0], [495, 431]]


def test_heights_may_be_unlimited_but_not_infinite():
    points = [(0.5, 0.5, z) for z in (-np.inf, -1e30, np.nan, 1e30, np.inf)]
    pillars = tenon.voxelize_pillars(points, range=(0, 0, -np.inf, 1, 1, np.inf), voxel_size=1)
    assert pillars.counts.tolist() == [2]


@pytest.mark.parametrize("name", ["kitti_000134.bin", "kitti_full.bin"])
def test_real_scans(corpus, name):
    points = np.fromfile(corpus / "points" / name, np.float32).reshape(-1, 4)
    assert_grouped(tenon.voxelize_pillars(points), group(points, KITTI, 0.16), 32, 40000)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"points": np.zeros((4, 2))}, r"points must be .* but are float32 \[4,2\]"),
        ({"range": (0, 9, -4, 4, -3, 1)}, "range of y, from 9 to -3, is empty"),
        ({"range": (0, 0, 9, 9)}, "range is 6 numbers"),
        ({"voxel_size": 0}, "from 1 to 65,535 voxels of size 0"),
        ({"voxel_size": np.nan}, "from 1 to 65,535 voxels"),
        ({"voxel_size": (1, 100)}, "range of y"),
        ({"max_points": 0}, "at least 1"),
        ({"threads": -1}, "threads cannot be -1"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(tenon.Error, match=words):
        tenon.voxelize_pillars(**{"points": scan(3)} | arguments)
