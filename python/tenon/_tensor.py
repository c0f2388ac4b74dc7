"""NumPy arrays as Tenon's tensors and back, sharing their memory."""

import functools
import importlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._library import CData, Error, check, ffi, lib, tied, to_c, to_str

_DTYPE_NAMES = {
    code: to_str(lib.tenon_dtype_name(code))
    for code in ffi.typeof("tenon_dtype").elements
    if lib.tenon_dtype_size(code)
}
_DTYPE_CODES = {name: code for code, name in _DTYPE_NAMES.items()}
_ADDRESS, _TENSOR_SLOT = ffi.typeof("void *"), ffi.typeof("tenon_tensor **")


@functools.cache
def _numpy_dtype(code: int, what: str) -> np.dtype[Any]:
    if code not in _DTYPE_NAMES:
        name = to_str(lib.tenon_dtype_name(code))
        raise Error(f"{what} is {name}, which Tenon does not compute with", "unsupported")
    if code == lib.TENON_BFLOAT16:
        try:
            importlib.import_module("ml_dtypes")  # Teaches NumPy the name.
        except ImportError:
            message = f"{what} is bfloat16, which NumPy lacks; run `pip install ml_dtypes`"
            raise Error(message, "unsupported") from None
    return np.dtype(_DTYPE_NAMES[code])


def dtype_code(dtype: DTypeLike, what: str) -> int:
    """The tenon_dtype for a NumPy type or its name."""
    name = dtype if isinstance(dtype, str) and dtype in _DTYPE_CODES else np.dtype(dtype).name
    if name not in _DTYPE_CODES:
        raise Error(f"{what} is {name}, which Tenon does not compute with")
    return int(_DTYPE_CODES[name])


# NumPy works a type's name out anew each time, which takes as long as a small model's run.
_code_of_dtype = functools.lru_cache(1024)(dtype_code)


def borrow(values: ArrayLike, what: str) -> CData:
    """A tensor, to be read only, that keeps the array alive.

    The array is copied only if it is strided, unaligned or in the other byte order.
    """
    array = np.asarray(values)
    code, flags = _code_of_dtype(array.dtype, what), array.flags
    if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    # NumPy's address is slow to get, and it lends no buffer of types that are not its own.
    data = (
        ffi.from_buffer(array) if array.dtype.kind != "V" else ffi.cast(_ADDRESS, array.ctypes.data)
    )
    made = ffi.new(_TENSOR_SLOT)
    check(lib.tenon_tensor_wrap(code, array.ndim, array.shape, data, lib.TENON_HOST, made))
    return ffi.gc(made[0], lambda tensor, _array=array: lib.tenon_tensor_free(tensor))


@functools.lru_cache(1024)
def _input_named(name: str) -> tuple[CData, str]:
    return to_c(name, "an input's name"), f"input {name!r}"


def feeds(inputs: Mapping[str, ArrayLike]) -> list[tuple[CData, CData]]:
    """What cffi takes for an array of tenon_feed. Keep it for as long as that is in use."""
    listed = []
    for name, values in inputs.items():
        c_name, what = _input_named(name)
        listed.append((c_name, borrow(values, what)))
    return listed


def own(tensor: CData) -> CData:
    """The tensor, to be freed when the returned object is."""
    return ffi.gc(tensor, lib.tenon_tensor_free)


def _shape(tensor: CData) -> list[int]:
    rank = lib.tenon_tensor_rank(tensor)
    return ffi.unpack(lib.tenon_tensor_dims(tensor), rank) if rank else []


def copy(tensor: CData, what: str) -> NDArray[Any]:
    """A copy of a model's tensor. It is read-only, since writing would not change the model."""
    dtype = _numpy_dtype(lib.tenon_tensor_dtype(tensor), what)
    size = lib.tenon_tensor_bytes(tensor)
    data = ffi.buffer(lib.tenon_tensor_data(tensor), size)[:] if size else b""
    return np.frombuffer(data, dtype).reshape(_shape(tensor))


def view(tensor: CData, what: str) -> NDArray[Any]:
    """A writable array over a tensor from `own` or `tied`, which it keeps alive."""
    dtype = _numpy_dtype(lib.tenon_tensor_dtype(tensor), what)
    shape = _shape(tensor)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    data = tied(lib.tenon_tensor_mutable_data(tensor), tensor)
    return np.ndarray(shape, dtype, ffi.buffer(data, size))
