"""Sessions, pipelines, models and results on their way to another process."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import tenon
from support import pillars, segmenters
from support.oracle import make_model
from support.packing import giving, noise, yolov8_table
from tenon._library import lib

X = np.arange(1024, dtype=np.float32)
IMAGE, SCAN = noise(32, 32), pillars.scan(400)


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def adding(amount):
    nodes = [make_node("Add", ["x", "w"], ["y"])]
    return make_model(nodes, {"x": X}, ["y"], {"w": np.full_like(X, amount)})


def save(amount, path, external=False):
    tenon.Model(adding(amount).SerializeToString()).save(path, external_data=external)
    return path


def added(session):
    return set((session.run({"x": X})["y"] - X).tolist())


def test_a_process_without_the_files_gives_the_same_results(tmp_path, tenon_cli, monkeypatch):
    home, network = tmp_path / "home", pillars.Network()
    home.mkdir()
    monkeypatch.chdir(home)
    giving({"out": np.tile(yolov8_table(), 8)}).save("yolo.onnx", external_data=True)
    assert (home / "yolo.onnx.data").stat().st_size > 1000
    onnx.save(network.encoder(), "encoder.onnx")
    onnx.save(network.backbone(), "backbone.onnx")
    (home / "names.txt").write_text('bœuf\n"two, words"\n', encoding="utf-8")
    tenon.save_image(tmp_path / "a.png", IMAGE)
    flags = "--preset", "yolov8", "--labels", "names.txt", "--score", 0.5, "--json"
    line = tenon_cli("run", "yolo.onnx", tmp_path / "a.png", *flags).stdout.strip()
    made = [
        tenon.Session(save(3, "add.onnx", external=True), "reference", threads=1),
        tenon.Pipeline("yolo.onnx", preset="yolov8", labels="names.txt", score=0.5),
        tenon.Pipeline("backbone.onnx", encoder="encoder.onnx", **pillars.RECIPE),
    ]
    (home / "names.txt").write_text("other\nnames\n")
    monkeypatch.chdir(tmp_path)
    sent = pickle.dumps(list(zip(made, [{"x": X}, IMAGE, SCAN], strict=True)))
    shutil.rmtree(home)
    code = """
import pickle, sys
(session, feeds), *pipelines = pickle.loads(pickle.dumps(pickle.load(sys.stdin.buffer)))
results = [pipeline(source) for pipeline, source in pipelines]
pickle.dump([session.backend, session.threads, session.run(feeds), *results], sys.stdout.buffer)
"""
    answer = subprocess.check_output([sys.executable, "-c", code], input=sent)
    backend, threads, outputs, found, found3d = pickle.loads(answer)
    assert (backend, threads, outputs["y"].tolist()) == ("reference", 1, (X + 3).tolist())
    assert (len(found), found.to_json(source=tmp_path / "a.png")) == (1, line)
    pillars.assert_same_objects(found3d, network.detect(SCAN))


def rewrite(path):
    """In place, at the same size, and with 7 for each weight of 3."""
    with path.open("r+b") as file:
        data = file.read().replace(np.float32(3).tobytes(), np.float32(7).tobytes())
        file.seek(0)
        file.write(data)


def rewrite_keeping_the_time(path):
    before = path.stat()
    rewrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def let_the_files_clock_tick():
    time.sleep(0.03)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("change", [rewrite, rewrite_keeping_the_time, os.unlink, None])
def test_a_file_that_has_changed_is_refused(change, external, tmp_path):
    path = save(3, tmp_path / "m.onnx", external)
    session = tenon.Session(path)
    let_the_files_clock_tick()
    if change:
        change(tmp_path / "m.onnx.data" if external else path)
    else:
        save(7, path, external)
    with pytest.raises(tenon.Error, match=r"m\.onnx(\.data)? has changed|m\.onnx\.data.*cannot"):
        pickle.dumps(session)


@pytest.mark.parametrize("external", [False, True])
def test_a_model_outlasts_its_file_unless_that_is_rewritten(external, tmp_path):
    path = save(3, tmp_path / "m.onnx", external)
    session = tenon.Session(tenon.Model(path))
    save(3, path, external)
    model = tenon.Model(path).simplify()
    later = tenon.Session(model)
    let_the_files_clock_tick()
    rewrite(tmp_path / "m.onnx.data" if external else path)
    assert added(again(session)) == {3}
    for stale in model, later:
        with pytest.raises(tenon.Error, match="has been rewritten"):
            pickle.dumps(stale)


def test_a_models_data_file_is_watched_by_itself(tmp_path):
    path, data = save(3, tmp_path / "m.onnx", True), tmp_path / "m.onnx.data"
    replaced = tenon.Model(path)
    let_the_files_clock_tick()
    shutil.copy(data, tmp_path / "copy").replace(data)
    rewritten = tenon.Model(path), tenon.Model(path.read_bytes(), data_folder=tmp_path)
    let_the_files_clock_tick()
    rewrite(data)
    assert added(tenon.Session(again(replaced))) == {3}
    path.unlink()
    for stale in rewritten:
        with pytest.raises(tenon.Error, match=r"m\.onnx\.data has been rewritten"):
            pickle.dumps(stale)


def test_later_changes_to_the_source_do_not_travel():
    data = bytearray(adding(3).SerializeToString())
    model = tenon.Model(data)
    sessions = tenon.Session(model), tenon.Session(data)
    model.graph.value("w").constant = X
    data.clear()
    assert [added(again(session)) for session in sessions] == [{3}, {3}]


def test_nodes_that_are_out_of_order_travel():
    model = tenon.Model(adding(3).SerializeToString())
    weights = model.graph.value("w")
    weights.replace_with(model.graph.add_node("Neg", [weights]).output)
    assert added(again(tenon.Session(model))) == added(tenon.Session(again(model))) == {-3}


def test_copies_need_no_file_and_attributes_travel(tmp_path):
    session = tenon.Session(save(3, tmp_path / "m.onnx"))
    session.notes = ["mine"]
    assert again(session).notes == ["mine"]
    (tmp_path / "m.onnx").unlink()
    shallow, deep = copy.copy(session), copy.deepcopy(session)
    assert added(shallow) == added(deep) == {3}
    assert shallow.notes is session.notes is not deep.notes


@pytest.mark.parametrize(
    ("variable", "share"),
    [("1", 1), (" 1,4", 1), ("9999", None), ("0", None), ("", None), ("-1", None), ("all", None)],
)
def test_only_a_worker_takes_its_share_from_the_environment(variable, share, monkeypatch):
    model, cpus = adding(3).SerializeToString(), lib.tenon_cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert tenon.Session(model).threads == cpus
    assert again(tenon.Session(model)).threads == (share or cpus)
    assert again(tenon.Session(model, threads=3)).threads == 3
    monkeypatch.setenv("RAY_RAYLET_PID", "1")
    assert tenon.Session(model).threads == (share or cpus)


def test_an_open_thread_count_is_chosen_anew():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        pinned = tenon.Session(adding(3).SerializeToString())
    finally:
        os.sched_setaffinity(0, allowed)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)
        assert (pinned.threads, again(pinned).threads) == (1, lib.tenon_cpu_count())


def test_instances_keep_their_declarations():
    found = tenon.Instances(6, 4, scores=np.float32([0.5, 0.25]))
    found.declare("masks", bool, (None, None))
    found.declare("ids", np.uint16, (None,))
    found.ids = np.uint16([[1], [2]])
    back = again(found[1])
    assert (back.width, back.height, list(back.fields)) == (6, 4, ["scores", "ids"])
    assert (back.scores.tolist(), back.ids.tolist()) == ([0.25], [[2]])
    back.masks, back.ids = np.ones((1, 2, 3), bool), np.uint16([[1, 2, 3]])
    assert np.shares_memory(copy.copy(found).scores, found.scores)
    assert not np.shares_memory(copy.deepcopy(found).scores, found.scores)
    assert again(tenon.Instances(0, 0)).fields == {}


def result_of(task):
    maps = np.random.default_rng(0).random((1, 3, 32, 32))
    if task == "detect3d":
        model = pillars.Network().whole().SerializeToString()
        return tenon.Pipeline(model, **pillars.RECIPE, max_pillars=20)(SCAN)
    if task == "segment3d":
        model = segmenters.randlanet().SerializeToString()
        return tenon.Pipeline(model, preset="randlanet", patch_points=256)(SCAN)
    output, recipe = {
        "classify": ([[1, 3, 2]], {"labels": {0: "a", 2: '"c"'}}),
        "detect": (yolov8_table(), {"preset": "yolov8", "labels": ["a", "b"]}),
        "matte": (maps[:, :1], {}),
        "segment": (maps, {"labels": ["a", "b", "c"]}),
    }[task]
    return tenon.Pipeline(giving({"out": output}), task=task, **recipe)(IMAGE)


@pytest.mark.parametrize(
    "task", ["classify", "detect", "matte", "segment", "detect3d", "segment3d"]
)
def test_a_result_of_each_task_travels_whole(task):
    result, source = result_of(task), SCAN if task.endswith("3d") else IMAGE
    if task != "matte":
        result.declare("rank", np.int32)
        result.rank = np.arange(len(result), dtype=np.int32)
        result = result[::-1]
    back = again(result)
    assert (type(back), back.task, back.to_json()) == (tenon.Result, task, result.to_json())
    assert (back.warning, bool(back.warning)) == (result.warning, task == "detect3d")
    np.testing.assert_array_equal(back.draw(source), result.draw(source))


@pytest.mark.parametrize(
    ("task", "damage", "words"),
    [
        ("matte", {"map": None}, r"'map' must be float32 \[32,32\]"),
        ("segment", {"size": (32, 33)}, r"'map' must be int32 \[33,32\]"),
        ("segment3d", {"point_count": 5}, r"'map' must be int32 \[5\]"),
        ("detect", {"map": X}, "has no map"),
        ("detect", {"size": (0, 0)}, "size of its image"),
        ("classify", {"task": "detect"}, "'boxes' is not declared"),
        ("detect3d", {"dropped_pillars": -1}, "negative"),
        (
            "classify",
            {"declared": {"classes": ("int8", ())}, "fields": {"classes": np.int8([1])}},
            r"'classes' must be int64 \[1\]",
        ),
    ],
)
def test_parts_that_do_not_suit_the_task_are_refused(task, damage, words):
    state = result_of(task).__getstate__() | damage
    with pytest.raises(tenon.Error, match=words):
        tenon.Result.__new__(tenon.Result).__setstate__(state)
