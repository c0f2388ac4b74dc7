"""The `growth` part: that its jobs run, and that it sees what they cost."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench import growth


def test_superlinear_growth_is_a_miss():
    cells = growth.cells((0.01, 2), (1, 20))
    assert (cells["time"].verdict(), cells["memory"].verdict()) == (" <13.0 MISSED", " <13.0 holds")
    assert "memory" not in growth.cells((0.01, 0.1), (0.1, 20))


def test_a_peak_counts_though_it_has_passed_and_an_earlier_one_does_not():
    assert len(b"x" * 60_000_000)
    _, peak_mb = growth.measure(lambda: len(b"x" * 40_000_000))
    assert 38 < peak_mb < 45


@pytest.mark.full
def test_every_job_runs(build_dir, tmp_path):
    command = [sys.executable, "-m", "bench.growth", "--scale", "0.01", "--samples", "1"]
    command += ["--tenon", build_dir / "bin" / "tenon", "--results", tmp_path / "results.json"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    tables = json.loads((tmp_path / "results.json").read_text())
    assert [len(table["rows"]) for table in tables.values()] == [15, 5, 1, 5]
