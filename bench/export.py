"""Writes each workload as NAME.onnx, with its input beside it as NAME.npz. Needs PyTorch."""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from .workloads import WORKLOADS, Workload

EXPORTERS: dict[str, dict[str, object]] = {
    "dynamo": {"dynamo": True, "external_data": False, "verbose": False},
    "torchscript": {"dynamo": False, "opset_version": 17},
}


def silence_exporters() -> None:
    """They remark at length on PyTorch's own internals."""
    warnings.simplefilter("ignore")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)


def export(workload: Workload, path: Path, exporter: str) -> None:
    network, sample = workload.build()
    np.savez_compressed(path.with_suffix(".npz"), input=sample.numpy())
    torch.onnx.export(
        network,
        (sample,),
        path,
        input_names=["input"],
        output_names=workload.outputs,
        **EXPORTERS[exporter],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.export", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument(
        "--exporter", choices=EXPORTERS, default="dynamo", help="default: dynamo, as in PyTorch"
    )
    arguments = parser.parse_args()
    silence_exporters()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.workloads:
        path = arguments.folder / f"{name}.onnx"
        print(f"Exporting {path}", flush=True)
        export(WORKLOADS[name], path, arguments.exporter)


if __name__ == "__main__":
    main()
