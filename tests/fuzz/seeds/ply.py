"""A few points and a face, in each of PLY's encodings."""

import struct

TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
TYPES |= {"float": "f", "double": "d", "long": "q", "ulong": "Q", "half": "e"}
NAMES = ["red", "green", "blue", "alpha", "rgb", "xyz", "_", "intensity", "diffuse_red", "label"]
WORDS = [*TYPES, *NAMES, "property ", "list ", "element ", "vertex ", "comment ", "obj_info "]
WORDS += ["\r\n", "\ufeff", "nan", "-inf", "1e39", str(2**32), str(2**64 - 1)]
MAX_BYTES = 1024


def ply(order, colour_type):
    """`order` is that of the bytes, or None for text."""
    encoding = {None: "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = f"ply\nformat {encoding} 1.0\ncomment made up\nelement vertex 2\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += "".join(f"property {colour_type} {name}\n" for name in NAMES[:3])
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    if not order:
        return header + "1.5 -2 3e1 0 1 1\n4 5 6 1 0 0\n3 0 1 0\n"
    row = struct.pack(f"{order}3f3{TYPES[colour_type]}", 1.5, -2, 30, 0, 1, 1)
    return header.encode() + 2 * row + struct.pack(f"{order}B3i", 3, 0, 1, 0)


def seeds():
    for order in None, "<", ">":
        for colour_type in TYPES:
            yield ply(order, colour_type)
    yield ply(None, "float").replace("red", "rgb").replace("green", "i").replace("blue", "alpha")
