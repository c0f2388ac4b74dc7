"""Times neighbour search beside SciPy's cKDTree, and fails if it differs or misses its targets."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.spatial import cKDTree

import tenon
from tenon._library import lib

from .report import make_parser, print_row, processor_name
from .timing import median_seconds

K = 16
MOST_GROWTH = 15
Points = NDArray[np.float32]
Jobs = dict[str, Callable[[], Any]]


def uniform(count: int) -> Points:
    return np.random.default_rng(0).random((count, 3), np.float32)


def scan(count: int) -> Points:
    """What a spinning LiDAR sees of flat ground and a wall around it, beam by beam."""
    random = np.random.default_rng(0)
    beams = round((count / 30) ** 0.5)
    turns = np.arange(count) * beams / count
    heading, pitch = 2 * np.pi * turns, np.radians(np.floor(turns) / beams * 27 - 25)
    wall = random.uniform(5, 60, 40)[(turns % 1 * 40).astype(int)]
    reach = np.minimum(wall, 1.7 / np.maximum(np.tan(-pitch), 1e-3))
    reach += random.normal(0, 0.02, count)
    directions = np.stack([np.cos(heading), np.sin(heading), np.tan(pitch)], axis=1)
    return np.asarray(reach[:, None] * directions, np.float32)


def usual_radius(points: Points) -> float:
    """One that holds about K points even where they are dense, so that results grow linearly."""
    distances = cKDTree(points).query(points[:: len(points) // 1000 + 1], K)[0]
    return float(np.quantile(distances[:, -1], 0.25))


def tenon_jobs(points: Points, radius: float, threads: int) -> Jobs:
    tree, sparse = (tenon.PointTree(each, threads=threads) for each in (points, points[::4]))
    return {
        "build": lambda: tenon.PointTree(points, threads=threads),
        "nearest of 1/4": lambda: sparse.nearest(points),
        f"{K} nearest": lambda: tree.nearest(points, K),
        "radius": lambda: tree.within(points, radius),
    }


def scipy_jobs(points: Points, radius: float, threads: int, balanced: bool) -> Jobs:
    wide = points.astype(np.float64)  # Or each call would convert them.
    tree, sparse = (cKDTree(each, balanced_tree=balanced) for each in (wide, wide[::4]))
    return {
        "build": lambda: cKDTree(wide, balanced_tree=balanced),
        "nearest of 1/4": lambda: sparse.query(wide, [1], workers=threads),
        f"{K} nearest": lambda: tree.query(wide, K, workers=threads),
        "radius": lambda: tree.query_ball_point(wide, radius, workers=threads),
    }


def agree(job: str, ours: Any, theirs: Any) -> bool:
    """SciPy breaks ties in its own way, so the nearest are compared by their distances."""
    if job == "build":
        return bool(len(ours) == theirs.n)
    if job != "radius":
        return np.array_equal(ours.distances, theirs[0].astype(np.float32))
    rows = np.repeat(np.arange(len(theirs)), np.diff(ours.offsets))
    in_order = ours.indices[np.lexsort((ours.indices, rows))]
    return np.array_equal(in_order, np.concatenate(theirs))


def compare(cloud: Callable[[int], Points], count: int, threads: int, seconds: float) -> list[str]:
    """Prints a cloud's rows, and returns what is wrong."""
    points, tenth = cloud(count), cloud(count // 10)
    radius = usual_radius(points)
    engines = {
        "tenon": tenon_jobs(points, radius, threads),
        "tenth": tenon_jobs(tenth, usual_radius(tenth), threads),
        "median": scipy_jobs(points, radius, threads, balanced=True),
        "midpoint": scipy_jobs(points, radius, threads, balanced=False),
    }
    faults = []
    for job in engines["tenon"]:
        name = f"{cloud.__name__}, {job}"
        times = median_seconds({engine: jobs[job] for engine, jobs in engines.items()}, seconds)
        ours, theirs = times["tenon"], min(times["median"], times["midpoint"])
        growth = ours / times["tenth"]
        cells = [f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{theirs / ours:.2f}x"]
        print_row(name, [*cells, f"{growth:.1f}x"], 24)
        if not agree(job, engines["tenon"][job](), engines["median"][job]()):
            faults.append(f"{name}: the result differs from SciPy's")
        if ours > theirs:
            faults.append(f"{name}: slower than SciPy")
        if growth >= MOST_GROWTH:
            faults.append(f"{name}: 10 times the points take {growth:.1f} times as long")
    return faults


def main() -> None:
    parser = make_parser("neighbours", __doc__)
    parser.add_argument("--points", type=int, default=200_000, help="default: 200000")
    parser.add_argument("--seconds", type=float, default=1, help="for each timing; default: 1")
    arguments = parser.parse_args()
    count, threads = arguments.points, arguments.threads
    if count < 1000:
        parser.error("--points must be at least 1000")
    print(f"{processor_name()}, {threads} of {lib.tenon_cpu_count()} CPUs")
    print(f"Median milliseconds for {count:,} points, each of which is a query.")
    print(f"SciPy {scipy.__version__} has the faster of its two ways of splitting.")
    print("'growth' is Tenon's time over its time for a tenth of the points.\n")
    print_row("cloud, job", ["tenon", "scipy", "vs scipy", "growth"], 24)
    faults = [
        fault
        for cloud in (uniform, scan)
        for fault in compare(cloud, count, threads, arguments.seconds)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
