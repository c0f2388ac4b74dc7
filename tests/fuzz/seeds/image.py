"""Tiny images of each kind that Pillow writes, turned by their EXIF data."""

import io
import itertools

import numpy as np
from PIL import Image

WORDS = ["Exif\0\0", "eXIf", "tRNS", "EXIF", "VP8X", "VP8L", "ALPH", "ANIM", b"\xff\xda"]
MAX_BYTES = 2048
RUNS = 5000

KINDS = [
    *(("JPEG", mode, {"optimize": True}) for mode in ("L", "RGB", "CMYK")),
    ("JPEG", "RGB", {"progressive": True}),
    *(("PNG", mode, {}) for mode in ("1", "L", "LA", "I;16", "RGB", "RGBA")),
    ("PNG", "P", {"transparency": 0, "bits": 4}),
    *(("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (False, True)),
]


def seeds():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)
    for (kind, mode, options), orientation in zip(KINDS, itertools.cycle(range(1, 9))):
        image = Image.fromarray(pixels)
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x112] = orientation
        image = image.convert("L") if mode == "I;16" else image
        image.convert(mode).save(file, kind, exif=exif, **options)
        yield file.getvalue()
