"""Times Tenon beside its peers on ONNX files, and checks that their outputs agree.

A model's inputs come from the .npz file of the same name; without one they are seeded noise.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

import tenon

from . import targets
from .agreement import TOLERANCE, Arrays, find_differences
from .engines import ENGINES, RUNTIMES, Runner
from .ncnn_peer import load_ncnn
from .report import Figure, Table, machine, make_parser, milliseconds
from .targets import Target
from .timing import median_seconds

PEERS = (*RUNTIMES, "ncnn")


def read_inputs(model: Path) -> Arrays:
    saved = model.with_suffix(".npz")
    if saved.exists():
        with np.load(saved) as arrays:
            return dict(arrays)
    random = np.random.default_rng(0)
    inputs = {}
    for value in tenon.Session(model).inputs:
        shape = [axis for axis in value.shape or () if isinstance(axis, int)]
        if value.shape is None or len(shape) != len(value.shape):
            sys.exit(f"{model}: input {value.name!r} has no fixed shape; put one in {saved}")
        inputs[value.name] = random.random(shape).astype(value.dtype)
    return inputs


def best_ratio(costs: Mapping[str, float]) -> float | None:
    """The lower of ONNX Runtime's and OpenVINO's costs, over Tenon's."""
    return min((costs[peer] / costs["tenon"] for peer in RUNTIMES if peer in costs), default=None)


class Comparison:
    """A table of Tenon's time beside its peers', a model at a time."""

    def __init__(self, title: str, rows: list[str], peers: Sequence[str], threads: int) -> None:
        self.peers, self.threads = peers, threads
        self.versions: dict[str, str] = {}
        self.differences: list[str] = []
        faster = ["vs faster"] if set(RUNTIMES) <= set(peers) else []
        self.table = Table(
            f"{title}\n{machine(threads)}\n"
            "Median milliseconds. 'vs' is the peer's time over Tenon's."
            + " 'faster' is of ONNX Runtime and OpenVINO."
            * len(faster),
            rows,
            ["tenon", *peers, *(f"vs {peer}" for peer in peers), *faster],
            ["vs ncnn", "vs faster"],
        )

    def load(self, row: str, model: Path, inputs: Arrays) -> dict[str, Runner]:
        """Tenon, and the peers that can run the model."""
        runners = {"tenon": ENGINES["tenon"](model, inputs, self.threads)}
        for peer in self.peers:
            try:
                runner = (load_ncnn if peer == "ncnn" else ENGINES[peer])(
                    model, inputs, self.threads
                )
                runner.run()
                runners[peer] = runner
            except Exception as error:  # Each peer has its own kinds.
                self.table.note(f"{row}: {peer} is left out: {' '.join(str(error).split())[:300]}")
        self.versions |= {engine: runner.version for engine, runner in runners.items()}
        return runners

    def add(
        self,
        row: str,
        model: Path,
        inputs: Arrays,
        seconds: float,
        target: Target | None,
        differ: Callable[[dict[str, Arrays]], list[str]] = find_differences,
    ) -> float | None:
        """Times one model, and returns its ratio to the faster runtime."""
        runners = self.load(row, model, inputs)
        times = median_seconds({engine: runner.run for engine, runner in runners.items()}, seconds)
        ratios = {f"vs {engine}": Figure(time / times["tenon"]) for engine, time in times.items()}
        if "ncnn" in times:
            ratios["vs ncnn"] = Figure(ratios["vs ncnn"].value, targets.VS_NCNN.get(row))
        if best := best_ratio(times):
            ratios["vs faster"] = Figure(best, target)
        self.table.add(row, milliseconds(times) | ratios)
        # Checked last, so that it covers repeated runs, which are the ones that were timed.
        results = {engine: runner.run() for engine, runner in runners.items()}
        self.differences += [f"{model}: {text}" for text in differ(results)]
        return best

    def finish(self, key: str, results: Path | None) -> None:
        """Keeps the figures, unless outputs differed, which ends the run."""
        self.table.note(", ".join(map(" ".join, self.versions.items())))
        self.table.record |= {"versions": self.versions, "machine": machine(self.threads)}
        self.table.finish(key, None if self.differences else results)
        if self.differences:
            sys.exit("\n".join(self.differences))


def compare(
    models: list[Path], peers: list[str], threads: int, seconds: float, results: Path | None
) -> None:
    rows, inputs = [model.stem for model in models], [*map(read_inputs, models)]
    comparison = Comparison("One run of a model, in float32.", rows, peers, threads)
    for row, model, given in zip(rows, models, inputs, strict=True):
        comparison.add(row, model, given, seconds, targets.VS_FASTER.get(row))
    comparison.finish("compare", results)
    if len(comparison.versions) > 1:
        print(f"All outputs agree, to {TOLERANCE:g} of their norm.")


def main() -> None:
    parser = make_parser("compare", __doc__, "models", "--seconds", "--results")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    try:
        compare(**vars(parser.parse_args()))
    except tenon.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
