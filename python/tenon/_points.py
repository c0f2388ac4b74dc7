"""Geometry on points: grid subsampling and neighbour search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._library import CData, check, default_options, ffi, lib, make


class Subsampled(NamedTuple):
    """The mean row of each occupied cell, and the one that each point went into, or -1."""

    points: NDArray[np.float32]
    cells: NDArray[np.int64]


class Nearest(NamedTuple):
    """A row of k for each query. Where points run out, it ends in `len(tree)` and infinity."""

    indices: NDArray[np.int64]
    distances: NDArray[np.float32]


class Within(NamedTuple):
    """Rows of any length, end to end: query q has `indices[offsets[q]:offsets[q + 1]]`."""

    offsets: NDArray[np.int64]
    indices: NDArray[np.int64]
    distances: NDArray[np.float32]


def _rows(values: ArrayLike, what: str) -> CData:
    return _tensor.borrow(np.asarray(values, np.float32), what)


def _options(threads: int | None) -> CData:
    options = default_options("tenon_points_options")
    options.threads = threads or 0
    return options


def _arrays(count: int, function: Callable[..., int], *arguments: object) -> list[NDArray[Any]]:
    """Calls a function whose last `count` arguments receive new tensors."""
    made = ffi.new("tenon_tensor *[]", count)
    check(function(*arguments, *(made + index for index in range(count))))
    tensors = [_tensor.own(tensor) for tensor in made]
    return [_tensor.view(tensor, "the result") for tensor in tensors]


def subsample_points(points: ArrayLike, cell: float, *, threads: int | None = None) -> Subsampled:
    """Averages the rows of an [N,F] array, x, y and z first, in each cube of side `cell`."""
    rows = _rows(points, "the points")
    return Subsampled(*_arrays(2, lib.tenon_points_subsample, rows, cell, _options(threads)))


class PointTree:
    """Exact neighbour search among the rows of an [N,F] array, x, y and z first, as float32.

    Neighbours come nearest first, and ties by index. A point that is not finite neither has nor is
    a neighbour. `threads` is for building and for each search; the default is every CPU.
    """

    __module__ = "tenon"

    def __init__(self, points: ArrayLike, *, threads: int | None = None) -> None:
        rows = _rows(points, "the points")
        self._options = _options(threads)
        self._handle = make("point_tree", lib.tenon_point_tree_create, rows, self._options)
        self._length = int(lib.tenon_tensor_dims(rows)[0])

    def __len__(self) -> int:
        return self._length

    def nearest(self, queries: ArrayLike, k: int = 1) -> Nearest:
        """The `k` points nearest to each row of `queries`."""
        arguments = self._handle, _rows(queries, "the queries"), k, self._options
        return Nearest(*_arrays(2, lib.tenon_point_tree_nearest, *arguments))

    def within(self, queries: ArrayLike, radius: float, *, limit: int = 0) -> Within:
        """The points at most `radius` from each query; only the nearest `limit`, unless it is 0."""
        arguments = self._handle, _rows(queries, "the queries"), radius, limit, self._options
        return Within(*_arrays(3, lib.tenon_point_tree_within, *arguments))
