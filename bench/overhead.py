"""Times each runtime through Tenon and called directly, and checks that the outputs agree.

A model's inputs come from the .npz file of the same name; without one they are seeded noise.
"""

import statistics
import sys
from pathlib import Path

import tenon
from tenon._library import lib

from .agreement import agree
from .compare import read_inputs
from .engines import ENGINES, RUNTIMES
from .report import make_parser, print_row, processor_name
from .timing import median_seconds

# Where memory happens to lie moves a session's time by as much as is being measured.
SESSIONS = 3


def measure(model: Path, runtime: str, threads: int, seconds: float) -> dict[str, float]:
    """The times of one new pair of sessions, which take turns."""
    inputs = read_inputs(model)
    direct = ENGINES[runtime](model, inputs, threads)
    session = tenon.Session(model, runtime, threads=threads)
    times = median_seconds({"direct": direct.run, "tenon": lambda: session.run(inputs)}, seconds)
    theirs = direct.run()
    for name, ours in session.run(inputs).items():
        if not agree(ours, theirs[name]):
            sys.exit(f"{model}: output {name!r} differs when {runtime} is called directly")
    return times


def print_table(models: list[Path], peers: list[str], threads: int, seconds: float) -> None:
    found = tenon.backends()
    print(f"\n{processor_name()}, {threads} of {lib.tenon_cpu_count()} CPUs")
    print(", ".join(f"{runtime} {found[runtime].version}" for runtime in peers))
    print(f"Median milliseconds in float32, over {SESSIONS} pairs of sessions.\n")
    width = max(len("model"), *(len(model.stem) for model in models))
    print_row("model", ["runtime", "direct", "through Tenon", "overhead", "range"], width)
    for model in models:
        for runtime in peers:
            pairs = [measure(model, runtime, threads, seconds / SESSIONS) for _ in range(SESSIONS)]
            times = [statistics.median(pair[way] for pair in pairs) for way in ("direct", "tenon")]
            low, *_, high = costs = sorted(pair["tenon"] / pair["direct"] - 1 for pair in pairs)
            cells = [f"{1000 * time:.2f}" for time in times]
            cells += [f"{statistics.median(costs):+.1%}", f"{100 * low:+.1f} to {high:+.1%}"]
            print_row(model.stem, [runtime, *cells], width)


def main() -> None:
    parser = make_parser("overhead", __doc__, "models", "--seconds")
    parser.add_argument("--peers", nargs="*", choices=RUNTIMES, default=RUNTIMES)
    arguments = parser.parse_args()
    try:
        print_table(**vars(arguments))
    except tenon.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
