"""Keyword arguments as a recipe, and the glue of Model.recipe and Model.pack."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._edit import EditCall
from ._library import CData, Error, check, default_options, lib, listed, make, path_c, to_c, to_str


def label_text(labels: Mapping[int, str] | Iterable[str]) -> str:
    """The text of a label file, in the form that keeps any name as it is."""
    lines = []
    for index, name in labels.items() if isinstance(labels, Mapping) else enumerate(labels):
        if not isinstance(name, str) or not str(index).isdecimal():
            raise TypeError(f"labels are names, or names by index, not {index!r}: {name!r}")
        if "\n" in name or "\r" in name:
            raise Error(f"the label {name!r} holds a line break")
        quoted = name.replace('"', '""')
        lines.append(f'{index},"{quoted}"')
    return "\n".join(lines)


def _text(value: object, separator: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Mapping):
        return separator.join(f"{name}={item}" for name, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str) and np.iterable(value):
        return separator.join(_text(item, separator) for item in value)
    return str(value)


def create(keys: Mapping[str, Any]) -> CData:
    """A tenon_recipe that frees itself. A key whose value is None is left unset."""
    recipe = make("recipe", lib.tenon_recipe_create)
    for key, value in keys.items():
        if key == "labels" and isinstance(value, str | os.PathLike):
            check(lib.tenon_recipe_load_labels(recipe, path_c(value)))
            continue
        if value is None:
            text = None
        elif key == "labels":
            text = label_text(value)
        else:
            text = _text(value, "x" if key == "size" else ",")
        check(lib.tenon_recipe_set(recipe, to_c(key.replace("_", "-"), "a key"), to_c(text, key)))
    return recipe


def from_text(keys: Mapping[str, str]) -> CData:
    """The recipe that `to_text` was given."""
    recipe = make("recipe", lib.tenon_recipe_create)
    for key, text in keys.items():
        check(lib.tenon_recipe_set(recipe, to_c(key, "a key"), to_c(text, key)))
    return recipe


def read(model: CData) -> dict[str, str]:
    """The keys and values of the recipe that a model carries."""
    return to_text(make("recipe", lib.tenon_model_recipe, model))


def to_text(recipe: CData) -> dict[str, str]:
    """The keys that are set, and their values, of which none names a file."""
    keys = [key for key in listed(lib.tenon_recipe_key_name) if lib.tenon_recipe_has(recipe, key)]
    return {to_str(key): to_str(lib.tenon_recipe_get(recipe, key)) for key in keys}


def packer(keys: Mapping[str, Any], bake: bool) -> EditCall:
    """The call that packs a model with these keys."""
    recipe = create(keys)

    def call(model: CData, options: CData, edited: CData, report: CData) -> int:
        pack = default_options("tenon_pack_options")
        pack.bake = bool(bake)
        return int(lib.tenon_model_pack(model, recipe, pack, options, edited, report))

    return call
