"""A module that knows the names and axes of its inputs, and its export to ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

import torch
from torch import nn

T = TypeVar("T")


@dataclass(frozen=True)
class Input:
    dtype: torch.dtype
    shape: tuple[int | str, ...]  # A name stands for a size that changes from call to call.

    def axes(self) -> dict[int, str]:
        return {axis: size for axis, size in enumerate(self.shape) if isinstance(size, str)}


def floats(*shape: int | str) -> Input:
    return Input(torch.float32, shape)


def indices(*shape: int | str) -> Input:
    return Input(torch.int64, shape)


def by_name(arguments: Mapping[str, T | list[T]]) -> dict[str, T]:
    """Gives each item of a list the name that Tenon feeds: `points[2]` is `points2`."""
    named: dict[str, T] = {}
    for name, value in arguments.items():
        if isinstance(value, list):
            named |= {f"{name}{level}": item for level, item in enumerate(value)}
        else:
            named[name] = value
    return named


class Network(nn.Module):
    OUTPUTS: ClassVar[tuple[str, ...]] = ("logits",)

    def signature(self) -> dict[str, Input | list[Input]]:
        """The arguments of `forward`, in order. A list has an item for each level."""
        raise NotImplementedError

    def export(self, path: Path, *, dynamo: bool = True) -> None:
        """Writes the network as `torch.onnx.export` leaves it."""
        signature = self.signature()
        inputs = by_name(signature)
        # Only the samples' shapes matter. No two sizes are equal, or they would be taken for one.
        names = dict.fromkeys(name for spec in inputs.values() for name in spec.axes().values())
        sizes: dict[int | str, int] = {name: 201 - 2 * rank for rank, name in enumerate(names)}

        def sample(spec: Input) -> torch.Tensor:
            return torch.zeros([sizes.get(size, size) for size in spec.shape], dtype=spec.dtype)

        samples = [
            [*map(sample, s)] if isinstance(s, list) else sample(s) for s in signature.values()
        ]
        options: dict[str, object]
        if dynamo:
            axes = [
                [*map(Input.axes, s)] if isinstance(s, list) else s.axes()
                for s in signature.values()
            ]
            options = {"dynamic_shapes": tuple(axes), "external_data": False, "verbose": False}
        else:
            named_axes = {name: spec.axes() for name, spec in inputs.items()}
            options = {"dynamic_axes": named_axes, "opset_version": 17}
        torch.onnx.export(
            self.eval(),
            tuple(samples),
            path,
            input_names=list(inputs),
            output_names=list(self.OUTPUTS),
            dynamo=dynamo,
            **options,
        )
