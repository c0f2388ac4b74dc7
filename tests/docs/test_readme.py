"""Runs the README's blocks as they are written there, and checks what each leaves."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from PIL import Image

from support import videos
from support.manual import README, ROOT, blocks, command_lines, run_python
from support.oracle import assert_agree, run_onnxruntime
from support.samples import DOG_BOX, DOG_SCORE, objects_in_scan, talk_frames

LINES = command_lines(README)
COMMANDS = [line for line in LINES if not line.startswith("make ")]
SCORE = pytest.approx(DOG_SCORE, abs=0.01)  # JPEG moves the colour by a level or two.


def check_pack(folder, _):
    stored = {p.key: p.value for p in onnx.load(folder / "detector.onnx").metadata_props}
    assert (stored["tenon.head"], stored["tenon.color"]) == ("yolox", "bgr")
    assert "1,dog" in stored["tenon.labels"]


def check_photo(folder, output):
    ((score, box),) = re.findall(r"([\d.]+) +dog +(\[.*\])", output)
    assert (float(score), json.loads(box)) == (SCORE, DOG_BOX)
    before, after = (np.int16(Image.open(folder / name)) for name in ("dog.jpg", "found.jpg"))
    drawn = np.abs(after - before).max(2) > 30
    left, top, right, bottom = DOG_BOX
    assert drawn[top:bottom, right - 2 : right + 2].any(1).all()
    assert not drawn[bottom + 8 :].any()
    assert not drawn[:, : left - 8].any()


def check_video(folder, _):
    given = talk_frames()
    frames = videos.decode(folder / "blurred.mp4", given.shape[2], given.shape[1])
    assert frames.shape == given.shape
    stripes = frames.mean(3).std(1)
    assert stripes[:, :96].min() > 1.5 * stripes[:, -96:].max()


def check_scan(_, output):
    found, wanted = json.loads(output)["instances"], objects_in_scan()
    assert len(found) == len(wanted) > 0
    for instance, (score, label, box) in zip(found, wanted, strict=True):
        assert instance["label"] == ["Pedestrian", "Cyclist", "Car"][label]
        assert [instance["score"], *instance["box3d"][:6]] == pytest.approx(
            [score, *box[:6]], abs=1e-3
        )


def check_simplify(folder, _):
    before, after = (onnx.load(folder / name) for name in ("model.onnx", "simple.onnx"))
    assert "BatchNormalization" not in {node.op_type for node in after.graph.node}
    feeds = {"input": np.load(folder / "x.npy")}
    assert_agree(run_onnxruntime(after, feeds), run_onnxruntime(before, feeds), 1e-4)


def check_nms(folder, _):
    feeds = {"images": np.full((1, 3, 64, 64), 160, np.float32)}
    found = run_onnxruntime(folder / "with_nms.onnx", feeds)
    assert (found["num_dets"][0, 0], found["det_classes"][0, 0]) == (1, 1)
    assert found["det_scores"][0, 0] == pytest.approx(160 / 200)
    assert found["det_boxes"][0, 0] * 4 == pytest.approx(DOG_BOX)


def check_view(folder, output):
    before, after = (onnx.load(folder / f"{name}.onnx") for name in ("detector", "with_nms"))
    assert re.search(rf"\nNodes +{len(before.graph.node)} +{len(after.graph.node)}\n", output)
    assert "NonMaxSuppression" in (folder / "changes.html").read_text()


def check_bench(_, output):
    for backend in ("cpu", "reference", "openvino", "onnxruntime"):
        assert re.search(rf"^{backend} .*\d\.\d", output, re.MULTILINE), output


# By how the command begins.
CHECKS = {
    "pack": check_pack,
    "run detector.onnx": check_photo,
    "run modnet.onnx": check_video,
    "run pointpillars.onnx": check_scan,
    "simplify": check_simplify,
    "nms": check_nms,
    "view": check_view,
    "bench": check_bench,
}


@pytest.fixture(scope="module")
def done(samples):
    """Runs all the commands in order, since some read what others write."""
    options = {"cwd": samples, "capture_output": True, "text": True, "timeout": 300}
    return {line: subprocess.run(["bash", "-c", line], **options) for line in COMMANDS}


def test_every_block_is_run():
    assert [block.language for block in blocks(README)] == ["sh", "sh", "python"]
    assert len(COMMANDS) == len(CHECKS)
    # tests/examples/test_demo.py runs the first, and the second is what runs this test.
    assert [line for line in LINES if line not in COMMANDS] == ["make demo", "make test"]
    assert re.search(r"^make test\b(?!-)", (ROOT / ".ci/run").read_text(), re.MULTILINE)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command(line, done, samples):
    checks = [c for start, c in CHECKS.items() if line.startswith(f"build/bin/tenon {start} ")]
    assert len(checks) == 1, "give this command a check of its own"
    assert done[line].returncode == 0, done[line].stderr
    assert "warning" not in done[line].stderr
    checks[0](samples, done[line].stdout)


@pytest.mark.usefixtures("done")
def test_the_python_block(samples, monkeypatch, capsys):
    monkeypatch.chdir(samples)
    (made,) = run_python(README)
    assert made["found"].boxes == pytest.approx(np.array([DOG_BOX]))
    assert made["found"].scores[0] == SCORE
    assert capsys.readouterr().out.endswith("['dog']\n")
    assert_agree(made["outputs"], run_onnxruntime("model.onnx", {"input": np.load("x.npy")}), 1e-4)


@pytest.mark.usefixtures("done")
def test_the_c_example(samples, build_dir):
    command = [build_dir / "examples/detect", "detector.onnx", "dog.jpg"]
    score, *box, label = subprocess.check_output(command, cwd=samples, text=True).split()
    assert (float(score), list(map(float, box)), label) == (SCORE, DOG_BOX, "dog")
