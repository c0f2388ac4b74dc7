"""Times PointPillars from a scan to boxes, and the segmenters on a patch, beside their peers."""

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

from .. import targets
from ..compare import Comparison
from ..engines import RUNTIMES, open_openvino
from ..report import Figure, Table, machine, make_parser, milliseconds
from ..timing import median_seconds
from . import pillars, scans
from .scans import Points
from .workloads import WORKLOADS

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


def print_detection(
    model: Path, clouds: dict[str, Points], threads: int, seconds: float, results: Path | None
) -> None:
    rows = {f"{name}, {len(scan)}": scan for name, scan in clouds.items()}
    table = Table(
        f"PointPillars from a scan to boxes, beside PyTorch {torch.__version__} with OpenVINO.\n"
        f"{machine(threads)}\n"
        "Median milliseconds. 'around' is the script's pre- and post-processing.",
        rows,
        [*BACKENDS, "script", "around", "cpu gain", "openvino gain"],
        ["cpu gain"],
    )
    for row, scan in rows.items():
        times = time_detection(model, scan, threads, seconds)
        gains = {
            "cpu gain": Figure(times["script"] / times["cpu"], targets.SCAN_TO_BOXES),
            "openvino gain": Figure(times["script"] / times["openvino"]),
        }
        table.add(row, milliseconds(times) | gains)
    table.finish("scans", results)


def print_segmenters(
    folder: Path, clouds: dict[str, Points], threads: int, seconds: float, results: Path | None
) -> None:
    rows = {}
    for network, name in itertools.product(("kpconv", "randlanet"), clouds):
        arguments = by_name(WORKLOADS[network].arguments(clouds[name]))
        inputs = {key: np.ascontiguousarray(tensor) for key, tensor in arguments.items()}
        rows[f"{network}, {name}, {inputs['features'].shape[-2]}"] = network, inputs
    title = "The segmenters' networks, as exported, on the densest patch of a scan."
    comparison = Comparison(title, list(rows), RUNTIMES, threads)
    for row, (network, inputs) in rows.items():
        comparison.add(row, folder / f"{network}.onnx", inputs, seconds, targets.SEGMENTERS)
    comparison.finish("segmenters", results)


def main() -> None:
    parser = make_parser("points.compare", __doc__, "--seconds", "--results")
    parser.add_argument("folder", type=Path, help="where bench.points.workloads wrote the models")
    parser.add_argument("--scans", nargs="*", type=Path, help="default: a simulated street")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    try:
        clouds = {path.stem: scans.read(path) for path in arguments.scans or ()}
        clouds = clouds or {"simulated": scans.street()}
        settings = clouds, arguments.threads, arguments.seconds, arguments.results
        print_detection(arguments.folder / "pointpillars.onnx", *settings)
        print_segmenters(arguments.folder, *settings)
    except tenon.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
