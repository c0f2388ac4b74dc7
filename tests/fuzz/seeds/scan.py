"""Rows of float32, with enough of them to tell their length."""

import numpy as np

WORDS = ["x,y,z", ",intensity", ",r,g,b", ",ring"]
MAX_BYTES = 2048
RUNS = 3000


def seeds():
    for columns in range(3, 7):
        rows = np.random.default_rng(0).normal(20 * np.arange(columns), 1, (80, columns))
        rows[:, 4:] = rows[:, 4:].round()
        yield rows.astype("<f4").tobytes()
    yield b"y,z, x,time\0" + np.arange(8, dtype="<f4").tobytes()
