"""Times each engine from an ONNX file to its first result, in fresh processes."""

import sys
from pathlib import Path

from . import fresh, targets
from .agreement import find_differences
from .compare import best_ratio, read_inputs
from .engines import ENGINES
from .report import Figure, Table, machine, make_parser, milliseconds
from .timing import median_of_samples


def measure(model: Path, threads: int, samples: int) -> dict[str, float]:
    inputs = read_inputs(model)

    def start(engine: str) -> fresh.Sample:
        return fresh.sample(engine, model, inputs, threads, runs=1)

    # This round is not timed: it brings the model and the libraries into the page cache.
    if differences := find_differences({engine: start(engine).outputs for engine in ENGINES}):
        sys.exit(f"{model}: {differences[0]}")
    return median_of_samples(ENGINES, lambda engine: start(engine).seconds, samples)


def print_table(models: list[Path], threads: int, samples: int, results: Path | None) -> None:
    table = Table(
        f"From a file to the first result, after the imports.\n{machine(threads)}\n"
        f"Milliseconds, the median of {samples} fresh processes.",
        [model.stem for model in models],
        [*ENGINES, "vs faster"],
        ["vs faster"],
    )
    for model in models:
        times = measure(model, threads, samples)
        ratio = Figure(best_ratio(times) or 0, targets.FIRST_RESULT.get(model.stem))
        table.add(model.stem, milliseconds(times) | {"vs faster": ratio})
    table.finish("startup", results)


if __name__ == "__main__":
    parser = make_parser("startup", __doc__, "models", "--samples", "--results")
    print_table(**vars(parser.parse_args()))
