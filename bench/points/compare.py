"""Times PointPillars from a scan to boxes, and the segmenters on a patch, beside their peers."""

import argparse
import itertools
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import tenon
from examples.point_clouds.network import by_name
from tenon._library import lib

from ..compare import find_differences, print_heading, print_result, print_row
from ..engines import ENGINES, open_openvino
from ..timing import median_seconds
from . import pillars, scans
from .scans import Points
from .workloads import WORKLOADS

WIDTH = 24
BACKENDS = ("cpu", "openvino")


def are_alike(found: tenon.Instances, boxes: Tensor, classes: Tensor) -> bool:
    """Whether each of the script's boxes is among Tenon's, to a centimetre. Near ties may swap."""
    if not 0 < len(found) == len(boxes):
        return False
    apart = found["boxes3d"] - boxes.numpy()[:, None]
    apart[..., 6] = 2 * np.sin(apart[..., 6] / 2)
    same = (np.abs(apart).max(2) < 0.01) & (found.classes == classes.numpy()[:, None])
    return bool(same.any(1).all())


def time_detection(model: Path, scan: Points, threads: int, seconds: float) -> dict[str, float]:
    request = open_openvino(model, threads).create_infer_request()

    def prepare() -> list[Tensor]:
        return [*pillars.voxelise(torch.from_numpy(scan))]

    def infer(inputs: list[Tensor]) -> list[Tensor]:
        maps = request.infer([x.numpy() for x in inputs], share_inputs=True, share_outputs=True)
        return [*map(torch.from_numpy, maps.values())]

    def finish(maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        return pillars.suppress(*pillars.decode(*maps))

    recorded = [output.clone() for output in infer(prepare())]
    runs: dict[str, Callable[[], object]] = {}
    for backend in BACKENDS:
        pipeline = tenon.Pipeline(model, backend, threads=threads, preset="pointpillars")
        if not are_alike(pipeline(scan), *finish(recorded)):
            sys.exit(f"{model}: the boxes of Tenon on {backend} differ from the script's")
        runs[backend] = partial(pipeline, scan)
    runs["script"] = lambda: finish(infer(prepare()))
    runs["around"] = lambda: (prepare(), finish(recorded))
    return median_seconds(runs, seconds)


def print_detection(model: Path, clouds: dict[str, Points], threads: int, seconds: float) -> None:
    print(f"\nPointPillars from a scan to boxes, beside PyTorch {torch.__version__} with OpenVINO.")
    print("Median milliseconds. 'around' is the script's pre- and post-processing.\n")
    gains = [f"{backend} gain" for backend in BACKENDS]
    print_row("scan", ["points", *BACKENDS, "script", "around", *gains], WIDTH)
    for name, scan in clouds.items():
        times = time_detection(model, scan, threads, seconds)
        cells = [f"{1000 * time:.2f}" for time in times.values()]
        cells += [f"{times['script'] / times[backend]:.2f}x" for backend in BACKENDS]
        print_row(name, [str(len(scan)), *cells], WIDTH)


def print_segmenters(folder: Path, clouds: dict[str, Points], threads: int, seconds: float) -> None:
    print("\nThe segmenters' networks, as exported, on the densest patch of a scan.")
    for row, (network, name) in enumerate(itertools.product(("kpconv", "randlanet"), clouds)):
        arguments = by_name(WORKLOADS[network].arguments(clouds[name]))
        inputs = {key: np.ascontiguousarray(tensor) for key, tensor in arguments.items()}
        model = folder / f"{network}.onnx"
        runners = {engine: load(model, inputs, threads) for engine, load in ENGINES.items()}
        if row == 0:
            print_heading(runners, threads, WIDTH + 8)
        times = median_seconds({engine: runner.run for engine, runner in runners.items()}, seconds)
        print_result(f"{network}, {name}, {inputs['features'].shape[-2]}", times, WIDTH + 8)
        if differences := find_differences(runners):
            sys.exit(f"{model}: output {differences[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.points.compare", description=__doc__)
    parser.add_argument("folder", type=Path, help="where bench.points.workloads wrote the models")
    parser.add_argument("--scans", nargs="*", type=Path, help="default: a simulated street")
    parser.add_argument(
        "--threads", type=int, default=lib.tenon_cpu_count(), help="default: every CPU"
    )
    parser.add_argument("--seconds", type=float, default=3, help="for each column; default: 3")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    try:
        clouds = {path.stem: scans.read(path) for path in arguments.scans or ()}
        clouds = clouds or {"simulated": scans.street()}
        settings = clouds, arguments.threads, arguments.seconds
        print_detection(arguments.folder / "pointpillars.onnx", *settings)
        print_segmenters(arguments.folder, *settings)
    except tenon.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
