"""Runs the Python and C in the pages of docs/. tests/torch/test_manual.py has PyTorch's page."""

import os
import subprocess

import numpy as np
import onnx
import pytest

import tenon
from support import kitti, segmenters, videos
from support.manual import ROOT, blocks, run_python
from support.oracle import assert_agree, run_onnxruntime
from support.pillars import assert_same_objects
from support.samples import DOG_BOX, SCAN, objects_in_scan, talk_frames

DOCS = ROOT / "docs"

pytestmark = pytest.mark.full


@pytest.fixture
def run_page(samples, monkeypatch):
    """The names after each of a page's blocks. Pages take `np`, `tenon` and `x` for granted."""
    monkeypatch.chdir(samples)

    def run(name, leave_out=(), **given):
        given |= {"np": np, "tenon": tenon, "x": np.load("x.npy")}
        return run_python(DOCS / name, given, leave_out)

    return run


def operators(model):
    return [node.op for node in model.graph.nodes]


def test_python(run_page, capsys):
    frame = talk_frames()[0, ..., ::-1]
    batch = np.random.default_rng(0).random((2, 3, 224, 224), np.float32)
    session, pipelines, instances, cancel, _, backend, pool = run_page(
        "python.md", frame=frame, batch=batch, paths=["dog.jpg"] * 3
    )
    for line in capsys.readouterr().out.splitlines()[:2]:
        assert f"  # {line}\n" in (DOCS / "python.md").read_text()
    assert pipelines["found"].labels == ["dog"]
    assert tenon.load_image("sure.jpg").shape == (128, 256, 3)
    assert pipelines["matte"][0, [0, -1]].tolist() == [1, 0]
    assert instances["both"].scores == pytest.approx([0.9, 0.4])
    wanted = run_onnxruntime("build/demo/resnet18.onnx", {"image": batch})
    assert_agree(cancel["outputs"], wanted, 1e-4)
    edited = onnx.load("edited.onnx")
    onnx.checker.check_model(edited)
    assert [edited.graph.node[i].op_type for i in (0, 1, -1)] == ["Cast", "Div", "Best"]
    wanted = run_onnxruntime("model.onnx", {"input": session["x"]})
    assert_agree(backend["outputs"][0], wanted["logits"], 1e-4)
    assert [result.boxes[0] for result in pool["results"]] == [pytest.approx(DOG_BOX)] * 3


def test_commands(run_page, samples):
    verified, _ = run_page("commands.md")
    assert verified["result"].verdict == "agree"
    assert "fuse-convolution" in (samples / "changes.html").read_text()


def test_surgery(run_page):
    run_page("surgery.md")
    stem = onnx.load("stem.onnx").graph
    assert [node.op_type for node in stem.node] == ["Cast", "Conv", "Conv", "Relu", "Cast"]
    assert stem.input[0].type.tensor_type.shape.dim[0].dim_value == 8


def test_rules(run_page, samples):
    (samples / "my.rules").write_text(blocks(DOCS / "surgery/rules.md")[0].text)
    by_text, by_callback = run_page("surgery/rules.md")
    assert "gelu: 1 match" in by_text["edited"].report.notes
    assert {"Gelu", "Mish", "FusedConv"} <= set(operators(by_text["edited"]))
    assert "Neg" not in operators(by_text["edited"])
    assert operators(by_callback["edited"])[-2:] == ["Flatten", "MatMul"]


def test_point_clouds(run_page, samples):
    running, files, geometry, cells = run_page(
        "point-clouds.md", ["examples.", "tenon.torch"], xyz=SCAN[:, :3], cell=np.float32(0.06)
    )
    assert_same_objects(running["found"], objects_in_scan())
    np.testing.assert_array_equal(files["points"][:, :3], SCAN[:, :3])
    assert len(files["truth"]) == len(kitti.LABELS.splitlines())
    assert max(tenon.load_image(samples / "truth.png").shape) == 1600
    assert geometry["cells"][7] in geometry["around_7"]
    _, rows = np.unique(cells["index"][:, ::-1], axis=0, return_inverse=True)
    np.testing.assert_array_equal(geometry["cells"], rows.ravel())


def test_pillars(run_page):
    (made,) = run_page("point-clouds/detect3d.md", points=SCAN)
    inside = (SCAN[:, 0] >= 0) & (SCAN[:, 2] >= -3) & (SCAN[:, 2] < 1)
    assert made["pillars"].counts.sum() == inside.sum()


def test_the_segmenters_random_numbers(run_page):
    (made,) = run_page("point-clouds/segment3d.md")
    numbers = np.arange(100, dtype=np.uint64) << np.uint64(30)
    np.testing.assert_array_equal(made["scramble"](numbers), segmenters.scramble(numbers))


def test_c(samples, build_dir):
    excerpt, program = blocks(DOCS / "c-api.md")
    example = (ROOT / "examples/detect.c").read_text()
    for line in excerpt.text.splitlines():
        call, _, arguments = line.partition(";")[0].partition("(")
        assert f"{call}(" in example
        assert arguments.rpartition(", ")[2] in example

    (samples / "job.c").write_text(program.text)
    command = [os.environ.get("CC", "cc"), "job.c", "-Wall", "-Wextra", "-Werror", "-o", "job"]
    command += [f"-I{ROOT}/include", f"-L{build_dir}/lib", f"-Wl,-rpath,{build_dir}/lib"]
    subprocess.run([*command, "-ltenon-media", "-ltenon"], cwd=samples, check=True)
    printed = subprocess.check_output(["./job"], cwd=samples, text=True)
    assert printed.splitlines() == [f"talk.mp4, frame {frame}" for frame in range(4)]
    assert len(videos.probe(samples / "blurred.mp4")["video"]["times"]) == 4
