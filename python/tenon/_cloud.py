"""Point files and NumPy arrays as Tenon's clouds, and back."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._library import (
    CData,
    Error,
    StrPath,
    ffi,
    lib,
    listed,
    make,
    media,
    media_options,
    path_c,
    required_c,
    tied,
    to_c,
    to_str,
)

PointFile: TypeAlias = StrPath | bytes | bytearray
CloudSource: TypeAlias = PointFile | ArrayLike
Points: TypeAlias = NDArray[np.float32]


def _names(fields: Sequence[str]) -> list[str]:
    return fields.replace(",", " ").split() if isinstance(fields, str) else list(fields)


def _load(source: PointFile, fields: Sequence[str] | None) -> CData:
    options = media_options("tenon_cloud_load_options")
    options.fields = names = to_c(None if fields is None else ",".join(_names(fields)), "fields")
    if isinstance(source, bytes | bytearray):
        data = ffi.from_buffer(source)
        cloud = make("cloud", media().tenon_cloud_decode, data, len(source), options)
    else:
        cloud = make("cloud", media().tenon_cloud_load, path_c(source), options)
    del names  # The options only point at it.
    return cloud


def borrow(source: CloudSource, fields: Sequence[str] | None) -> CData:
    """A cloud, from a file, its bytes, or an array [N,F]."""
    if isinstance(source, str | os.PathLike | bytes | bytearray):
        return _load(source, fields)
    array = np.asarray(source)
    if array.dtype == object:
        raise TypeError(f"points are a path, bytes or an array, not {type(source).__name__}")
    tensor = _tensor.borrow(array, "the points")
    if fields is None:
        return make("cloud", lib.tenon_cloud_create, tensor, ffi.NULL)
    names = [required_c(name, "a field's name") for name in _names(fields)]
    if array.ndim == 2 and len(names) != array.shape[1]:
        raise Error(f"fields has {len(names)} names, but the points have {array.shape[1]} columns")
    return make("cloud", lib.tenon_cloud_create, tensor, names)


@overload
def read_points(
    source: PointFile, *, fields: Sequence[str] | None = None, return_fields: Literal[False] = False
) -> Points: ...
@overload
def read_points(
    source: PointFile, *, fields: Sequence[str] | None = None, return_fields: Literal[True]
) -> tuple[Points, list[str]]: ...
def read_points(
    source: PointFile, *, fields: Sequence[str] | None = None, return_fields: bool = False
) -> Any:
    """A .bin, PLY, PCD or .npy file, or its bytes, as float32 [N,F], with a row for each point.

    The columns are x, y and z; any of intensity, r, g and b; and the others in the file's order.
    `return_fields` gives their names too. `fields` names those of a file that does not itself.
    """
    if not isinstance(source, str | os.PathLike | bytes | bytearray):
        raise TypeError(f"a point file is a path or bytes, not {type(source).__name__}")
    cloud = _load(source, fields)
    points = _tensor.view(tied(lib.tenon_cloud_points(cloud), cloud), "the points")
    if not return_fields:
        return points
    return points, [to_str(name) for name in listed(lambda i: lib.tenon_cloud_field(cloud, i))]
