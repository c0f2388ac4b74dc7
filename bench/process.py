"""Times `tenon run` of YOLOX on a photo beside a Python script, each as a whole process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from . import targets
from .report import Figure, Table, machine, make_parser, milliseconds
from .timing import median_of_samples

Objects = list[dict[str, Any]]


def are_alike(ours: Objects, theirs: Objects) -> bool:
    """Whether both found something, and the same: to a pixel, and a hundredth of the score."""

    def is_among(a: dict[str, Any], others: Objects) -> bool:
        return any(
            a["class"] == b["class"]
            and abs(a["score"] - b["score"]) <= 0.01
            and np.abs(np.subtract(a["box"], b["box"])).max() <= 1
            for b in others
        )

    return (
        0 < len(ours) == len(theirs)
        and all(is_among(each, theirs) for each in ours)
        and all(is_among(each, ours) for each in theirs)
    )


def run(command: list[str]) -> tuple[float, Objects]:
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, json.loads(done.stdout)["instances"]


def print_table(
    corpus: Path, tenon: Path, threads: int, samples: int, results: Path | None
) -> None:
    job = [str(corpus / "models/yolox_nano.onnx"), str(corpus / "images/dog_bike_truck.jpg")]
    flags = ["--preset", "yolox", "--json", "--threads", str(threads)]
    commands = {
        "tenon": [str(tenon), "run", *job, *flags],
        "script": [sys.executable, "-m", "bench.yolox", *job, str(threads)],
    }
    # This round is not timed: it brings the files into the page cache.
    ours, theirs = (run(command)[1] for command in commands.values())
    if not are_alike(ours, theirs):
        sys.exit(f"Tenon finds {ours}\nbut the script finds {theirs}")
    table = Table(
        "From a photo to boxes, beside a script of OpenCV and ONNX Runtime.\n"
        f"{machine(threads)}\nMilliseconds, the median of {samples} whole processes.",
        ["yolox_nano"],
        [*commands, "vs script"],
        ["vs script"],
    )
    times = median_of_samples(commands, lambda name: run(commands[name])[0], samples)
    ratio = Figure(times["script"] / times["tenon"], targets.WHOLE_PROCESS)
    table.add("yolox_nano", milliseconds(times) | {"vs script": ratio})
    table.note(f"Both find the same {len(ours)} objects.")
    table.finish("process", results)


if __name__ == "__main__":
    parser = make_parser("process", __doc__, "corpus", "--samples", "--results")
    parser.add_argument("--tenon", type=Path, default=Path("build/bin/tenon"))
    print_table(**vars(parser.parse_args()))
