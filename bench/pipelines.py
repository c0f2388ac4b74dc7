"""Times whole pipelines, from a 1080p frame to a result, beside OpenCV and ONNX Runtime scripts."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx

import tenon

from . import scripts
from .engines import open_onnxruntime
from .graphs import make_model
from .report import make_parser, print_row
from .scripts import Array
from .timing import median_seconds

CANDIDATES = 300  # About as many as a street scene puts over a trained YOLO's threshold.


@dataclass(frozen=True)
class Job:
    """One task on one frame, as a script does it and as Tenon is asked to."""

    pixels: Callable[[], Array]
    result: Callable[[Array], Array]
    recipe: dict[str, Any]
    field: str
    tolerance: float


def seeded_frame() -> Array:
    """Noise with detail at every scale, as a photo has."""
    random = np.random.default_rng(0)
    octaves = (random.normal(size=(1080 >> n, 1920 >> n, 3)) for n in range(1, 9))
    frame = np.sum([cv2.resize(octave, (1920, 1080)) for octave in octaves], 0)
    return np.asarray((frame * 30 + 128).clip(0, 255), np.uint8)


def input_size(session: tenon.Session) -> tuple[int, int]:
    height, width = (session.inputs[0].shape or ())[2:]
    return int(width or 0), int(height or 0)


def matting(session: tenon.Session, frame: Array) -> Job:
    size = input_size(session)
    return Job(
        lambda: scripts.modnet_input(frame, size),
        lambda output: scripts.modnet_matte(output, frame),
        {"preset": "modnet"},
        "matte",
        2 / 255,
    )


def detection(session: tenon.Session, frame: Array) -> Job:
    """Seeded weights score everything alike, so the threshold is set by a count."""
    size = input_size(session)
    ((rows,),) = session.run({session.inputs[0].name: scripts.yolo_input(frame, size)}).values()
    best = np.sort(rows[:, 5:].max(1) * rows[:, 4])[::-1]
    score = float(best[CANDIDATES - 1 : CANDIDATES + 1].mean())
    return Job(
        lambda: scripts.yolo_input(frame, size),
        lambda output: scripts.yolo_boxes(output, frame, size, score),
        {"preset": "yolov7", "score": score},
        "boxes",
        1,
    )


JOBS = {"modnet": matting, "yolov7_tiny": detection}


def hollow_model(name: str, pixels: Array, output: Array) -> bytes:
    """A model with the same input and output, which computes nothing."""
    nodes = [onnx.helper.make_node("Identity", ["recorded"], ["result"])]
    return make_model(nodes, {name: pixels.shape}, {"result": output.shape}, {"recorded": output})


def are_alike(ours: Array, theirs: Array, job: Job) -> bool:
    if ours.shape != theirs.shape or not ours.size:
        return False
    if job.field == "matte":
        return bool(np.abs(ours - theirs).max() <= job.tolerance)
    # Boxes whose scores nearly tie may come in either order.
    return bool(np.abs(ours[:, None] - theirs).max(2).min(1).max() <= job.tolerance)


def measure(model: Path, frame: Array, threads: int, seconds: float) -> dict[str, float]:
    session = tenon.Session(model, threads=threads)
    job, name = JOBS[model.stem](session, frame), session.inputs[0].name
    pixels = job.pixels()
    peer = open_onnxruntime(model, threads)
    (output,) = peer.run(None, {name: pixels})
    hollow = hollow_model(name, pixels, output)
    whole, around = (tenon.Pipeline(m, threads=threads, **job.recipe) for m in (model, hollow))
    hollow_session = tenon.Session(hollow, threads=threads)

    def script() -> Array:
        (fresh,) = peer.run(None, {name: job.pixels()})
        return job.result(fresh)

    if not are_alike(getattr(whole(frame, color="bgr"), job.field), script(), job):
        sys.exit(f"{model}: Tenon's result differs from the script's")
    runs: dict[str, Callable[[], object]] = {
        "tenon": lambda: getattr(whole(frame, color="bgr"), job.field),
        "script": script,
        "tenon, hollow": lambda: getattr(around(frame, color="bgr"), job.field),
        "hollow": lambda: hollow_session.run({name: pixels}),
        "opencv": lambda: (job.pixels(), job.result(output)),
    }
    return median_seconds(runs, seconds)


def print_result(name: str, seconds: dict[str, float]) -> None:
    ours, theirs = seconds["tenon"], seconds["script"]
    around, opencv = seconds["tenon, hollow"] - seconds["hollow"], seconds["opencv"]
    cells = [f"{1000 * ours:.2f}", f"{1000 * theirs:.2f}", f"{theirs / ours:.2f}x"]
    cells += [f"{1000 * around:.2f}", f"{1000 * opencv:.2f}", f"{opencv / around:.2f}x"]
    print_row(name, [*cells, f"{around / ours:.1%}"], 12)


def main() -> None:
    description = f"{__doc__} It takes the models named {' or '.join(JOBS)}."
    arguments = make_parser("pipelines", description, "models", "--seconds").parse_args()
    models = [model for model in arguments.models if model.stem in JOBS]
    if not models:
        return
    cv2.setNumThreads(arguments.threads)
    print(f"\nFrom a 1080p frame to a result, beside OpenCV {cv2.__version__} and ONNX Runtime.")
    print("Median milliseconds. 'around' is the pre- and post-processing.\n")
    columns = ["tenon", "script", "vs script", "around", "opencv", "vs opencv", "of pipeline"]
    print_row("model", columns, 12)
    frame = seeded_frame()
    for model in models:
        print_result(model.stem, measure(model, frame, arguments.threads, arguments.seconds))


if __name__ == "__main__":
    main()
