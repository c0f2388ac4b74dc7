"""Subsampling and neighbour search, against brute force."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import cKDTree

import tenon
from support import points as oracle

# Around a leaf's size and k, and past the length at which a row becomes a heap.
COUNTS = [0, 1, 2, 15, 16, 17, 33, 300]


def lengths(squares):
    with np.errstate(over="ignore"):
        return np.sqrt(squares).astype(np.float32)


def check_nearest(tree, points, queries, k):
    indices, squares = oracle.neighbours(queries, points, k)
    found = tree.nearest(queries, k)
    assert_array_equal(found.indices, indices, strict=True)
    assert_array_equal(found.distances, lengths(squares), strict=True)


def check_within(tree, points, queries, radius, limit=0):
    indices, squares = oracle.neighbours(queries, points, limit or None, radius)
    real = indices < len(points)
    found = tree.within(queries, radius, limit=limit)
    assert_array_equal(found.offsets, [0, *real.sum(axis=1).cumsum()])
    assert_array_equal(found.indices, indices[real], strict=True)
    assert_array_equal(found.distances, lengths(squares[real]), strict=True)


def queries_for(kind, points):
    others = [oracle.cloud(kind, 10, seed=99), oracle.cloud("not finite", 10)]
    return np.concatenate([points[:20], *others])


@pytest.mark.parametrize("kind", oracle.KINDS)
def test_searches_equal_brute_force(kind):
    for count in COUNTS:
        points = oracle.cloud(kind, count, seed=count)
        tree, queries = tenon.PointTree(points), queries_for(kind, points)
        assert len(tree) == count
        for k in (1, 16, 256, 257, 310):
            check_nearest(tree, points, queries, k)
        for radius in (0, 5e-31, 0.25, 1.25, 3e38, np.inf):
            for limit in (0, 5, 270):
                check_within(tree, points, queries, radius, limit)


@pytest.mark.parametrize("kind", ["ties", "not finite", "outliers"])
def test_many_queries_of_a_large_tree_come_back_in_their_own_order(kind):
    points = oracle.cloud(kind, 12_000)
    queries = oracle.cloud(kind, 600, seed=1)
    tree = tenon.PointTree(points, threads=3)
    indices, squares = oracle.neighbours(queries[::10], points, 8)
    assert_array_equal(tree.nearest(queries, 8).indices[::10], indices)
    offsets, within, _ = tree.within(queries, 0.1, limit=8)
    for row, wanted, near in zip(range(0, 600, 10), indices, squares <= 0.1 * 0.1, strict=True):
        assert_array_equal(within[offsets[row] : offsets[row + 1]], wanted[near])


def test_a_large_cloud_agrees_with_scipy():
    points = oracle.cloud("uniform", 20_000)
    ours, theirs = tenon.PointTree(points), cKDTree(points)
    assert_array_equal(ours.nearest(points, 6).indices, theirs.query(points, 6)[1])
    counts = theirs.query_ball_point(points, 0.07, return_length=True)
    assert_array_equal(np.diff(ours.within(points, 0.07).offsets), counts)


def test_equal_points_are_not_all_compared_with_each_other():
    """That would be 4e10 comparisons, and the test would not end."""
    points = oracle.cloud("equal", 200_000)
    assert (tenon.PointTree(points).nearest(points, 2).indices == [0, 1]).all()


@pytest.mark.parametrize("kind", oracle.KINDS)
def test_subsampling_equals_numpy(kind):
    for count in COUNTS:
        extra = np.random.default_rng(count).random((count, 2), np.float32)
        points = np.hstack([oracle.cloud(kind, count, seed=count), extra])
        for cell in (1e-30, 0.06, 0.25, 7, 1e30):
            for ours, theirs in zip(
                tenon.subsample_points(points, cell), oracle.subsample(points, cell), strict=True
            ):
                assert_array_equal(ours, theirs, strict=True)


def test_subsampling_by_example():
    points = [
        [0.25, 0, 1.5, 10],
        [-0.5, 0, 0, 1],
        [np.nan, 0, 0, 2],
        [0.75, 0, 1, 20],
        [1, 0, 0, 3],
    ]
    means, cells = tenon.subsample_points(points, 1)
    assert means.tolist() == [[-0.5, 0, 0, 1], [1, 0, 0, 3], [0.5, 0, 1.25, 15]]
    assert cells.tolist() == [2, 0, -1, 2, 1]


def test_a_stray_point_does_not_merge_the_other_cells():
    points = oracle.cloud("uniform", 300) * 10
    alone = tenon.subsample_points(points, 0.5).points
    assert_array_equal(tenon.subsample_points([[-1e30] * 3, *points], 0.5).points[1:], alone)


def test_no_result_depends_on_the_threads():
    points = oracle.cloud("millimetres", 70_000)
    points[::3] *= np.float32(1e-38)  # Subnormal, which only some threads would flush.

    def results(threads):
        tree = tenon.PointTree(points, threads=threads)
        near = tree.nearest(points[:4000], 3), tree.within(points[:4000], 0.02, limit=9)
        return [*near[0], *near[1], *tenon.subsample_points(points, 0.03, threads=threads)]

    alone = results(1)
    for threads in (2, 5):
        for ours, theirs in zip(results(threads), alone, strict=True):
            assert ours.tobytes() == theirs.tobytes()


def test_a_cloud_that_is_sorted_in_several_chunks_equals_numpy():
    points = oracle.cloud("uniform", 70_000) * np.float32([500, 0.2, 0.2])
    for ours, theirs in zip(
        tenon.subsample_points(points, 0.1, threads=3), oracle.subsample(points, 0.1), strict=True
    ):
        assert_array_equal(ours, theirs)


def test_threads_share_a_tree_which_keeps_its_own_points():
    points = oracle.cloud("uniform", 400)
    given = points.copy()
    tree = tenon.PointTree(given)
    given[:] = 0
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda k: check_nearest(tree, points, points, k), range(1, 7)))


def test_other_types_strides_and_further_columns_are_taken():
    wide = np.random.default_rng(0).normal(size=(5, 60)).T[::2]
    wide[:, 4] = np.nan
    points = wide[:, :3].astype(np.float32)
    assert_array_equal(
        tenon.PointTree(wide).nearest(wide.tolist(), 3).indices,
        oracle.neighbours(points, points, 3)[0],
    )


def test_no_queries_give_empty_results():
    tree, none = tenon.PointTree(np.eye(3)), np.empty((0, 3))
    assert [each.shape for each in tree.nearest(none, 4)] == [(0, 4), (0, 4)]
    assert [each.tolist() for each in tree.within(none, 1)] == [[0], [], []]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: tenon.PointTree(np.zeros((4, 2))), r"points must be .* but are float32 \[4,2\]"),
        (lambda _: tenon.PointTree(np.eye(3), threads=-1), "threads cannot be -1"),
        (lambda tree: tree.nearest([1, 2, 3]), r"queries must be .* but are float32 \[3\]"),
        (lambda tree: tree.nearest(np.eye(3), 0), "k must be at least 1"),
        (lambda tree: tree.nearest(np.eye(3), 2**62), "the neighbours"),
        (lambda tree: tree.within(np.eye(3), -1), "radius must be 0 or more"),
        (lambda tree: tree.within(np.eye(3), np.nan), "radius must be 0 or more"),
        (lambda tree: tree.within(np.eye(3), 1, limit=-1), "limit cannot be -1"),
        (lambda _: tenon.subsample_points(np.eye(3), 0), "cell must be a positive"),
        (lambda _: tenon.subsample_points(np.eye(3), np.nan), "cell must be a positive"),
        (lambda _: tenon.subsample_points(np.eye(3), 1e39), "cell must be a positive"),
    ],
)
def test_bad_arguments_are_explained(call, words):
    with pytest.raises(tenon.Error, match=words):
        call(tenon.PointTree(np.eye(3)))


def test_too_many_neighbours_are_refused_before_they_take_memory():
    points = oracle.cloud("equal", 60_000)
    with pytest.raises(tenon.Error, match="the neighbours") as raised:
        tenon.PointTree(points).within(points, 1)
    assert raised.value.status == "limit"
