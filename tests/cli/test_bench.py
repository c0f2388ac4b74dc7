"""tenon bench: what it runs and reports. Nothing here depends on how long anything takes."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from support.graphs import Graph
from support.oracle import make_model
from support.pipelines import constant_model


@pytest.fixture
def bench(tenon_cli, tmp_path):
    """Runs the command on a product of [n,8] by [8,4], with `shape` as the declared input."""

    def run(*flags, shape=("n", 8)):
        node = helper.make_node("MatMul", ["x", "w"], ["y"], "product")
        model = make_model([node], {"x": list(shape)}, ["y"], {"w": np.ones((8, 4), np.float32)})
        onnx.save(model, tmp_path / "m.onnx")
        return tenon_cli("bench", "m.onnx", *flags, cwd=tmp_path)

    return run


def test_each_backend_is_timed(bench):
    report = json.loads(bench("--backend", "all", "--runs", 200, "--threads", 1, "--json").stdout)
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 8]}]
    assert [result["backend"] for result in report["results"]][:2] == ["cpu", "reference"]
    for result in report["results"]:
        assert (result["runs"], result["threads"]) == (200, 1)
        assert result["min_ms"] <= result["median_ms"] <= result["p99_ms"] <= result["max_ms"]
        assert min(report["load_ms"], result["compile_ms"], result["first_run_ms"]) > 0
        assert not {"steps", "peak_gflops_per_second", "bandwidth_gb_per_second"} & set(result)


@pytest.mark.parametrize("given", ["--shape x=5x8", "--shape 5,8", "x.npy", "--input x=x.npy"])
def test_the_profile_counts_the_work_for_the_given_input(bench, tmp_path, given):
    np.save(tmp_path / "x.npy", np.ones((5, 8), np.float32))
    done = bench(
        *given.split(), "--seconds", 0, "--profile", "--json", "--backend", "reference,cpu"
    )
    reference, cpu = json.loads(done.stdout)["results"]
    (step,) = reference["steps"]
    assert (step["name"], step["op"], step["shape"]) == ("product", "MatMul", "[5,4]")
    for result in reference, cpu:
        assert result["runs"] == 1
        for costs in result["steps"], result["kernels"]:
            assert sum(cost["flops"] for cost in costs) == 2 * 5 * 8 * 4
            assert sum(cost["share"] for cost in costs) == pytest.approx(1, rel=1e-4)
    assert step["gflops_per_second"] == pytest.approx(320 / step["ms"] / 1e6, rel=1e-4)


def test_only_the_engine_is_set_against_the_roof(bench):
    done = bench("--seconds", 0, "--profile", "--json", "--backend", "cpu,reference")
    cpu, reference = json.loads(done.stdout)["results"]
    for cost in cpu["steps"] + cpu["kernels"]:
        gflops, gb = cost["flops"] / cost["ms"] / 1e6, cost["bytes"] / cost["ms"] / 1e6
        expected = gb, gflops / cpu["peak_gflops_per_second"], gb / cpu["bandwidth_gb_per_second"]
        found = cost["gb_per_second"], cost["peak_share"], cost["bandwidth_share"]
        assert found == pytest.approx(expected, rel=1e-4)
        assert min(found) > 0
    assert set(cpu) - set(reference) == {"peak_gflops_per_second", "bandwidth_gb_per_second"}
    only_cpu = set(cpu["steps"][0]) - set(reference["steps"][0])
    assert only_cpu == {"bytes", "gb_per_second", "peak_share", "bandwidth_share"}
    assert max(cpu["memory_bytes"], reference["memory_bytes"]) < 30e6


def test_the_roof_in_text(bench):
    text = bench("--seconds", 0, "--profile", "--threads", 1, "--backend", "cpu,reference").stdout
    lines = [line.split() for line in text.splitlines()]
    roof = ["peak", "GB/s", "bandwidth"]
    assert [line[3:-4] for line in lines if "operator" in line] == [roof, []]
    assert [line[3:-2] for line in lines if "calls" in line] == [roof, []]
    kernel = lines.index(["Kernels", "on", "cpu:"]) + 2
    assert lines[kernel + 1] == [*lines[kernel][:7], "total"]
    assert text.count("Measured on") == text.count("Measured on 1 thread: peak ") == 1


def halves_added(g):
    return g.Add(*g.Split(g.input(2, 100), np.array([1, 1]), outputs=2))


def pointwise(g):
    return g.Conv(g.input(1, 32, 5, 5), g.weights(64, 32, 1, 1), g.normal(64))


@pytest.mark.parametrize(
    ("build", "kernel", "floats"),
    [
        (lambda g: g.Relu(g.input(10, 30)), "map", 300 + 300),
        (lambda g: g.Add(g.input(10, 1), g.input(1, 30)), "map", 10 + 30 + 300),
        (lambda g: g.Mul(*[g.input(10, 30)] * 2), "map", 300 + 300),
        (halves_added, "map", 100 + 100 + 100),
        (lambda g: g.Concat(g.input(1, 50), g.input(1, 70), axis=1), "copy", 120 + 120),
        (lambda g: g.Softmax(g.input(10, 30)), "softmax", 300 + 300),
        (lambda g: g.MatMul(g.input(5, 32), g.normal(32, 64)), "matrix", 160 + 2048 + 320),
        (lambda g: g.Gather(g.input(1000, 8), np.array([3, 5])), "gather", 16 + 2 * 2 + 16),
        (pointwise, "pointwise", 800 + 2048 + 64 + 1600),
    ],
)
def test_bytes_are_what_a_step_reads_and_writes(profile, build, kernel, floats):
    g = Graph()
    steps = profile(g.model(build(g)))
    assert sum(step["bytes"] for step in steps if step["kernel"] == kernel) == 4 * floats, steps


def test_text(bench):
    lines = bench("--seconds", 0, "--profile").stdout.splitlines()
    assert any("MatMul" in line and line.endswith("product") for line in lines)
    assert "Input:  x  float32 [1,8]" in lines
    assert "median ms" in lines[-2]
    assert lines[-1].startswith("cpu ")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("", 1, "input 'x': its shape [n,k] is not fixed; give one with --shape x=DIMS"),
        ("--shape x=2x", 2, "--shape takes sizes like 1x3x640x640, not '2x'"),
        ("--shape x=2x-8", 2, "--shape takes sizes"),
        ("--shape x=2x99999999999999999999", 2, "--shape takes sizes"),
        ("--shape z=2x8", 1, "the model has no input 'z'"),
        ("--shape x=8", 1, "has shape [8], but the model takes [n,k]"),
        ("--shape x=9999999x9999999", 1, "over the limit"),
    ],
)
def test_bad_shapes(bench, flags, status, words):
    done = bench(*flags.split(), shape=("n", "k"))
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


def test_memory_is_what_the_backend_holds(tenon_cli, tmp_path):
    """The output alone is 64 MB, and each backend's is gone before the next is measured."""
    node = helper.make_node("Add", ["a", "b"], ["y"])
    onnx.save(make_model([node], {"a": [4000, 1], "b": [1, 4000]}, ["y"]), tmp_path / "m.onnx")
    done = tenon_cli("bench", tmp_path / "m.onnx", "--backend", "cpu,cpu", "--seconds", 0, "--json")
    for result in json.loads(done.stdout)["results"]:
        assert 60e6 < result["memory_bytes"] < 140e6
        assert (result["device"], result["precision"]) == ("cpu", "fp32")


def test_all_goes_on_past_a_backend_that_refuses(bench):
    done = bench("--backend", "all", "--precision", "fp8", "--seconds", 0)
    assert done.returncode == 2
    assert "on cpu: " in done.stderr
    assert "on reference: " in done.stderr


def test_a_photo_is_fed_as_its_recipe_says(tenon_cli, tmp_path):
    model = constant_model(tmp_path, {"y": np.ones((1, 2), np.float32)}, (1, 3, "h", "w"))
    Image.new("RGB", (1920, 1080)).save(tmp_path / "a.png")
    done = tenon_cli("bench", model, tmp_path / "a.png", "--preset", "modnet", "--seconds", 0)
    assert "float32 [1,3,512,896]" in done.stdout


def test_a_cloud_that_is_timed_at_one_point_is_pointed_out(tenon_cli, tmp_path):
    add = helper.make_node("Add", ["a", "b"], ["y"])
    onnx.save(make_model([add], {"a": ["n", 3], "b": ["n", 3]}, ["y"]), tmp_path / "m.onnx")
    command = ["bench", tmp_path / "m.onnx", "--runs", 1]
    assert tenon_cli(*command).stderr.count("has a dynamic first axis, which is timed at 1") == 1
    assert tenon_cli(*command, "--shape", "a=9x3", "--shape", "b=9x3").stderr == ""
