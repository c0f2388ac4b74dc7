"""Prints the benchmark's tables and keeps them in a JSON file. Run, it lists that file's misses."""

import argparse
import json
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from tenon._library import lib, to_str

from .targets import Target

VERDICT_WIDTH = len(" >=1.0 MISSED")


@dataclass(frozen=True)
class Figure:
    """A ratio, unless it has another unit."""

    value: float
    target: Target | None = None
    unit: str = "x"

    def verdict(self) -> str:
        if not self.target:
            return ""
        return f" {self.target} {'holds' if self.target.holds(self.value) else 'MISSED'}"


Cells = Mapping[str, Figure | float]


def processor_name() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def machine(threads: int) -> str:
    isa = to_str(lib.tenon_cpu_isa())
    return f"{processor_name()}, {threads} of {lib.tenon_cpu_count()} CPUs, Tenon on {isa}"


def print_row(name: str, cells: list[str], width: int, cell_width: int = 14) -> None:
    line = " ".join([name.ljust(width), *(cell.rjust(cell_width) for cell in cells)])
    print(line.rstrip(), flush=True)


def milliseconds(seconds: Mapping[str, float]) -> dict[str, float]:
    return {name: 1000 * time for name, time in seconds.items()}


class Table:
    """Prints each row as it comes. `judged` are the columns that have room for a target."""

    def __init__(
        self, heading: str, rows: Iterable[str], columns: Sequence[str], judged: Sequence[str]
    ) -> None:
        self.columns, self.judged = columns, judged
        self.width = max(map(len, rows), default=0)
        self.record: dict[str, Any] = {"heading": heading, "rows": {}, "targets": [], "notes": []}
        print(f"\n{heading}\n")
        self._print("", {column: (column, " target") for column in columns})

    def add(self, name: str, cells: Cells) -> None:
        """A column that `cells` lacks shows a dash."""
        figures = {
            column: cell if isinstance(cell, Figure) else Figure(cell, unit="")
            for column, cell in cells.items()
            if column in self.columns
        }
        self._print(name, {c: (f"{f.value:.2f}{f.unit}", f.verdict()) for c, f in figures.items()})
        self.record["rows"][name] = {column: figure.value for column, figure in figures.items()}
        self.record["targets"] += [
            {"row": name, "column": c, "target": str(f.target), "holds": f.target.holds(f.value)}
            for c, f in figures.items()
            if f.target
        ]

    def note(self, text: str) -> None:
        self.record["notes"].append(text)

    def finish(self, key: str, file: Path | None) -> None:
        """Prints the notes, and puts the table in `file`, beside those of other keys."""
        if self.record["notes"]:
            print("", *self.record["notes"], sep="\n", flush=True)
        if file:
            tables = json.loads(file.read_text()) if file.exists() else {}
            tables[key] = {"date": f"{datetime.now():%Y-%m-%d %H:%M}", **self.record}
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(tables, indent=1) + "\n")

    def _print(self, name: str, texts: dict[str, tuple[str, str]]) -> None:
        cells = []
        for column in self.columns:
            text, verdict = texts.get(column, ("-", ""))
            room = verdict.ljust(VERDICT_WIDTH) if column in self.judged else ""
            cells.append(text.rjust(max(8, len(column) + 1)) + room)
        print_row(name, cells, self.width, 0)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser(part: str, description: str | None, *options: str) -> argparse.ArgumentParser:
    """A parser with --threads, and with those of the other shared arguments that are named."""
    shared: dict[str, dict[str, Any]] = {
        "--threads": {"type": positive, "default": lib.tenon_cpu_count(), "help": "default: all"},
        "models": {"nargs": "+", "type": Path, "metavar": "MODEL.onnx"},
        "corpus": {"type": Path, "help": "the folder of real models and photos"},
        "--seconds": {"type": float, "default": 3, "help": "for each figure; default: 3"},
        "--samples": {"type": positive, "default": 5, "help": "for each figure; default: 5"},
        "--results": {"type": Path, "help": "a JSON file to keep the figures in"},
    }
    parser = argparse.ArgumentParser(prog=f"python -m bench.{part}", description=description)
    for option in ("--threads", *options):
        parser.add_argument(option, **shared[option])
    return parser


def print_summary(tables: dict[str, Any]) -> None:
    for key, table in tables.items():
        missed = [target for target in table["targets"] if not target["holds"]]
        if count := len(table["targets"]):
            print(f"{key}, {table['date']}: {count - len(missed)} of {count} targets hold")
        for target in missed:
            row, column = target["row"], target["column"]
            print(f"    {row}, {column}: {table['rows'][row][column]:.3f}, not {target['target']}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", type=Path)
    file = parser.parse_args().results
    print(f"\nThe latest run of each table, from {file}. The targets are set for two threads.\n")
    print_summary(json.loads(file.read_text()))


if __name__ == "__main__":
    main()
