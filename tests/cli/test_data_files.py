"""What the commands do about a model's external data, and the other files that an edit reads."""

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


@pytest.mark.parametrize(
    ("location", "line"),
    [
        ("w.bin", "simplify a.onnx -o w.bin"),
        ("w.bin", "cut a.onnx --to y -o link"),
        ("w.bin", "build a.onnx -o ./w.bin"),
        ("w.bin", "run a.onnx photo.png --coco w.bin"),
        ("w.bin", "pack plain.onnx --encoder a.onnx -o w.bin"),
        ("w.png", "run a.onnx photo.png -o w.png"),
        ("w.png", "view plain.onnx a.onnx -o w.png"),
        ("w.png", "verify a.onnx --view w.png"),
        ("b.onnx.data", "simplify a.onnx -o b.onnx --external-data"),
        ("b.onnx.data", "simplify a.onnx -o link_to_b.onnx --external-data"),
    ],
)
def test_no_output_replaces_a_models_data(location, line, tenon_cli, tmp_path):
    save("a.onnx", location)
    onnx.save(onnx.load("a.onnx"), "plain.onnx")
    (tmp_path / "link").symlink_to(location)
    (tmp_path / "link_to_b.onnx").symlink_to("b.onnx")
    done = tenon_cli(*line.split())
    assert done.returncode == 2
    assert "which holds the weights of 'a.onnx'; give it another name" in done.stderr
    assert doubles("a.onnx")


@pytest.mark.parametrize(
    ("location", "line"),
    [("a.onnx.data", "-o a.onnx --external-data"), ("b.onnx.data", "-o b.onnx")],
)
def test_an_edit_that_loses_nothing_goes_ahead(location, line, tenon_cli):
    save("a.onnx", location)
    assert tenon_cli("simplify", "a.onnx", *line.split()).returncode == 0
    assert doubles("a.onnx")
    assert doubles(line.split()[1])


@pytest.mark.parametrize(
    "line",
    ["rewrite --rules kept", "pack --task classify --labels kept", "simplify --input x=kept"],
)
def test_no_edit_replaces_a_file_that_its_flags_read(line, tenon_cli, tmp_path):
    save("a.onnx", "w.bin")
    text = "rule twice match Neg(Neg(x)) replace x\n"
    (tmp_path / "kept").write_text(text)
    done = tenon_cli(*line.split(), "a.onnx", "-o", "./kept")
    assert done.returncode == 2
    assert "--output would replace './kept'" in done.stderr
    assert (tmp_path / "kept").read_text() == text
