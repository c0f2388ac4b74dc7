"""KPConv's segmentation network (KPFCNN), with rigid kernels. The defaults are SemanticKITTI's.

Rows of indices are padded with the number of points that they index. That "shadow" point lies far
away and has zeros for features.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from .network import Input, Network, floats, indices

LEVELS = 5
KERNEL_POINTS = 15
EXTENT = 1.2  # How far a kernel point reaches, in cells.
SLOPE = 0.1


def with_shadow(rows: Tensor, value: float = 0.0) -> Tensor:
    return torch.cat([rows, torch.full_like(rows[:1], value)])


def gather(features: Tensor, index: Tensor) -> Tensor:
    """`features[index]`, written as in Open3D-ML: [N,C] and [M,K] give [M,K,C]."""
    rows = with_shadow(features).unsqueeze(1).expand(-1, index.shape[1], -1)
    return rows.gather(0, index.unsqueeze(2).expand(-1, -1, features.shape[1]))


class Norm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.batch_norm = nn.BatchNorm1d(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.batch_norm(x.unsqueeze(2).transpose(0, 2)).transpose(0, 2).squeeze(2)


class Bias(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias


class Unary(nn.Module):
    def __init__(self, before: int, after: int, *, norm: bool = True, relu: bool = True) -> None:
        super().__init__()
        self.mlp = nn.Linear(before, after, bias=False)
        self.batch_norm = Norm(after) if norm else Bias(after)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        x = self.batch_norm(self.mlp(x))
        return leaky_relu(x, SLOPE) if self.relu else x


class KPConv(nn.Module):
    def __init__(self, before: int, after: int, cell: float) -> None:
        super().__init__()
        self.extent = EXTENT * cell
        self.weights = nn.Parameter(torch.randn(KERNEL_POINTS, before, after) / before**0.5)
        # One at the centre, and the rest around it. A checkpoint brings its own.
        around = nn.functional.normalize(torch.randn(KERNEL_POINTS - 1, 3)) * 1.65 * cell
        self.kernel_points = nn.Parameter(
            torch.cat([torch.zeros(1, 3), around]), requires_grad=False
        )

    def forward(self, x: Tensor, sources: Tensor, targets: Tensor, index: Tensor) -> Tensor:
        offsets = with_shadow(sources, 1e6)[index] - targets.unsqueeze(1)
        distances = ((offsets.unsqueeze(2) - self.kernel_points) ** 2).sum(3).sqrt()
        influence = (1 - distances / self.extent).clamp(min=0).transpose(1, 2)
        at_kernel_points = influence @ gather(x, index)
        return (at_kernel_points.transpose(0, 1) @ self.weights).sum(0)


class Simple(nn.Module):
    def __init__(self, before: int, after: int, cell: float) -> None:
        super().__init__()
        self.KPConv = KPConv(before, after, cell)
        self.batch_norm = Norm(after)

    def forward(self, x: Tensor, points: Tensor, index: Tensor) -> Tensor:
        return leaky_relu(self.batch_norm(self.KPConv(x, points, points, index)), SLOPE)


class Residual(nn.Module):
    def __init__(self, before: int, after: int, cell: float) -> None:
        super().__init__()
        narrow = after // 4
        self.unary1 = Unary(before, narrow)
        self.KPConv = KPConv(narrow, narrow, cell)
        self.batch_norm_conv = Norm(narrow)
        self.unary2 = Unary(narrow, after, relu=False)
        self.unary_shortcut = Unary(before, after, relu=False) if before != after else nn.Identity()

    def forward(
        self, x: Tensor, points: Tensor, index: Tensor, coarser: Tensor | None = None
    ) -> Tensor:
        """With `coarser`, the block is strided: its result is for those points."""
        y = self.KPConv(self.unary1(x), points, points if coarser is None else coarser, index)
        y = self.unary2(leaky_relu(self.batch_norm_conv(y), SLOPE))
        shortcut = x if coarser is None else gather(x, index).max(dim=1).values
        return leaky_relu(y + self.unary_shortcut(shortcut), SLOPE)


class KPFCNN(Network):
    def __init__(
        self, width: int = 128, features: int = 2, classes: int = 19, cell: float = 0.06
    ) -> None:
        super().__init__()
        self.features = features
        blocks = [Simple(features, width // 2, cell), Residual(width // 2, width, cell)]
        for level in range(1, LEVELS):
            before, after, size = width << level - 1, width << level, cell * 2**level
            blocks += [Residual(before, before, size / 2), Residual(before, after, size)]
            if level < LEVELS - 1:
                blocks.append(Residual(after, after, size))
        self.encoder_blocks = nn.ModuleList(blocks)
        # The even places of a checkpoint's list are the upsamplings, which have no parameters.
        self.decoder_blocks = nn.ModuleDict(
            {
                str(2 * step + 1): Unary(3 * width << level, width << level)
                for step, level in enumerate(reversed(range(LEVELS - 1)))
            }
        )
        self.head_mlp = Unary(width, width, norm=False)
        self.head_softmax = Unary(width, classes, norm=False)

    def signature(self) -> dict[str, Input | list[Input]]:
        every, finer = range(LEVELS), range(LEVELS - 1)
        unused = indices(0, 1)  # The last level has none after it.
        return {
            "features": floats("N0", self.features),
            "points": [floats(f"N{i}", 3) for i in every],
            "neighbors": [indices(f"N{i}", f"K{i}") for i in every],
            "pools": [*(indices(f"N{i + 1}", f"P{i}") for i in finer), unused],
            "upsamples": [*(indices(f"N{i}", f"U{i}") for i in finer), unused],
        }

    def forward(
        self,
        features: Tensor,
        points: list[Tensor],
        neighbors: list[Tensor],
        pools: list[Tensor],
        upsamples: list[Tensor],
    ) -> Tensor:
        x, level, skips = features, 0, []
        for place, block in enumerate(self.encoder_blocks):
            if place % 3 == 2:
                skips.append(x)
                x = block(x, points[level], pools[level], points[level + 1])
                level += 1
            else:
                x = block(x, points[level], neighbors[level])
        for block in self.decoder_blocks.values():
            level -= 1
            nearest = upsamples[level][:, 0].unsqueeze(1).expand(-1, x.shape[1])
            x = block(torch.cat([with_shadow(x).gather(0, nearest), skips[level]], 1))
        return self.head_softmax(self.head_mlp(x))
