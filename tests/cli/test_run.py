"""`tenon run`: its output, its files and its exit status."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from support.pipelines import constant_model

RECIPE = ["--head", "rows", "--columns", "x1,y1,x2,y2,score,class", "--labels", "labels.txt"]


@pytest.fixture
def run(tmp_path, tenon_cli):
    rows = np.float32([[33.3, 40, 80, 90.04, 0.86, 1], [0, 0, 20, 100, 0.5, 0]])
    constant_model(tmp_path, {"y": rows}, (1, 3, 100, 100))
    (tmp_path / "labels.txt").write_text("traffic light\ndog\n")
    (tmp_path / "in").mkdir()
    for name in ["a.png", "in/2.jpg", "in/10.PNG"]:
        Image.new("RGB", (400, 300), "gray").save(tmp_path / name)
    return lambda *words: tenon_cli("run", "model.onnx", *RECIPE, *words, cwd=tmp_path)


def sources(done):
    return [json.loads(line)["source"] for line in done.stdout.splitlines()]


def test_text_goes_to_standard_output_and_the_time_to_standard_error(run):
    done = run("a.png")
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "a.png (400x300)",
        "  0.860  dog            [133, 120, 320, 270]",
        "  0.500  traffic light  [0, 0, 80, 300]",
    ]
    assert " ms on " in done.stderr
    assert run("a.png", "--score", "0.9").stdout == "a.png (400x300): nothing found\n"


def test_json(run):
    assert run("a.png", "--json", "--max", "1").stdout == (
        '{"source": "a.png", "width": 400, "height": 300, "instances": '
        '[{"box": [133.2, 120.0, 320.0, 270.1], "score": 0.86, "class": 1, "label": "dog"}]}\n'
    )


def test_a_link_to_outside_data_needs_its_flag(run, tmp_path, tmp_path_factory):
    path, outside = tmp_path / "model.onnx", tmp_path_factory.mktemp("outside") / "w.bin"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w.bin", size_threshold=0)
    (tmp_path / "w.bin").rename(outside)
    (tmp_path / "w.bin").symlink_to(outside)
    refused = run("a.png")
    assert refused.returncode == 1
    assert "leaves the model's folder" in refused.stderr
    assert "0.860  dog" in run("a.png", "--allow-outside-links").stdout


def test_any_file_name_stays_text(run, tmp_path):
    name = os.fsdecode(b'q"\\\n\x1b[2J\xff\xc3\xa9')
    shutil.copy(tmp_path / "a.png", tmp_path / name)
    assert sources(run(name, "--json", "-o", "out/")) == ['q"\\\n\x1b[2J\ufffd\u00e9']
    assert (tmp_path / "out" / f"{name}.png").exists()
    assert "\x1b" not in run(name).stdout


def test_the_picture_has_the_boxes_and_is_otherwise_the_photo(run, tmp_path):
    assert run("a.png", "--max", "1", "-o", "out.png").returncode == 0
    picture = np.asarray(Image.open(tmp_path / "out.png"))
    changed = (picture != 128).any(2)
    assert changed[120:270, [133, 319]].all()
    assert changed[[120, 269], 133:320].all()
    tag = picture[108:120, 133:170].reshape(-1, 3)
    assert len(np.unique(tag, axis=0)) > 10, "the label has no lettering"
    changed[100:270, 133:320] &= np.pad(np.ones((140, 177), bool), [(25, 5), (5, 5)])
    assert not changed.any()


def test_a_bad_file_is_reported_and_the_rest_are_done(run, tmp_path):
    (tmp_path / "in/3.jpg").write_bytes((tmp_path / "in/2.jpg").read_bytes()[:700])
    (tmp_path / "in/notes.txt").write_text("not an image")
    (tmp_path / "in/._2.jpg").write_text("what macOS leaves")
    (tmp_path / "empty").mkdir()
    done = run("missing.jpg", "in", "empty", "a.png", "--json", "-o", "out/new")
    assert done.returncode == 1
    assert sources(done) == ["in/2.jpg", "in/10.PNG", "a.png"]
    for words in ["missing.jpg: cannot open", "in/3.jpg: the JPEG is cut", "empty: there are no"]:
        assert words in done.stderr
    assert done.stderr.endswith("3 of 6 inputs failed\n")
    written = {path.name: Image.open(path).format for path in (tmp_path / "out/new").iterdir()}
    assert written == {"2.jpg": "JPEG", "10.PNG": "PNG", "a.png": "PNG"}


def test_a_recipe_that_does_not_suit_is_reported_once(run, tmp_path):
    (tmp_path / "labels.txt").write_text("one\n")
    done = run("in", "a.png")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "the labels name only 1" in done.stderr


def test_a_picture_that_cannot_be_written_fails(run):
    done = run("a.png", "-o", "nowhere/out.jpg")
    assert done.returncode == 1
    assert "nowhere/out.jpg: cannot create it" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "a.png -o ./a.png",
        "a.png -o .",
        "in -o in",
        "in -o new/../in",
        "a.png -o photo_link.png",
        "a.png -o model_link.png",
        "a.png -o labels_link.png",
    ],
)
def test_an_output_never_replaces_an_input(run, tmp_path, words):
    for link, target in [("photo", "a.png"), ("model", "model.onnx"), ("labels", "labels.txt")]:
        (tmp_path / f"{link}_link.png").symlink_to(target)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    done = run(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert "would replace the input" in done.stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs MODEL INPUT"),
        ("a.png -o out.bmp", "-o names a .jpg or .png"),
        ("in -o out.jpg", "-o names a folder"),
        ("a.png in/a.png -o out", "would both be out/a.png"),
        ("a.png --score 50", "--score: '50' is outside the range from 0 to 1"),
        ("a.png --preset yolo", "--preset: 'yolo' is not one of imagenet|"),
        ("a.png --activation none", "--activation does not apply"),
        ("a.png --backend abacus", "abacus"),
    ],
)
def test_wrong_usage(run, words, message):
    done = run(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.usefixtures("run")
def test_without_a_recipe_it_says_what_is_needed(tenon_cli, tmp_path):
    done = tenon_cli("run", "model.onnx", "a.png", cwd=tmp_path)
    assert done.returncode == 2
    assert "there is no recipe" in done.stderr
    assert "try --head rows with --columns" in done.stderr
