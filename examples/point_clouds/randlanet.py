"""RandLA-Net. The defaults are SemanticKITTI's. Features are [1,C,N,1], or [1,C,N,K]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from .network import Input, Network, floats, indices

NEIGHBOURS = 16
STEM = 8
SLOPE = 0.2
EPSILON = 1e-6


def gather(features: Tensor, index: Tensor) -> Tensor:
    """Each point's neighbours, written as in Open3D-ML: [1,C,N,1] and [1,N,K] give [1,C,N,K]."""
    rows = features.expand(-1, -1, -1, index.shape[2])
    return rows.gather(2, index.unsqueeze(1).expand(-1, features.shape[1], -1, -1))


def pool(features: Tensor, index: Tensor) -> Tensor:
    """The maximum over each row of `index` [1,M,K]."""
    width = features.shape[1]
    flat = index.reshape(1, -1, 1).expand(-1, -1, width)
    found = (
        features.squeeze(3).transpose(1, 2).gather(1, flat).reshape(1, -1, index.shape[2], width)
    )
    return found.max(dim=2, keepdim=True).values.permute(0, 3, 1, 2)


def upsample(features: Tensor, nearest: Tensor) -> Tensor:
    index = nearest.reshape(1, 1, -1).expand(-1, features.shape[1], -1)
    return features.squeeze(3).gather(2, index).unsqueeze(3)


class Shared(nn.Module):
    """The same small layer on every point."""

    def __init__(
        self, before: int, after: int, *, relu: bool = True, transposed: bool = False
    ) -> None:
        super().__init__()
        self.conv = (nn.ConvTranspose2d if transposed else nn.Conv2d)(before, after, 1)
        self.batch_norm = nn.BatchNorm2d(after, eps=EPSILON)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        x = self.batch_norm(self.conv(x))
        return leaky_relu(x, SLOPE) if self.relu else x


class Attention(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.score_fn = nn.Sequential(nn.Linear(before, before), nn.Softmax(dim=2))
        self.mlp = Shared(before, after)

    def forward(self, x: Tensor) -> Tensor:
        scores = self.score_fn(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return self.mlp((scores * x).sum(3, keepdim=True))


class Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        half = width // 2
        self.mlp1 = Shared(before, half)
        self.lse1 = nn.ModuleDict({"mlp": Shared(10, half)})
        self.pool1 = Attention(width, half)
        self.lse2 = nn.ModuleDict({"mlp": Shared(half, half)})
        self.pool2 = Attention(width, width)
        self.mlp2 = Shared(width, 2 * width, relu=False)
        self.shortcut = Shared(before, 2 * width, relu=False)

    def forward(self, features: Tensor, coords: Tensor, index: Tensor) -> Tensor:
        points = coords.transpose(1, 2).unsqueeze(3)
        around = gather(points, index)
        offsets = points - around
        distances = offsets.square().sum(1, keepdim=True).sqrt()
        code = self.lse1.mlp(torch.cat([distances, offsets, points.expand_as(around), around], 1))
        x = self.pool1(torch.cat([gather(self.mlp1(features), index), code], 1))
        x = self.pool2(torch.cat([gather(x, index), self.lse2.mlp(code)], 1))
        return leaky_relu(self.mlp2(x) + self.shortcut(features), 0.01)


class RandLANet(Network):
    def __init__(
        self, widths: Sequence[int] = (16, 64, 128, 256), features: int = 3, classes: int = 19
    ) -> None:
        super().__init__()
        self.fc0 = nn.Linear(features, STEM)
        self.bn0 = nn.BatchNorm2d(STEM, eps=EPSILON)
        made = [2 * width for width in widths]
        self.encoder = nn.ModuleList(map(Block, [STEM, *made], widths))
        self.mlp = Shared(made[-1], made[-1])
        skips = [made[0], *made[:-1]]
        self.decoder = nn.ModuleList(
            Shared(skips[level] + made[level], skips[level], transposed=True)
            for level in reversed(range(len(widths)))
        )
        last = nn.Sequential()
        last.add_module("conv", nn.Conv2d(32, classes, 1))
        self.fc1 = nn.Sequential(Shared(made[0], 64), Shared(64, 32), nn.Dropout(), last)

    def signature(self) -> dict[str, Input | list[Input]]:
        levels = range(len(self.encoder))
        return {
            "features": floats(1, "N0", self.fc0.in_features),
            "coords": [floats(1, f"N{i}", 3) for i in levels],
            "neighbor_indices": [indices(1, f"N{i}", NEIGHBOURS) for i in levels],
            "sub_idx": [indices(1, f"N{i + 1}", NEIGHBOURS) for i in levels],
            "interp_idx": [indices(1, f"N{i}", 1) for i in levels],
        }

    def forward(
        self,
        features: Tensor,
        coords: list[Tensor],
        neighbor_indices: list[Tensor],
        sub_idx: list[Tensor],
        interp_idx: list[Tensor],
    ) -> Tensor:
        x = leaky_relu(self.bn0(self.fc0(features).transpose(1, 2).unsqueeze(3)), SLOPE)
        skips = []
        for level, block in enumerate(self.encoder):
            encoded = block(x, coords[level], neighbor_indices[level])
            skips.append(x if level else encoded)
            x = pool(encoded, sub_idx[level])
        x = self.mlp(x)
        for layer, skip, nearest in zip(self.decoder, skips[::-1], interp_idx[::-1], strict=True):
            x = layer(torch.cat([skip, upsample(x, nearest)], 1))
        return self.fc1(x).squeeze(3).transpose(1, 2)
