"""Turns a checkpoint of Open3D-ML into one ONNX file that `tenon run` takes with no flags."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import torch

import tenon.torch

from .kpconv import KPFCNN
from .network import Network, by_name
from .pointpillars import PointPillars
from .randlanet import RandLANet

# Each of Tenon's presets, and the network of the configuration that it comes from.
NETWORKS: dict[str, Callable[[], Network]] = {
    "pointpillars": PointPillars,
    "kpconv": KPFCNN,
    "kpconv-s3dis": lambda: KPFCNN(features=5, classes=13, cell=0.04),
    "randlanet": RandLANet,
    "randlanet-s3dis": lambda: RandLANet((16, 64, 128, 256, 512), features=6, classes=13),
}


def load(network: Network, checkpoint: Path | str) -> None:
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    network.load_state_dict(saved.get("model_state_dict", saved))


def pack(
    network: Network, path: Path | str, exporter: str = "dynamo", **recipe: object
) -> tuple[str, ...]:
    """Exports, simplifies, checks against PyTorch, and stores the recipe. Returns the notes."""
    inputs = by_name(network.signature())
    report = tenon.torch.export(
        network.eval(),
        tuple(network.example().values()),
        path,
        input_names=list(inputs),  # Tenon feeds them by these names.
        output_names=network.OUTPUTS,
        dynamic_axes={name: spec.axes() for name, spec in inputs.items()},
        exporter=exporter,
        recipe=recipe,
    )
    return report.notes


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m examples.point_clouds.pack", description=__doc__
    )
    parser.add_argument("preset", choices=NETWORKS)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--exporter", choices=("dynamo", "torchscript"), default="dynamo")
    arguments = parser.parse_args(words)
    network = NETWORKS[arguments.preset]()
    try:
        load(network, arguments.checkpoint)
    except Exception as error:  # PyTorch has no one kind of error for a damaged file.
        reason = f"{type(error).__name__}: {error}"
        sys.exit(f"{arguments.checkpoint} does not load as {arguments.preset}: {reason}")
    try:
        notes = pack(network, arguments.output, arguments.exporter, preset=arguments.preset)
    except tenon.Error as error:
        sys.exit(str(error))
    print(*notes, f"wrote {arguments.output}", sep="\n")


if __name__ == "__main__":
    main()
