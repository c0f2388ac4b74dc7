"""The table of neighbour search beside SciPy."""

import numpy as np
import pytest

from bench import neighbours


def compare(monkeypatch, cloud=neighbours.uniform, **times):
    times = {"tenon": 0.011, "tenth": 0.001, "median": 0.033, "midpoint": 0.022} | times
    monkeypatch.setattr(neighbours, "median_seconds", lambda *_: times)
    return neighbours.compare(cloud, 1000, 1, 1)


@pytest.mark.parametrize("cloud", [neighbours.uniform, neighbours.scan])
def test_results_agree_and_the_faster_peer_counts(cloud, monkeypatch, capsys):
    assert compare(monkeypatch, cloud) == []
    last_line = " ".join(capsys.readouterr().out.splitlines()[-1].split())
    assert last_line == f"{cloud.__name__}, radius 11.0 22.0 2.00x 11.0x"


def test_a_missed_target_is_a_fault(monkeypatch):
    assert "uniform, build: slower than SciPy" in compare(monkeypatch, midpoint=0.01)
    assert "take 22.0 times as long" in compare(monkeypatch, tenth=0.0005)[0]


def test_a_wrong_neighbour_is_a_fault(monkeypatch):
    real = neighbours.tenon_jobs
    monkeypatch.setattr(neighbours, "tenon_jobs", lambda p, *rest: real(np.roll(p, 1, 0), *rest))
    assert len(compare(monkeypatch)) == 3
