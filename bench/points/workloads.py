"""The three networks with seeded weights. As a program, writes each as NAME.onnx."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from examples.point_clouds.kpconv import KPFCNN
from examples.point_clouds.network import Arguments, Input, Network, by_name, each
from examples.point_clouds.pointpillars import PointPillars
from examples.point_clouds.randlanet import RandLANet

from ..export import EXPORTERS, silence_exporters
from ..workloads import calibrate, draw_weights
from . import patches, pillars, scans
from .scans import Points


def for_pointpillars(scan: Points) -> Arguments:
    features, cells = pillars.voxelise(torch.from_numpy(scan))
    return {"pillars": features, "cells": cells}


def _rescale(weight: Tensor, bias: Tensor, gain: Tensor, offset: Tensor) -> None:
    """Turns a layer's output y into `gain * y + offset`, channel by channel."""
    weight *= gain.view(-1, *[1] * (weight.ndim - 1))
    bias.copy_(bias * gain + offset)


def _spread_boxes(network: PointPillars, arguments: Arguments) -> None:
    """Makes every kind of anchor score highly in a few places, with a box of a likely size."""
    maps = [output[0].flatten(1) for output in network(**arguments)]
    # Most cells are empty, so the median is what an empty cell gives.
    wanted = ((-4.6, 4.6), (0.0, 0.5), (0.0, 2.0))
    for conv, values, (usual, swing) in zip(network.bbox_head.values(), maps, wanted, strict=True):
        middle = values.median(1).values
        away = values - middle[:, None]
        gain = swing / (away if usual else away.abs()).topk(20).values[:, -1]
        _rescale(conv.weight, conv.bias, gain, usual - gain * middle)


def _spread_classes(weight: Tensor, bias: Tensor, logits: Tensor) -> None:
    """Gives every class's logit the same mean and spread, so that each wins somewhere."""
    gain = 2 / logits.std(0)
    _rescale(weight, bias, gain, -gain * logits.mean(0))


def _spread_kpconv(network: KPFCNN, arguments: Arguments) -> None:
    head = network.head_softmax
    head.relu = False
    _spread_classes(head.mlp.weight, head.batch_norm.bias, network(**arguments))
    head.relu = True


def _spread_randlanet(network: RandLANet, arguments: Arguments) -> None:
    head = network.fc1[-1].conv
    _spread_classes(head.weight, head.bias, network(**arguments)[0])


@dataclass(frozen=True)
class Workload:
    full: Callable[[], Network]
    narrow: Callable[[], Network]
    arguments: Callable[[Points], Arguments]
    spread: Callable[..., None]

    def seed(self, network: nn.Module, arguments: Arguments) -> None:
        """Draws weights that give varied answers on inputs like these."""
        with torch.no_grad():
            draw_weights(network)
            calibrate(network, *arguments.values())
            self.spread(network.eval(), arguments)

    def build(self, arguments: Arguments, *, narrow: bool = False) -> Network:
        """The network, ready for inference. Every call gives the same."""
        torch.manual_seed(0)
        network = self.narrow() if narrow else self.full()
        self.seed(network, arguments)
        return network


WORKLOADS = {
    "pointpillars": Workload(
        PointPillars, lambda: PointPillars(8), for_pointpillars, _spread_boxes
    ),
    "kpconv": Workload(KPFCNN, lambda: KPFCNN(16), patches.for_kpconv, _spread_kpconv),
    "randlanet": Workload(
        RandLANet, lambda: RandLANet((4, 8, 16, 32)), patches.for_randlanet, _spread_randlanet
    ),
}


def export(network: Network, path: Path) -> None:
    """Writes the network as PyTorch's default exporter leaves it, with dynamic point counts."""
    signature = network.signature()
    torch.onnx.export(
        network,
        tuple(network.example().values()),
        path,
        input_names=list(by_name(signature)),
        output_names=network.OUTPUTS,
        dynamic_shapes=tuple(each(Input.axes, signature).values()),
        **EXPORTERS["dynamo"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.points.workloads", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    silence_exporters()
    scan = scans.street()
    for name, workload in WORKLOADS.items():
        path = folder / f"{name}.onnx"
        print(f"Exporting {path}", flush=True)
        export(workload.build(workload.arguments(scan)), path)


if __name__ == "__main__":
    main()
