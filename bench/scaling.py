"""Times Tenon on two threads against one, and on a batch of 8 against a batch of 1."""

import itertools
import sys
from pathlib import Path

import numpy as np

import tenon

from . import targets
from .agreement import Arrays, agree
from .compare import read_inputs
from .engines import load_tenon
from .report import Figure, Table, machine, make_parser, milliseconds
from .timing import median_seconds

BATCH = 8


def check(model: Path, outputs: Arrays, expected: Arrays, condition: str) -> None:
    for name, array in expected.items():
        if not agree(outputs[name], array):
            sys.exit(f"{model}: output {name!r} differs {condition}")


def time_threads(model: Path, seconds: float) -> dict[str, float]:
    inputs = read_inputs(model)
    one, two = (load_tenon(model, inputs, threads).run for threads in (1, 2))
    times = median_seconds({"1 thread": one, "2 threads": two}, seconds)
    check(model, two(), one(), "on two threads")
    return times


def time_batch(model: Path, batched: tenon.Model, threads: int, seconds: float) -> dict[str, float]:
    """Seconds for an image. Both sessions get the same images, which differ from each other."""
    inputs = read_inputs(model)
    images = [{name: np.roll(x, shift, -1) for name, x in inputs.items()} for shift in range(BATCH)]
    batch, endless = joined(images), itertools.cycle(images)
    one, many = (tenon.Session(each, backend="cpu", threads=threads) for each in (model, batched))
    times = median_seconds(
        {"one": lambda: one.run(next(endless)), "many": lambda: many.run(batch)}, seconds
    )
    check(model, many.run(batch), joined([one.run(image) for image in images]), "in a batch")
    return {"batch 1": times["one"], f"batch {BATCH}": times["many"] / BATCH}


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def print_threads(models: list[Path], seconds: float, results: Path | None) -> None:
    heading = f"Two threads against one.\n{machine(2)}\nMedian milliseconds."
    table = Table(heading, [m.stem for m in models], ["1 thread", "2 threads", "gain"], ["gain"])
    for model in models:
        one, two = (times := time_threads(model, seconds)).values()
        gain = Figure(one / two, targets.SECOND_THREAD.get(model.stem))
        table.add(model.stem, milliseconds(times) | {"gain": gain})
    table.finish("threads", results)


def print_batches(models: list[Path], threads: int, seconds: float, results: Path | None) -> None:
    table = Table(
        f"A batch against single images.\n{machine(threads)}\nMedian milliseconds for an image.",
        [model.stem for model in models],
        ["batch 1", f"batch {BATCH}", "gain"],
        ["gain"],
    )
    for model in models:
        try:
            batched = tenon.Model(model).convert(batch=BATCH, verify=False)
            one, many = (times := time_batch(model, batched, threads, seconds)).values()
        except tenon.Error as error:
            table.add(model.stem, {})
            table.note(f"{model.stem}: {error}")
            continue
        gain = Figure(one / many, targets.BATCH.get(model.stem))
        table.add(model.stem, milliseconds(times) | {"gain": gain})
    table.finish("batch", results)


def main() -> None:
    arguments = make_parser("scaling", __doc__, "models", "--seconds", "--results").parse_args()
    print_threads(arguments.models, arguments.seconds, arguments.results)
    print_batches(**vars(arguments))


if __name__ == "__main__":
    main()
