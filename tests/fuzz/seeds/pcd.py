"""A few points, in each of PCD's encodings."""

import struct

WORDS = ["FIELDS", "COLUMNS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "POINTS", "DATA"]
WORDS += [" rgb", " rgba", " xyz", " _", " r", " g", " b", " F", " U", " I", " 0", " 8", " 4096"]
WORDS += ["\r\n", "\ufeff", "nan", "-inf", "1e39", str(2**32), str(2**64 - 1)]
MAX_BYTES = 1024

FULL = """\
# .PCD v0.7
VERSION 0.7
FIELDS x y z rgb _ normal
SIZE 4 4 4 4 1 2
TYPE F F F F U I
COUNT 1 1 1 1 2 3
WIDTH 2
HEIGHT 1
VIEWPOINT 0 0 0 1 0 0 0
POINTS 2
DATA """
BARE = "FIELDS x y z\nPOINTS 2\nDATA "


def compressed(header, size):
    """In LZF: one literal byte, and a reference that repeats it."""
    packed = bytes([0, 0x41, 0xE0, size - 10, 0])
    return f"{header}binary_compressed\n".encode() + struct.pack("<2I", 5, size) + packed


def seeds():
    yield FULL + "ascii\n1.5 -2 3e1 4.2e-39 0 0 1 2 3\nnan 5 6 4210752 0 0 4 5 6\n"
    yield BARE + "ascii\n1 2 3\n4 5 6"
    yield f"{FULL}binary\n".encode() + 2 * struct.pack("<3fI2B3h", 1.5, -2, 30, 255, 0, 0, 1, 2, 3)
    yield f"{BARE}binary\n".encode() + struct.pack("<6f", *range(6))
    yield compressed(FULL, 48)
    yield compressed(FULL, 44)  # Without its padding.
    yield compressed(BARE, 24)
