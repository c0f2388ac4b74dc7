"""`tenon run` on scans, and the files that it writes."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from plyfile import PlyData

import tenon
from support.kitti import calibration_text, matrices_of, moved, numbers_of
from support.pillars import RECIPE, Network, pillars_of, scan
from support.pipelines import constant_model
from support.segmenters import randlanet

NETWORK = Network()
POINTS = scan(400)
POINTS[[3, 77], [0, 2]] = np.nan, np.inf
SEGMENTER = {"preset": "randlanet", "cell": 0.4, "patch_points": 512, "ratios": (4, 2)}

# SemanticKITTI's ids for car, bicycle, motorcycle and so on.
RAW_IDS = [10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 70, 71, 72, 80, 81]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def flags_of(recipe):
    spelled = {key: ",".join(map(str, np.ravel(value))) for key, value in recipe.items()}
    return [f"--{key.replace('_', '-')}={value}" for key, value in spelled.items()]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The current folder, with both models, a scan and a calibration."""
    monkeypatch.chdir(tmp_path)
    onnx.save(NETWORK.whole(), "boxes.onnx")
    onnx.save(randlanet(), "classes.onnx")
    POINTS.tofile("a.bin")
    (tmp_path / "calib.txt").write_text(calibration_text())
    (tmp_path / "names.txt").write_text("Pedestrian\nCyclist\nsmall car\n")
    return tmp_path


@pytest.fixture
def run(tenon_cli, here):
    recipes = {"boxes": RECIPE | {"labels": "names.txt"}, "classes": SEGMENTER}

    def run(model, *arguments, status=0, **options):
        done = tenon_cli("run", f"{model}.onnx", *flags_of(recipes[model]), *arguments, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


def wanted_boxes(points=POINTS):
    finite = points[np.isfinite(points).all(1)]
    return [np.array(part) for part in zip(*NETWORK.detect(finite), strict=True)]


def check_lines(text, calibration, points=POINTS):
    scores, classes, boxes = wanted_boxes(points)
    names = np.array(["Pedestrian", "Cyclist", "small_car"])
    assert [line.split()[0] for line in text.splitlines()] == names[classes].tolist()
    floors = boxes[:, :3] - boxes[:, 5:6] * (0, 0, 0.5)
    assert_allclose(
        numbers_of(text)[:, 10:13], moved(matrices_of(calibration)[0], floors), atol=0.006
    )
    assert_allclose(numbers_of(text)[:, 14], scores, atol=2e-4)


def test_boxes_as_json_and_as_text(run):
    line = json.loads(run("boxes", "a.bin", "--json").stdout)
    scores, classes, boxes = wanted_boxes()
    assert list(line) == ["source", "points", "instances"]
    assert (line["source"], line["points"]) == ("a.bin", 400)
    assert list(line["instances"][0]) == ["box3d", "score", "class", "label"]
    assert [each["class"] for each in line["instances"]] == classes.tolist()
    assert_allclose([each["score"] for each in line["instances"]], scores, atol=2e-4)
    given = np.array([each["box3d"] for each in line["instances"]])
    assert_allclose(np.c_[given[:, :6], np.cos(given[:, 6]), np.sin(given[:, 6])], boxes, atol=1e-3)
    title, first, *rest = run("boxes", "a.bin").stdout.splitlines()
    assert (title, 1 + len(rest)) == ("a.bin (400 points)", len(scores))
    assert "at [{:.2f}, {:.2f}, {:.2f}], {:.2f} x {:.2f} x {:.2f}, yaw".format(*boxes[0]) in first


def test_dropped_pillars_are_reported(run):
    done = run("boxes", "a.bin", "--json", "--max-pillars", 10)
    dropped = json.loads(done.stdout)["dropped_pillars"]
    assert dropped > 100
    assert done.stderr.startswith("tenon: warning: a.bin: ")


def test_label_lines_go_to_a_file_or_are_printed(run, here):
    run("boxes", "a.bin", "--calib", "calib.txt", "-o", "a.txt")
    lines = (here / "a.txt").read_text()
    check_lines(lines, calibration_text())
    assert numbers_of(lines)[:, 5:7].max(0).tolist() == [1241, 374]
    assert run("boxes", "a.bin", "--calib", "calib.txt").stdout == lines
    assert run("boxes", "a.bin", "a.bin", "--calib", "calib.txt").stdout == f"# a.bin\n{lines}" * 2
    small = run("boxes", "a.bin", "--calib", "calib.txt", "--camera-size", "800x300").stdout
    assert numbers_of(small)[:, 5:7].max(0).tolist() == [799, 299]


def test_a_folder_of_scans_with_a_folder_of_calibrations(run, here):
    for folder in "scans", "calib":
        (here / folder).mkdir()
    POINTS[:, :3].tofile("scans/.hidden.bin")
    Image.new("RGB", (4, 4)).save("scans/1.png")
    tenon.write_points("scans/1.ply", POINTS[:, :3])  # It has no intensity.
    POINTS.tofile("scans/2.bin")
    np.c_[scan(300, 1), np.ones(300, "f4")].tofile("scans/3.pcd.bin")
    (here / "scans/4.bin").write_bytes(POINTS.tobytes()[:-3])
    POINTS.tofile("scans/5.bin")  # It has no calibration.
    POINTS[:0].tofile("scans/10.bin")
    for number in 1, 2, 3, 4, 10:
        (here / f"calib/{number}.txt").write_text(calibration_text(number))
    done = run("boxes", "scans", "--calib", "calib", "-o", "found", "--json", status=1)
    sources = [json.loads(line)["source"] for line in done.stdout.splitlines()]
    assert sources == ["scans/2.bin", "scans/3.pcd.bin", "scans/10.bin"]
    for words in "intensity", "truncated", "calib/5.txt: cannot open", "3 scans", "3 of 6 inputs":
        assert words in done.stderr
    assert names_in("found") == ["10.txt", "2.txt", "3.txt"]
    check_lines((here / "found/2.txt").read_text(), calibration_text(2))
    check_lines((here / "found/3.txt").read_text(), calibration_text(3), scan(300, 1))
    assert (here / "found/10.txt").read_text() == ""
    before = (here / "calib/2.txt").read_text()
    refusal = run("boxes", "scans", "--calib", "calib", "-o", "calib", status=2)
    assert "would replace the input calib/" in refusal.stderr
    assert (here / "calib/2.txt").read_text() == before


def test_pictures(run):
    for model, recipe in ("boxes", RECIPE | {"labels": "names.txt"}), ("classes", SEGMENTER):
        run(model, "a.bin", "-o", "a.png")
        found = tenon.Pipeline(f"{model}.onnx", **recipe)(POINTS)
        picture = np.asarray(Image.open("a.png"))
        assert max(picture.shape) == 1600
        assert np.array_equal(picture, found.draw("a.bin"))


def test_named_columns_on_standard_input(run):
    data = POINTS[:, ::-1].tobytes()
    done = run("boxes", "-", "--point-fields", "intensity,z,y,x", "--json", input=data, text=False)
    scores = [each["score"] for each in json.loads(done.stdout)["instances"]]
    assert_allclose(scores, wanted_boxes()[0], atol=2e-4)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("info", "time"),
        ("bench --runs 1 packed.onnx", "[{pillars},8,9]"),
        ("verify packed.onnx", "the same {boxes} boxes"),
        ("simplify packed.onnx -o simple.onnx --input", "[{pillars},8,9]"),
    ],
)
def test_each_command_that_takes_a_scan_takes_its_columns(tenon_cli, here, command, words):
    tenon.Model("boxes.onnx").pack(**RECIPE).save("packed.onnx")
    np.column_stack([POINTS[:, ::-1], POINTS[:, :2]]).tofile("six.bin")
    done = tenon_cli(*command.split(), "six.bin", "--point-fields", "intensity,z,y,x,time,ring")
    assert done.returncode == 0, done.stderr
    counts = {"pillars": len(pillars_of(POINTS)[0]), "boxes": len(NETWORK.detect(POINTS))}
    assert words.format(**counts) in done.stdout


def test_an_edit_needs_a_recipe_to_take_a_scan(tenon_cli, here):
    done = tenon_cli("simplify", "boxes.onnx", "-o", "simple.onnx", "--input", "a.bin")
    assert (done.returncode, "run `tenon pack` first" in done.stderr) == (2, True)


def test_a_model_that_is_named_bin_is_not_a_scan(tenon_cli, here):
    onnx.save(NETWORK.encoder(4), "model.bin")
    assert "inputs" in json.loads(tenon_cli("info", "model.bin", "--json").stdout)
    done = tenon_cli("verify", "model.bin", "model.bin")
    assert done.returncode == 0, done.stderr
    for count in 0, 1, 2, 50:
        POINTS[:count].tofile("few.bin")
        assert json.loads(tenon_cli("info", "few.bin", "--json").stdout)["points"] == count


def test_the_classes_of_points_stay_aligned_with_the_file(run):
    found = tenon.Pipeline("classes.onnx", **SEGMENTER)(POINTS)
    labels = found.point_labels
    assert np.flatnonzero(labels < 0).tolist() == [3, 77]
    assert len(set(labels)) > 5
    line = json.loads(run("classes", "a.bin", "-o", "a.label", "--json").stdout)
    assert_array_equal(np.fromfile("a.label", "<u4"), np.array([*RAW_IDS, 0])[labels])
    assert line["points"] == 400
    for each, name in zip(line["classes"], found.labels, strict=True):
        assert each == {
            "class": each["class"],
            "label": name,
            "count": sum(labels == each["class"]),
        }
    assert (
        f"{100 * found.counts[0] / 400:.1f}%  {found.labels[0]}\n"
        in run("classes", "a.bin", "-o", "a.ply").stdout
    )
    file = PlyData.read("a.ply")
    rows = file["vertex"].data
    assert_array_equal(np.c_[rows["x"], rows["y"], rows["z"], rows["intensity"]], POINTS)
    assert_array_equal(rows["label"], labels)
    assert file.comments[8] == "label 8 road"
    # Each class has a colour of its own, which the picture has too.
    colours = np.c_[rows["red"], rows["green"], rows["blue"]]
    pairs = np.unique(np.c_[labels, colours], axis=0)
    assert len(pairs) == len(set(labels)) == len(np.unique(colours, axis=0))
    picture = tenon.draw_points(POINTS, found, area=(-1, -5, 20, 5), pixels=1050)
    places = ((20, 5) - POINTS[labels >= 0, :2]) * 50
    shown = picture[tuple(places.astype(int).T)]
    assert (shown == colours[labels >= 0]).all(1).mean() > 0.95  # A higher point may cover one.


def test_other_classes_count_from_1_and_a_clouds_own_fields_are_kept(here):
    names = ["car", *(f"thing {index}" for index in range(18))]
    found = tenon.Pipeline("classes.onnx", **SEGMENTER, labels=names)(POINTS)
    tenon.write_points("a.label", POINTS, found)
    assert_array_equal(np.fromfile("a.label", "<u4"), found.point_labels + 1)
    tenon.write_points("a.ply", POINTS, found, fields=["x", "y", "z", "label"])
    rows = PlyData.read("a.ply")["vertex"].data
    assert_array_equal(rows["label_1"], POINTS[:, 3])
    assert_array_equal(rows["label"], found.point_labels)
    tenon.write_points("a.ply", [[1, 2, 3, 0.4, 254.6, 300]])
    assert PlyData.read("a.ply")["vertex"].data.tolist() == [(1, 2, 3, 0, 255, 255)]
    with pytest.raises(tenon.Error, match="a cloud of 400 points, not 399"):
        tenon.write_points("a.ply", POINTS[1:], found)
    with pytest.raises(tenon.Error, match="a result of the task segment3d"):
        tenon.write_points("a.label", POINTS)
    with pytest.raises(tenon.Error, match="only a result of the task detect3d"):
        tenon.write_kitti_labels("a.txt", found, "calib.txt")


def test_results_in_a_folder_have_names_of_their_own(run):
    tenon.write_points("a.ply", POINTS)
    run("classes", "a.bin", "a.ply", "-o", "out")
    run("classes", "a.bin", "-o", "out", "--format", "label")
    assert names_in("out") == ["a.bin.ply", "a.label", "a.ply"]
    assert "would replace the input a.ply" in run("classes", "a.ply", "-o", ".", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("boxes -o a.txt", "need --calib"),
        ("boxes -o out/ --format txt", "need --calib"),
        ("boxes -o a.ply", "KITTI's label lines in a .txt file"),
        ("boxes -o -", "-o names a .png"),
        ("boxes -o a.json", "--json prints JSON"),
        ("boxes -o calib.txt --calib calib.txt", "would replace the input calib.txt"),
        ("boxes a.bin -o a.txt --calib calib.txt", "-o names a folder"),
        ("boxes --camera-size 9x9", "--camera-size needs --calib"),
        ("boxes --calib calib.txt --camera-size 9", "WxH"),
        ("boxes --point-fields x,y,intensity", "--point-fields: .*no field 'z'"),
        ("boxes --coco a.json", "only to the task detect"),
        ("classes --calib calib.txt", "only to the task detect3d"),
        ("classes --format ply", "--format needs -o"),
        ("classes -o out/ --format txt", "this task writes a .ply"),
        ("classes -o a.ply --format label", "end a folder's name with '/'"),
    ],
)
def test_wrong_usage_writes_nothing(run, arguments, words):
    before = names_in(".")
    assert re.search(words, run(*arguments.split(), "a.bin", status=2).stderr)
    assert names_in(".") == before


def test_a_pipeline_for_images_leaves_scans_alone(tenon_cli, run, here):
    model = constant_model(here, {"scores": np.float32([[0.2, 0.8]])})
    (here / "photos").mkdir()
    assert "no .bin, .ply, .pcd or .npy files" in run("boxes", "photos", status=1).stderr
    Image.new("RGB", (8, 8)).save("photos/b.png")
    assert "an image, not a point cloud" in run("boxes", "photos/b.png", status=1).stderr
    tenon.write_points("photos/a.ply", POINTS)
    done = tenon_cli("run", model, "photos", "--task", "classify", "--json")
    assert (done.returncode, json.loads(done.stdout)["source"]) == (0, "photos/b.png")
    done = tenon_cli("run", model, "photos/a.ply", "--task", "classify")
    assert (done.returncode, "detect3d or segment3d" in done.stderr) == (1, True)
    assert (
        tenon_cli("run", model, "photos", "--task=classify", "--point-fields=x,y,z").returncode == 2
    )
