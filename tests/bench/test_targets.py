"""The checks and the arithmetic of the tables that have targets."""

import json
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import tenon
from bench import chart, corpus, footprint, fresh, process, report, scaling, startup
from bench.report import Figure, Table
from bench.targets import Target
from support.corpus_models import agree_as_float16, agree_as_float32
from support.oracle import make_model


def save(path, node=None, shape=(1, 4, 50)):
    node = node or make_node("Exp", ["x"], ["y"])
    onnx.save(make_model([node], {"x": list(shape)}, ["y"]), path)
    return path


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


def test_a_target_is_judged_before_rounding():
    assert [Target(2).holds(x) for x in (1.999, 2, np.nan)] == [False, True, False]
    assert [Target(3, under=True).holds(x) for x in (2.999, 3)] == [True, False]


def test_the_file_keeps_each_tables_latest_run(tmp_path, capsys):
    file = tmp_path / "new" / "results.json"
    for key, value in [("a", 1), ("b", 1.999), ("a", 3)]:
        table = Table("", ["row"], ["gain"], ["gain"])
        table.add("row", {"gain": Figure(value, Target(2))})
        table.finish(key, file)
    capsys.readouterr()
    report.print_summary(json.loads(file.read_text()))
    a, b, miss = capsys.readouterr().out.splitlines()
    assert (a[0], a.partition(": ")[2]) == ("a", "1 of 1 targets hold")
    assert (b[0], b.partition(": ")[2]) == ("b", "0 of 1 targets hold")
    assert miss.strip() == "row, gain: 1.999, not >=2.0"


def test_the_corpus_is_summed_up_by_its_geometric_mean(capsys):
    corpus.add_summary(Table("", [], ["vs faster"], ["vs faster"]), [0.5, 2.42])
    assert printed(capsys).endswith("geometric mean 1.10x >=1.2 MISSED minimum 0.50x")


def test_a_corpus_model_is_held_to_its_own_tolerance():
    results = {"tenon": {"y": np.ones(9)}, "peer": {"y": np.full(9, 1.005)}}
    assert not corpus.differ(agree_as_float16, results)
    assert "against peer, output 'y' is off" in corpus.differ(agree_as_float32, results)[0]


def test_a_dynamic_model_gets_the_shapes_of_its_inputs(tmp_path):
    model = save(tmp_path / "any.onnx", shape=("n", 4, None))
    corpus.fix_shapes(model, {"x": np.ones((2, 4, 7))}, tmp_path / "fixed.onnx")
    assert tuple(tenon.Session(tmp_path / "fixed.onnx").inputs[0].shape) == (2, 4, 7)


def test_scaling_is_by_the_image(tmp_path, monkeypatch, capsys):
    def fake_times(runs, _):
        return dict(zip(runs, (0.01, 0.064 if "many" in runs else 0.00625), strict=True))

    monkeypatch.setattr(scaling, "median_seconds", fake_times)
    models = [save(tmp_path / "modnet.onnx")]
    scaling.print_threads(models, 0, None)
    assert printed(capsys).endswith("modnet 10.00 6.25 1.60x >=1.7 MISSED")
    scaling.print_batches(models, 1, 0, None)
    assert printed(capsys).endswith("modnet 10.00 8.00 1.25x >=1.0 holds")


def test_a_batch_that_mixes_its_images_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(scaling, "median_seconds", lambda *_: {})
    mixing = make_node("Softmax", ["x"], ["y"], axis=0)
    one, many = (save(tmp_path / f"{n}.onnx", mixing, (n, 5)) for n in (1, 8))
    with pytest.raises(SystemExit, match="'y' differs in a batch"):
        scaling.time_batch(one, tenon.Model(many), 1, 0)


def test_a_fresh_process_reports_its_own_peak(tmp_path):
    x = np.zeros((10, 1000, 1000), np.float32)
    ballast = np.ones(200_000_000, np.uint8)
    found = fresh.sample("tenon", save(tmp_path / "big.onnx", shape=x.shape), {"x": x}, 1, 2)
    assert (found.outputs["y"] == 1).all()
    assert 80 <= found.peak_mb - found.imports_mb < found.peak_mb < ballast.nbytes / 1e6


def test_fresh_processes_are_held_to_the_better_peer(tmp_path, monkeypatch, capsys):
    samples = {
        "tenon": fresh.Sample(0.1, 20, 100, {"y": np.ones(3)}),
        "onnxruntime": fresh.Sample(0.3, 40, 120, {"y": np.ones(3)}),
        "openvino": fresh.Sample(0.2, 90, 150, {"y": np.ones(3)}),
    }
    monkeypatch.setattr(fresh, "sample", lambda engine, *_, **__: samples[engine])
    models = [save(tmp_path / "modnet.onnx")]
    startup.print_table(models, 1, 3, None)
    assert printed(capsys).endswith("modnet 100.00 300.00 200.00 2.00x >=1.0 holds")
    footprint.print_peaks(models, 1, 3, None)
    assert printed(capsys).endswith(
        "1.20x >=1.0 holds modnet, net 80.00 80.00 60.00 0.75x >=1.0 MISSED"
    )
    samples["openvino"].outputs["y"] += 1
    for part in (startup.print_table, footprint.print_peaks):
        with pytest.raises(SystemExit, match="'y' differs from openvino's"):
            part(models, 1, 3, None)


def test_the_command_and_the_script_must_find_the_same_objects():
    dog = {"box": [10, 20, 30, 40], "score": 0.9, "class": 16}
    cat = dog | {"class": 15}
    assert process.are_alike([dog, cat], [cat, dog | {"box": [10.5, 20, 30, 40]}])
    for others in ([], [cat], [dog, dog], [dog | {"score": 0.8}], [dog | {"box": [8, 20, 30, 40]}]):
        assert not process.are_alike([dog], others)
    assert not process.are_alike([dog, dog], [dog, cat])
    assert not process.are_alike([], [])


def test_the_charts_bars_are_in_proportion():
    rows = {"a<b": {"vs openvino": 0.5}, "modnet": {"vs openvino": 2, "vs ncnn": 1, "vs faster": 2}}
    table = {"rows": rows, "versions": {"openvino": "1", "ncnn": "2"}, "machine": "A & B"}
    root = ElementTree.fromstring(chart.draw(table))
    _, _, *widths = (float(bar.get("width")) for bar in root.findall("{*}rect"))
    assert [width / widths[1] for width in widths] == [2, 1, 0.5]
    assert {"MODNet", "a<b", "ncnn cannot run it"} <= {text.text for text in root}
