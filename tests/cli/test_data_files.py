"""What the commands do about a model's external data."""

import shutil

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from support.oracle import make_model, run_onnxruntime

X = np.arange(1024, dtype=np.float32)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, location):
    """A model that doubles X. Simplifying it moves its weights within their file."""
    nodes = [make_node("Add", ["x", "w"], ["y"])]
    model = make_model(nodes, {"x": X}, ["y"], {"unused": -X, "w": X})
    onnx.save(model, path, save_as_external_data=True, location=location)


def doubles(path):
    return np.array_equal(run_onnxruntime(onnx.load(path), {"x": X})["y"], 2 * X)


def test_every_command_that_loads_a_model_can_follow_outside_links(tenon_cli, tmp_path):
    overview = tenon_cli("--help").stdout.splitlines()
    helps = [tenon_cli("help", line.split()[0]).stdout for line in overview if line[:2] == "  "]
    loading = [text for text in helps if "MODEL" in text.splitlines()[0]]
    assert len(loading) >= 13
    assert all("--allow-outside-links" in text for text in loading)

    (tmp_path / "home").mkdir()
    save("home/a.onnx", "weights.bin")
    shutil.move("home/weights.bin", "weights.bin")
    (tmp_path / "home/weights.bin").symlink_to("../weights.bin")
    line = "convert", "home/a.onnx", "-o", "b.onnx", "--target", "cpu"
    assert "leaves the model's folder" in tenon_cli(*line).stderr
    assert tenon_cli(*line, "--allow-outside-links").returncode == 0
    assert doubles("b.onnx")
