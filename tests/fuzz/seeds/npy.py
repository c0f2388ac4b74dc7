"""Arrays as NumPy writes them."""

import io

import numpy as np

TYPES = ["b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
WORDS = [*TYPES, "'descr': ", "'fortran_order': ", "'shape': ", "True", "False", "L,", "[(", ")]"]
WORDS += [str(2**31), str(2**32), str(2**63 - 1), "0, "]
MAX_BYTES = 512


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def seeds():
    cube = np.arange(12).reshape(2, 3, 2)
    for code in TYPES:
        yield saved(cube.astype(code))
    yield saved(np.asfortranarray(cube.astype(">f4")), (2, 0))
    yield saved(np.array(1.5), (3, 0))
    yield saved(np.zeros((0, 3), "f2"))
    yield saved(cube.reshape(3, 4))
    yield saved(np.ones(2, [("x", "f4"), ("y", ">f8"), ("z", "i2"), ("shape", "u1"), ("s", "U1")]))
    yield saved(np.ones(2, [("xyz", "f2", (3,)), ("rgb", "u2", (3,)), ("normal", "i1", (2, 1))]))
