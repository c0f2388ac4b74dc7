"""NumPy arrays and files as Tenon's images, and back."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import (
    CData,
    Error,
    StrPath,
    check,
    ffi,
    lib,
    make,
    media,
    media_options,
    path_c,
    tied,
)

ImageSource: TypeAlias = StrPath | bytes | bytearray | ArrayLike
Pixels: TypeAlias = NDArray[np.uint8]

_FORMATS = {
    "rgb": {1: lib.TENON_PIXEL_GRAY, 3: lib.TENON_PIXEL_RGB, 4: lib.TENON_PIXEL_RGBA},
    "bgr": {1: lib.TENON_PIXEL_GRAY, 3: lib.TENON_PIXEL_BGR, 4: lib.TENON_PIXEL_BGRA},
}


def _formats(color: str) -> dict[int, int]:
    if color not in _FORMATS:
        raise Error(f"color is {color!r}, not 'rgb' or 'bgr'; grey and alpha are told by the shape")
    return _FORMATS[color]


def _pixels(source: Any) -> Pixels:
    """An array [H,W,C]."""
    # As arrays, Pillow's other modes would pass for these: a palette for grey, CMYK for RGBA.
    if hasattr(source, "getbands") and source.mode not in ("L", "RGB", "RGBA"):
        source = source.convert("RGB")
    array = np.asarray(source)
    if array.dtype == object:
        raise TypeError(f"an image is a path, bytes or an array, not {type(source).__name__}")
    pixels = array[..., None] if array.ndim == 2 else array
    if array.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise Error(
            "an image is uint8 [H,W], [H,W,1], [H,W,3] or [H,W,4], but the array is "
            f"{array.dtype} [{','.join(map(str, array.shape))}]"
        )
    return pixels


def _wrap(pixels: Pixels, color: str) -> CData:
    height, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:  # frame[..., ::-1]
        pixels, color = pixels[..., ::-1], "rgb" if color == "bgr" else "bgr"
    if not pixels[:1].flags.c_contiguous or abs(pixels.strides[0]) < width * channels:
        pixels = pixels.copy()
    layout = _FORMATS[color][channels], width, height, pixels.strides[0]
    made = ffi.new("tenon_image **")
    check(lib.tenon_image_wrap(*layout, ffi.cast("void *", pixels.ctypes.data), made))
    return ffi.gc(made[0], lambda image, _pixels=pixels: lib.tenon_image_free(image))


def borrow(source: ImageSource, color: str) -> CData:
    """An image, to be read only. An array is copied only if a row's pixels are not together."""
    _formats(color)
    if isinstance(source, str | os.PathLike):
        return make("image", media().tenon_image_load, path_c(source))
    if isinstance(source, bytes | bytearray):
        return make("image", media().tenon_image_decode, ffi.from_buffer(source), len(source))
    return _wrap(_pixels(source), color)


def to_array(image: CData, color: str, channels: int) -> Pixels:
    """An array over an image that Tenon made, which is converted first if it must be."""
    wanted = _formats(color)[channels]
    if lib.tenon_image_format(image) != wanted:
        image = make("image", lib.tenon_image_convert, image, wanted)
    height, width = lib.tenon_image_height(image), lib.tenon_image_width(image)
    stride = lib.tenon_image_stride(image)
    data = ffi.buffer(tied(lib.tenon_image_mutable_row(image, 0), image), height * stride)
    return np.ndarray((height, width, channels), np.uint8, data, strides=(stride, channels, 1))


def load_image(
    source: StrPath | bytes | bytearray, *, color: str = "rgb", alpha: bool = False
) -> Pixels:
    """An image file, or its bytes, as an upright uint8 [H,W,3]; with `alpha`, [H,W,4]."""
    if not isinstance(source, str | os.PathLike | bytes | bytearray):
        raise TypeError(f"an image file is a path or bytes, not {type(source).__name__}")
    return to_array(borrow(source, color), color, 4 if alpha else 3)


def save_image(
    path: StrPath, image: ArrayLike, *, color: str = "rgb", quality: int | None = None
) -> None:
    """Writes a uint8 array in the format that the extension names. `quality` is a JPEG's."""
    options = media_options("tenon_image_save_options")
    if quality is not None:
        options.quality = quality
    check(media().tenon_image_save(borrow(image, color), path_c(path), options))
