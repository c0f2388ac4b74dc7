"""What was found in one image."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _tensor
from ._library import CData, Error, check, ffi, lib, listed, make, required_c, tied, to_str

_Self = TypeVar("_Self", bound="Instances")


class _NoField(Error, AttributeError):
    """An Error that `hasattr` and `getattr` understand."""


class Instances:
    """Named, typed fields of equal length, with a row for each object in an image of this size.

    Each keyword declares a field with its array's type and row shape, and sets it. A field is read
    and set as an attribute, or by name in brackets. Any other index selects objects, as in NumPy.
    """

    __module__ = "tenon"

    # Never changed in C, since arrays point into it: a change is made to a clone.
    _handle: CData
    # The arguments of each `declare`. A field that C declared has the form of its values.
    _declared: Mapping[str, tuple[str, tuple[int | None, ...]]] = MappingProxyType({})

    def __init__(self, width: int, height: int, /, **fields: ArrayLike) -> None:
        self._handle = make("instances", lib.tenon_instances_create, width, height)
        for name, values in fields.items():
            array = np.asarray(values)
            self.declare(name, array.dtype, array.shape[1:])
            self.set(name, array)

    def _with(self: _Self, handle: CData) -> _Self:
        made = type(self).__new__(type(self))
        vars(made).update(vars(self), _handle=handle)
        return made

    def _change(self, function: Any, name: str, *arguments: object) -> None:
        handle = make("instances", lib.tenon_instances_clone, self._handle)
        check(function(handle, required_c(name, "a field's name"), *arguments))
        self._handle = handle

    def _names(self) -> list[str]:
        names = listed(lambda index: lib.tenon_instances_field_name(self._handle, index))
        return list(map(to_str, names))

    def __copy__(self: _Self) -> _Self:
        return self._with(self._handle)

    def __getstate__(self) -> dict[str, Any]:
        fields = self.fields
        forms = {name: (values.dtype.name, values.shape[1:]) for name, values in fields.items()}
        declared = {name: self._declared.get(name) or forms[name] for name in self._names()}
        return {"size": (self.width, self.height), "declared": declared, "fields": fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Instances.__init__(self, *state["size"])
        for name, form in state["declared"].items():
            self.declare(name, *form)
        for name, values in state["fields"].items():
            self.set(name, values)

    @property
    def width(self) -> int:
        """The image's width."""
        return int(lib.tenon_instances_width(self._handle))

    @property
    def height(self) -> int:
        """The image's height."""
        return int(lib.tenon_instances_height(self._handle))

    @property
    def fields(self) -> dict[str, NDArray[Any]]:
        """The fields that are set, in the order of their declaration."""
        return {name: self.get(name) for name in self._names() if self.has(name)}

    def declare(self, name: str, dtype: DTypeLike, shape: Sequence[int | None] = ()) -> None:
        """Declares a field. `shape` is that of one object's row, where None allows any length."""
        code = _tensor.dtype_code(dtype, f"the field {name!r}")
        dims = [-1 if length is None else length for length in shape]
        self._change(lib.tenon_instances_declare, name, code, len(dims), dims)
        form = to_str(lib.tenon_dtype_name(code)), tuple(dims)
        self._declared = {**self._declared, name: form}

    def has(self, name: str) -> bool:
        """Whether the field is declared and set."""
        return bool(lib.tenon_instances_has(self._handle, required_c(name, "a field's name")))

    def get(self, name: str) -> NDArray[Any]:
        """A field that is set. The array is not a copy."""
        handle, values = self._handle, ffi.new("tenon_tensor **")
        check(lib.tenon_instances_get(handle, required_c(name, "a field's name"), values))
        return _tensor.view(tied(values[0], handle), f"the field {name!r}")

    def set(self, name: str, values: ArrayLike) -> None:
        """Sets a declared field to a copy of an array, whose type is never converted."""
        self._change(lib.tenon_instances_set, name, _tensor.borrow(values, f"the field {name!r}"))

    @staticmethod
    def cat(parts: Iterable[_Self]) -> _Self:
        """The objects of each part in turn. All have one image size, and the same fields set."""
        parts = list(parts)
        for part in parts:
            if not isinstance(part, Instances):
                raise TypeError(f"cat takes tenon.Instances, not {type(part).__name__}")
        handles = [part._handle for part in parts]
        joined = make("instances", lib.tenon_instances_concatenate, handles, len(handles))
        return parts[0]._with(joined)

    def __len__(self) -> int:
        length = ffi.new("size_t *")
        check(lib.tenon_instances_length(self._handle, length))
        return int(length[0])

    def __iter__(self: _Self) -> Iterator[_Self]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, name: str) -> bool:
        return self.has(name)

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self: _Self, key: int | slice | Sequence[int] | NDArray[Any]) -> _Self: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.get(key)
        if isinstance(key, slice):
            key = range(len(self))[key]
        which = np.atleast_1d(key)
        if not which.size and not isinstance(key, np.ndarray):
            which = which.astype(np.int64)  # NumPy takes an empty list for floats.
        tensor = _tensor.borrow(which, "the index")
        return self._with(make("instances", lib.tenon_instances_select, self._handle, tensor))

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self.set(name, values)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        try:
            return self.get(name)
        except Error as error:
            raise _NoField(str(error), error.status) from None

    def __setattr__(self, name: str, values: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, values)
        else:
            self.set(name, values)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def __repr__(self) -> str:
        fields = "".join(
            f", {name}: {values.dtype} {list(values.shape)}" for name, values in self.fields.items()
        )
        return f"<tenon.{type(self).__name__} of a {self.width}x{self.height} image{fields}>"
