"""A directory with a width and an orientation, in both byte orders."""

import struct

MAX_BYTES = 256
RUNS = 10_000


def seeds():
    for order, mark in ("<", b"II"), (">", b"MM"):
        start = mark + struct.pack(f"{order}HIH HHII", 42, 8, 2, 0x100, 4, 1, 3)
        yield start + struct.pack(f"{order}HHIH2xI", 0x112, 3, 1, 6, 0)
        yield start + struct.pack(f"{order}HHIII", 0x112, 4, 1, 3, 0)
