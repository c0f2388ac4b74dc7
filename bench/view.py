"""Times `tenon view` on made-up graphs, and fails if it is over its targets."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from onnx import helper

from .graphs import make_model

SECONDS_FOR_NODES = {1_000: 2, 20_000: 20}

# Each gives the values that node `i` reads, where value `i` is the newest, and its name.
Wiring = Callable[[int, random.Random], tuple[list[int], str]]
WIRINGS: dict[str, Wiring] = {
    "modules": lambda i, _: ([i, i - 4] if i % 5 == 4 else [i], f"/s{i // 100}/b{i // 5}/n{i}"),
    "residual": lambda i, _: ([i, i - 4] if i % 5 == 4 else [i], ""),
    "branching": lambda i, rng: ([rng.randint(max(0, i - 8), i) for _ in range(2)], ""),
    "wide": lambda _i, _: ([0], ""),
    "tangle": lambda i, rng: ([i, rng.randint(0, i)], ""),
}


def write_model(path: Path, wiring: Wiring, count: int, changed_every: int = 0) -> None:
    rng = random.Random(0)
    nodes = []
    for i in range(count):
        reads, name = wiring(i, rng)
        op = "Max" if changed_every and i % changed_every == 0 else "Sum"
        nodes.append(helper.make_node(op, [f"v{read}" for read in reads], [f"v{i + 1}"], name))
    shape = [1, 64, 56, 56]
    path.write_bytes(make_model(nodes, {"v0": shape}, {f"v{count}": shape}, {}))


def seconds_to_view(command: Path, models: list[Path], output: Path) -> float:
    start = time.perf_counter()
    subprocess.run([command, "view", *models, "-o", output], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(command: Path, wiring: Wiring, count: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        before, after = Path(name, "before.onnx"), Path(name, "after.onnx")
        write_model(before, wiring, count)
        write_model(after, wiring, count, changed_every=100)
        return [
            seconds_to_view(command, [before], Path(name, "view.html")),
            seconds_to_view(command, [before], Path(name, "view.png")),
            seconds_to_view(command, [before, after], Path(name, "view.html")),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.view", description=__doc__)
    parser.add_argument("--command", type=Path, default="build/bin/tenon")
    command = parser.parse_args().command
    print("| Graph | Nodes | Page | PNG | Comparison |\n|---|---|---|---|---|")
    missed = []
    for count, target in SECONDS_FOR_NODES.items():
        for name, wiring in WIRINGS.items():
            times = measure(command, wiring, count)
            print(f"| {name} | {count:,} |", *(f"{each:.2f} s |" for each in times), flush=True)
            if max(times) > target:
                missed.append(f"{name} with {count:,} nodes took over {target} s")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
