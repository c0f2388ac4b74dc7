"""PointPillars, from the pillars' features to its head's three maps. The defaults are KITTI's."""

import torch
from torch import Tensor, nn

from .network import Input, Network, floats, indices

Maps = tuple[Tensor, Tensor, Tensor]

SLOTS = 32
FEATURES = 9
ROTATIONS = 2  # Each class has one size of anchor, along x and along y.


def normalised(conv: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [conv, nn.BatchNorm2d(conv.out_channels, eps=1e-3), nn.ReLU()]


def stage(before: int, after: int, repeats: int) -> nn.Sequential:
    layers = normalised(nn.Conv2d(before, after, 3, 2, 1, bias=False))
    for _ in range(repeats):
        layers += normalised(nn.Conv2d(after, after, 3, 1, 1, bias=False))
    return nn.Sequential(*layers)


def enlarge(before: int, after: int, scale: int) -> nn.Sequential:
    return nn.Sequential(*normalised(nn.ConvTranspose2d(before, after, scale, scale, bias=False)))


class Backbone(nn.Module):
    """The dense part, from the pseudo-image on."""

    def __init__(self, width: int = 64, classes: int = 3) -> None:
        super().__init__()
        stages = [
            stage(width, width, 3),
            stage(width, 2 * width, 5),
            stage(2 * width, 4 * width, 5),
        ]
        necks = [enlarge(width * scale, 2 * width, scale) for scale in (1, 2, 4)]
        self.backbone = nn.ModuleDict({"blocks": nn.ModuleList(stages)})
        self.neck = nn.ModuleDict({"deblocks": nn.ModuleList(necks)})
        fields = {"conv_cls": classes, "conv_reg": 7, "conv_dir_cls": 2}
        self.bbox_head = nn.ModuleDict(
            {name: nn.Conv2d(6 * width, classes * ROTATIONS * n, 1) for name, n in fields.items()}
        )

    def forward(self, x: Tensor) -> Maps:
        scales = []
        for layers, neck in zip(self.backbone.blocks, self.neck.deblocks, strict=True):
            x = layers(x)
            scales.append(neck(x))
        features = torch.cat(scales, 1)
        head = self.bbox_head
        return head.conv_cls(features), head.conv_reg(features), head.conv_dir_cls(features)


class PillarLayer(nn.Module):
    """Pillars [P,slots,F] to [P,width]. The unused slots take part in the maximum."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, width, bias=False)
        self.norm = nn.BatchNorm1d(width, eps=1e-3)

    def forward(self, pillars: Tensor) -> Tensor:
        x = self.norm(self.linear(pillars).transpose(1, 2)).transpose(1, 2)
        return x.relu().max(dim=1).values


class PointPillars(Backbone, Network):
    """Derives from the dense part, since a checkpoint has those layers at its top level."""

    OUTPUTS = ("classes", "boxes", "directions")

    def __init__(
        self, width: int = 64, classes: int = 3, grid: tuple[int, int] = (496, 432)
    ) -> None:
        super().__init__(width, classes)
        self.grid = grid
        layers = nn.ModuleList([PillarLayer(FEATURES, width)])
        self.voxel_encoder = nn.ModuleDict({"pfn_layers": layers})

    def signature(self) -> dict[str, Input | list[Input]]:
        return {"pillars": floats("P", SLOTS, FEATURES), "cells": indices("P", 2)}

    def forward(self, pillars: Tensor, cells: Tensor) -> Maps:  # type: ignore[override]
        encoded = self.voxel_encoder.pfn_layers[0](pillars)
        rows, columns = self.grid
        canvas = encoded.new_zeros(encoded.shape[1], rows * columns)
        canvas[:, cells[:, 0] * columns + cells[:, 1]] = encoded.t()
        return super().forward(canvas.view(1, -1, rows, columns))
