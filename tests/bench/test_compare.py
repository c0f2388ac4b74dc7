import dataclasses
import json
import sys

import numpy as np
import pytest
from onnx.helper import make_node

from bench import compare, engines, ncnn_peer, timing
from support.oracle import assert_agree, make_model, run_onnxruntime


def save_model(folder, shape, name="small"):
    nodes = [make_node("Relu", ["x"], ["y"]), make_node("Mul", ["x", "x"], ["z"])]
    path = folder / f"{name}.onnx"
    path.write_bytes(make_model(nodes, {"x": shape}, ["z", "y"]).SerializeToString())
    return path


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["compare", *map(str, arguments), "--seconds", "0"])
        compare.main()
        return capsys.readouterr().out

    return run


def test_ratios_are_the_peers_time_over_tenons(run, tmp_path, monkeypatch):
    times = {"tenon": 0.002, "onnxruntime": 0.005, "openvino": 0.003, "ncnn": 0.0018}
    monkeypatch.setattr(compare, "median_seconds", lambda runs, seconds: times)
    monkeypatch.setattr(compare, "load_ncnn", engines.load_onnxruntime)
    models = [save_model(tmp_path, [2, 3], name) for name in ("small", "resnet18")]
    report = " ".join(run(*models, "--results", tmp_path / "results.json").split())
    assert "small 2.00 5.00 3.00 1.80 2.50x 1.50x 0.90x 1.50x resnet18" in report
    assert "0.90x >=1.0 MISSED 1.50x >=1.4 holds" in report
    assert "All outputs agree" in report
    kept = json.loads((tmp_path / "results.json").read_text())["compare"]
    assert kept["rows"]["resnet18"]["vs faster"] == 1.5


def test_a_peer_that_cannot_load_a_model_is_left_out(run, tmp_path, monkeypatch):
    def refuse(*_):
        raise RuntimeError("no such\noperator")

    monkeypatch.setitem(engines.ENGINES, "openvino", refuse)
    monkeypatch.setattr(compare, "median_seconds", lambda runs, _: dict.fromkeys(runs, 0.001))
    report = run(save_model(tmp_path, [2, 3]), "--peers", *engines.RUNTIMES)
    assert "small 1.00 1.00 - 1.00x - 1.00x" in " ".join(report.split())
    assert "small: openvino is left out: no such operator" in report


def save_convolution(path, last="Relu"):
    random = np.random.default_rng(0)
    weights = {"w": random.normal(size=(16, 8, 3, 3)).astype(np.float32)}
    nodes = [make_node("Conv", ["x", "w"], ["c"]), make_node(last, ["c"], ["y"])]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(make_model(nodes, {"x": [1, 8, 9, 9]}, ["y"], weights).SerializeToString())
    return {"x": random.normal(size=(1, 8, 9, 9)).astype(np.float32)}


@pytest.mark.full
def test_ncnn_computes_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr(ncnn_peer, "CONVERSIONS", tmp_path / "kept")
    inputs = save_convolution(model := tmp_path / "small.onnx")
    expected = run_onnxruntime(model, inputs)
    assert_agree(ncnn_peer.load_ncnn(model, inputs, 2).run(), expected, 1e-5)
    monkeypatch.delattr(ncnn_peer, "convert")
    assert_agree(ncnn_peer.load_ncnn(model, inputs, 1).run(), expected, 1e-5)


@pytest.mark.full
def test_a_failed_conversion_gives_its_reason_or_way_to_the_other_export(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr(ncnn_peer, "CONVERSIONS", tmp_path / "kept")
    inputs = save_convolution(model := tmp_path / "small.onnx", "Hardmax")
    report = run(model, "--peers", "ncnn")
    assert "small: ncnn is left out: pnnx converts it wrongly (layer Hardmax" in report
    save_convolution(other := tmp_path / "torchscript" / "small.onnx")
    assert_agree(ncnn_peer.load_ncnn(model, inputs, 1).run(), run_onnxruntime(other, inputs), 1e-5)


def test_a_dynamic_model_needs_saved_inputs(run, tmp_path):
    path = save_model(tmp_path, ["n", 3])
    with pytest.raises(SystemExit, match=r"small\.npz"):
        run(path)
    np.savez(tmp_path / "small.npz", x=np.ones((5, 3), np.float32))
    report = run(path, "--peers", "openvino")
    assert "vs openvino" in report
    assert "onnxruntime" not in report


@pytest.mark.parametrize("factor", [1.002, np.nan])
def test_a_disagreement_fails(factor, run, tmp_path, monkeypatch):
    def load_faulty(*arguments):
        runner = engines.load_tenon(*arguments)
        outputs = runner.run()
        outputs["y"] *= factor
        return dataclasses.replace(runner, run=lambda: outputs)

    monkeypatch.setitem(engines.ENGINES, "tenon", load_faulty)
    with pytest.raises(SystemExit, match="output 'y' differs from onnxruntime's"):
        run(save_model(tmp_path, [2, 3]), "--peers", "onnxruntime")


def test_engines_take_turns_to_go_first():
    calls = []
    timing.median_seconds({name: lambda name=name: calls.append(name) for name in "ab"}, 0)
    assert "".join(calls).startswith("aabb" + "bbaa" + "aabb")
