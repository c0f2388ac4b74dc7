"""Measures each engine's peak memory in a fresh process, and the size of the stripped library."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import fresh, targets
from .agreement import find_differences
from .compare import best_ratio, read_inputs
from .engines import ENGINES
from .report import Figure, Table, machine, make_parser, positive


def print_peaks(models: list[Path], threads: int, runs: int, results: Path | None) -> None:
    table = Table(
        f"The peak resident set, over loading and {runs} runs.\n{machine(threads)}\n"
        "Megabytes, with the inputs. 'net' is less the process's size after its imports.",
        [f"{model.stem}, whole" for model in models],
        [*ENGINES, "vs leaner"],
        ["vs leaner"],
    )
    for model in models:
        inputs = read_inputs(model)
        found = {engine: fresh.sample(engine, model, inputs, threads, runs) for engine in ENGINES}
        if differences := find_differences({name: each.outputs for name, each in found.items()}):
            sys.exit(f"{model}: {differences[0]}")
        whole = {engine: each.peak_mb for engine, each in found.items()}
        net = {engine: each.peak_mb - each.imports_mb for engine, each in found.items()}
        for kind, sizes in [("whole", whole), ("net", net)]:
            ratio = Figure(best_ratio(sizes) or 0, targets.PEAK_MEMORY.get(model.stem))
            table.add(f"{model.stem}, {kind}", sizes | {"vs leaner": ratio})
    table.finish("footprint", results)


def print_size(library: Path, results: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, library.name)
        subprocess.run(["strip", "-o", stripped, library], check=True)
        size = Figure(stripped.stat().st_size / 1e6, targets.LIBRARY_MB, unit="")
    table = Table("The library, stripped.", [library.name], ["MB"], ["MB"])
    table.add(library.name, {"MB": size})
    table.finish("library", results)


def main() -> None:
    parser = make_parser("footprint", __doc__, "models", "--results")
    parser.add_argument("--runs", type=positive, default=5, help="of each model; default: 5")
    parser.add_argument("--library", type=Path, default=Path("build/lib/libtenon.so"))
    arguments = parser.parse_args()
    print_peaks(arguments.models, arguments.threads, arguments.runs, arguments.results)
    print_size(arguments.library, arguments.results)


if __name__ == "__main__":
    main()
