"""Whether two engines computed the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

TOLERANCE = 1e-3


def agree(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Whether norm(a - b) <= TOLERANCE * norm(b) + 1e-6 * sqrt(n). A NaN agrees with nothing."""
    if a.shape != b.shape:
        return False
    a, b = a.astype(np.float64), b.astype(np.float64)
    return bool(np.linalg.norm(a - b) <= TOLERANCE * np.linalg.norm(b) + 1e-6 * np.sqrt(b.size))


def find_differences(results: dict[str, Arrays]) -> list[str]:
    """The outputs on which Tenon and a peer disagree."""
    return [
        f"output {name!r} differs from {peer}'s"
        for peer, theirs in results.items()
        for name, ours in results["tenon"].items()
        if peer != "tenon" and not agree(ours, theirs[name])
    ]
