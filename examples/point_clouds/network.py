"""A module that knows the names and axes of its inputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn

T = TypeVar("T")
U = TypeVar("U")
Arguments = dict[str, Tensor | list[Tensor]]

SMALLEST = 41  # Odd, so that no two pillars of an example share a cell.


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


def each(
    function: Callable[[T], U], arguments: Mapping[str, T | list[T]]
) -> dict[str, U | list[U]]:
    return {
        name: [*map(function, value)] if isinstance(value, list) else function(value)
        for name, value in arguments.items()
    }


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

    def example(self) -> Arguments:
        """Small, made-up arguments, which are enough to export and check with."""
        signature = self.signature()
        names = {name for spec in by_name(signature).values() for name in spec.axes().values()}
        # No two sizes are equal, or an exporter would take them for one.
        sizes = {name: SMALLEST + rank for rank, name in enumerate(sorted(names))}
        random = torch.Generator().manual_seed(0)

        def make(spec: Input) -> Tensor:
            shape = [sizes[size] if isinstance(size, str) else size for size in spec.shape]
            if spec.dtype.is_floating_point:
                return torch.rand(shape, generator=random) / 4
            return torch.arange(math.prod(shape)).view(shape) % SMALLEST

        return each(make, signature)
