"""Opens libtenon, and translates its strings, options and failures."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import cffi

# A pointer or struct of cffi's, whose C type no annotation can express.
CData: TypeAlias = Any

StrPath: TypeAlias = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent

ffi: Any = cffi.FFI()
ffi.cdef((_PACKAGE / "declarations.h").read_text(encoding="utf-8"))
# cffi releases the GIL around every call into this.
lib: Any = ffi.dlopen(str(_PACKAGE / "lib" / "libtenon.so"))


class Error(Exception):
    """A failure in Tenon.

    `status` is its kind: "argument", "io", "format", "invalid", "unsupported", "memory", "limit",
    "cancelled", "device" or "mismatch".
    """

    __module__ = "tenon"

    def __init__(self, message: str, status: str = "argument") -> None:
        super().__init__(message)
        self.status = status


_media: Any = None
_media_lock = threading.Lock()


def media() -> Any:
    """libtenon-media, opened on first use: arrays in and out need none of its libraries."""
    global _media
    with _media_lock:
        if _media is None:
            try:
                opened = ffi.dlopen(str(_PACKAGE / "lib" / "libtenon-media.so"))
            except OSError as error:
                raise Error(
                    "image files, JSON and drawing need libtenon-media, which cannot be loaded; "
                    f"`tenon --version` says what to install ({error})",
                    "unsupported",
                ) from None
            ffi.cdef((_PACKAGE / "media_declarations.h").read_text(encoding="utf-8"))
            _media = opened
        return _media


def enum_name(enum: str, value: int, prefix: str) -> str:
    """A constant's name in lower case, without its prefix."""
    name: str = ffi.string(ffi.cast(enum, value))
    return name.removeprefix(prefix).lower()


def check(status: int) -> None:
    """Raises the calling thread's last failure, unless `status` is TENON_OK."""
    if status != lib.TENON_OK:
        message = ffi.string(lib.tenon_error_message()).decode(errors="backslashreplace")
        raise Error(message, enum_name("tenon_status", status, "TENON_ERROR_"))


def to_str(text: CData) -> str:
    """A C string as Python's. A name that is not UTF-8 survives the way back through `to_c`."""
    raw: bytes = ffi.string(text)
    return raw.decode(errors="surrogateescape")


def to_c(text: str | None, what: str) -> CData:
    """A C string, or NULL for None, that lives as long as the returned object."""
    if text is None:
        return ffi.NULL
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise Error(f"{what} {text!r} holds a NUL character")
    return ffi.new("char[]", text.encode(errors="surrogateescape"))


def default_options(struct: str) -> CData:
    """A pointer to a new option struct, such as "tenon_session_options", with its defaults."""
    options = ffi.new(f"{struct} *")
    getattr(lib, f"{struct}_init")(options, ffi.sizeof(struct))
    return options


def media_options(struct: str) -> CData:
    """The same, for a struct of libtenon-media's."""
    initialise = getattr(media(), f"{struct}_init")
    options = ffi.new(f"{struct} *")
    initialise(options, ffi.sizeof(struct))
    return options


def listed(item: Callable[[int], CData]) -> list[CData]:
    """What `item` gives for 0, 1 and so on, until it gives NULL."""
    items: list[CData] = []
    while found := item(len(items)):
        items.append(found)
    return items


def required_c(text: str, what: str) -> CData:
    """The same as `to_c`, where C does not take NULL."""
    if text is None:
        raise TypeError(f"{what} must be a str, not None")
    return to_c(text, what)


def path_c(path: StrPath) -> CData:
    """A path as a C string."""
    return to_c(os.fsdecode(path), "the path")


def make(kind: str, function: Callable[..., int], *arguments: object) -> CData:
    """Calls a function whose last argument receives a new `tenon_<kind>`, which frees itself."""
    made = ffi.new(f"tenon_{kind} **")
    check(function(*arguments, made))
    return ffi.gc(made[0], getattr(lib, f"tenon_{kind}_free"))


def make_bytes(function: Callable[..., int], *arguments: object) -> bytes:
    """Calls a function whose last two arguments receive new memory and its size."""
    data, size = ffi.new("void **"), ffi.new("size_t *")
    check(function(*arguments, data, size))
    with ffi.gc(data[0], lib.tenon_memory_free) as owned:
        return bytes(ffi.buffer(owned, size[0]))


def tied(pointer: CData, owner: object) -> CData:
    """A pointer into something, which it keeps alive."""
    return ffi.gc(pointer, lambda _pointer, _owner=owner: None)


# Backends use the runtimes that this interpreter would import, even if it is not the active one.
check(lib.tenon_package_path_set(os.fsencode(os.pathsep.join(map(str, sys.path)))))
