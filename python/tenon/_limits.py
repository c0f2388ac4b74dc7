"""Bounds on what input may ask for. They hold for the whole process."""

import operator

from ._library import check, lib, listed, required_c, to_str


def limits() -> dict[str, int]:
    """The current bounds, by name. Passing one raises an Error whose status is "limit"."""
    names = listed(lib.tenon_limit_name)
    return {to_str(name): lib.tenon_limit_get(limit) for limit, name in enumerate(names)}


def set_limit(name: str, bound: int | str) -> None:
    """Changes a bound, for work that starts afterwards. Text may end in K, M, G or T, as "2G"."""
    text = bound if isinstance(bound, str) else str(operator.index(bound))
    check(lib.tenon_limit_set_text(required_c(name, "name"), required_c(text, "bound")))
