"""tenon verify and Model.verify, on pairs of models whose difference is known."""

import json

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import tenon
from support.oracle import assert_agree, make_model, run_onnxruntime

F = np.float32


def load(model):
    return tenon.Model(model.SerializeToString())


def single(op, shape=(4, 8), constant=None, **attributes):
    constants = {} if constant is None else {"c": constant}
    node = make_node(op, ["x", *constants], ["y"], **attributes)
    return make_model([node], {"x": shape}, ["y"], constants)


def residual_net(faulty=None, depth=12):
    """Blocks of Conv, Tanh and a skip. The weight of block `faulty` is transposed."""
    rng, nodes, weights, x = np.random.default_rng(0), [], {}, "x"
    for i in range(depth):
        weight = rng.normal(0, 0.2, (4, 4, 3, 3)).astype(F)
        weights[f"w{i}"] = weight.swapaxes(2, 3) if i == faulty else weight
        nodes += [
            make_node("Conv", [x, f"w{i}"], [f"c{i}"], f"conv{i}", pads=[1] * 4),
            make_node("Tanh", [f"c{i}"], [f"t{i}"], f"tanh{i}"),
            make_node("Add", [x, f"t{i}"], [f"s{i}"], f"add{i}"),
        ]
        x = f"s{i}"
    return make_model(nodes, {"x": [1, 4, 8, 8]}, [x], weights)


@pytest.fixture
def verify(tenon_cli, tmp_path):
    def run(*arguments):
        words = list(arguments)
        for i, word in enumerate(words):
            if isinstance(word, onnx.ModelProto):
                words[i] = tmp_path / f"model{i}.onnx"
                onnx.save(word, words[i])
        return tenon_cli("verify", *words)

    return run


def test_the_error_is_the_ratio_of_norms():
    x = np.random.default_rng(1).normal(size=(4, 8)).astype(F)
    first, second = residual_net(), residual_net(11)
    feeds = {"x": np.resize(x, (1, 4, 8, 8))}
    a, b = (run_onnxruntime(model, feeds)["s11"] for model in (first, second))
    (check,) = load(first).verify(load(second), inputs=feeds).trials[0].outputs
    assert check.error == pytest.approx(np.linalg.norm(b - a) / np.linalg.norm(a), rel=1e-4)
    assert check.max_difference == pytest.approx(np.abs(b - a).max(), rel=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_the_tolerance_is_relative(scale):
    first = load(single("Mul", constant=F(scale)))
    assert first.verify(load(single("Mul", constant=F(scale * 1.0005))))
    off = load(single("Mul", constant=F(scale * 1.01)))
    assert first.verify(off).verdict == "differ"
    assert first.verify(off, tolerance=0.02)


def test_large_integers_that_are_off_by_one_differ():
    a, b = (load(single("Add", (np.int64, [9]), np.int64(2**60 + i))) for i in (0, 1))
    assert a.verify(b).verdict == "differ"


@pytest.mark.parametrize("faulty", [0, 1, 5, 10, 11])
def test_the_first_node_that_differs_is_found_and_reproduced(faulty):
    found = load(residual_net()).verify(load(residual_net(faulty))).divergence
    assert (found.node, found.op, found.tensor) == (f"conv{faulty}", "Conv", f"c{faulty}")
    assert [node.op for node in found.second_part.graph.nodes] == ["Conv"]
    again = found.first_part.verify(found.second_part, inputs=found.inputs)
    assert again.trials[0].outputs[0].error == pytest.approx(found.error)


def test_a_tensor_that_hides_the_difference_does_not_mislead():
    def model(op):
        nodes = [
            make_node(op, ["x"], ["a"], "culprit"),
            make_node("Sign", ["a"], ["b"]),
            make_node("Exp", ["b"], ["c"]),
            make_node("Exp", ["c"], ["d"]),
            make_node("Mul", ["d", "a"], ["y"]),
        ]
        return load(make_model(nodes, {"x": [16]}, ["y"]))

    assert model("Exp").verify(model("Cos")).divergence.node == "culprit"


def test_the_command_names_the_node_and_writes_a_reproducer(verify, tmp_path):
    folder = tmp_path / "fault"
    done = verify(residual_net(), residual_net(7), "--reproducer", folder)
    assert done.returncode == 1
    assert "first differ at node 'conv7' (Conv)" in done.stdout
    feeds = {"s6": np.load(folder / "input_0.npy")}
    for name, faulty in ("first.onnx", None), ("second.onnx", 7):
        onnx.checker.check_model(folder / name, full_check=True)
        whole = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(residual_net(faulty)))
        expected = run_onnxruntime(whole.extract_model(["s6"], ["c7"]), feeds)
        assert_agree(run_onnxruntime(folder / name, feeds), expected, 1e-6)
    again = verify(folder / "first.onnx", folder / "second.onnx", folder / "input_0.npy", "--json")
    assert json.loads(again.stdout)["divergence"]["node"] == "conv7"


def detections():
    nodes = [make_node("Greater", ["x", "c"], ["m"]), make_node("NonZero", ["m"], ["y"])]
    return make_model(nodes, {"x": [4, 8]}, ["y"], {"c": F(5)})


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (single("Mul", constant=F("nan")), "NaN"),
        (single("Mul", constant=F(0)), "all zeros"),
        (detections(), "empty"),
    ],
)
def test_a_check_that_proves_nothing_is_inconclusive(verify, tenon_cli, tmp_path, model, words):
    done = verify(model, model)
    assert done.returncode == 1
    assert "inconclusive" in done.stderr
    assert words in done.stderr
    assert "real input" in done.stderr
    edit = tenon_cli("simplify", tmp_path / "model0.onnx", "-o", tmp_path / "out.onnx")
    assert edit.returncode == 0
    assert "warning: not verified" in edit.stderr
    onnx.checker.check_model(tmp_path / "out.onnx")


def test_a_real_input_settles_it(verify, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(32, dtype=F).reshape(4, 8))
    assert verify(detections(), detections(), tmp_path / "x.npy").returncode == 0


def test_nan_on_one_side_differs():
    result = load(single("Mul", constant=F(1))).verify(load(single("Mul", constant=F("nan"))))
    assert result.verdict == "differ"


@pytest.mark.parametrize("shape", [[4, 8], ["n", 8], (np.float16, [4, 8])])
@pytest.mark.parametrize("shapes", [None, {"x": [4, 8]}])
def test_a_difference_on_negative_values_shows(shape, shapes):
    result = load(single("Relu", shape)).verify(load(single("Abs", shape)), shapes=shapes)
    assert (result.verdict, result.divergence.op) == ("differ", "Abs")
    assert "with negative values" in result.reason


def test_given_tensors_are_not_made_negative():
    def model(op):
        nodes = [make_node(op, ["x"], ["a"]), make_node("Add", ["a", "z"], ["y"])]
        return load(make_model(nodes, {"x": [8], "z": [8]}, ["y"]))

    result = model("Relu").verify(model("Abs"), inputs={"x": np.zeros(8, F)})
    assert [trial.verdict for trial in result.trials] == ["agree", "agree"]


def chain(*ops):
    nodes = [make_node(op, [f"v{i}"], [f"v{i + 1}"]) for i, op in enumerate(ops)]
    return load(make_model(nodes, {"v0": [4, 8]}, [f"v{len(ops)}"]))


@pytest.mark.parametrize(
    ("first", "second", "verdicts"),
    [
        (["Sqrt"], ["Abs", "Sqrt"], ["agree", "skipped"]),
        (["Neg", "Relu"], ["Neg", "Relu"], ["inconclusive", "agree"]),
    ],
)
def test_one_range_of_values_that_proves_something_is_enough(first, second, verdicts):
    result = chain(*first).verify(chain(*second))
    assert [trial.verdict for trial in result.trials] == verdicts
    assert result.verdict == "agree"


def test_rounding_at_a_threshold_is_inconclusive():
    first, second = (load(single(op, constant=F(1))) for op in ("Greater", "GreaterOrEqual"))
    result = first.verify(second, inputs={"x": np.ones((4, 8), F)})
    assert result.verdict == "inconclusive"
    assert "rounded" in result.reason


def test_float16_is_really_rounded():
    def square_root_of_square(dtype):
        nodes = [make_node("Mul", ["x", "x"], ["s"], "square"), make_node("Sqrt", ["s"], ["y"])]
        return load(make_model(nodes, {"x": (dtype, [2])}, ["y"]))

    wide, narrow = square_root_of_square(F), square_root_of_square(np.float16)
    assert wide.verify(narrow).tolerance == 1e-2
    assert wide.verify(narrow)
    assert wide.verify(narrow, inputs={"x": F([300, -300])}).divergence.node == "square"


def test_a_leaked_size_shows_at_the_second():
    shape = ["n", 3, "h", "w"]
    first = load(single("Reshape", shape, np.int64([0, 3, -1])))
    result = first.verify(load(single("Reshape", shape, np.int64([1, 3, -1]))))
    assert [trial.verdict for trial in result.trials] == ["agree", "differ"]


def test_rejected_sizes_are_skipped_and_reported(verify):
    model = single("Add", [1, 1, "h", "w"], np.ones((7, 9), F))
    done = verify(model, "--json")
    assert done.returncode == 1
    assert {trial["verdict"] for trial in json.loads(done.stdout)["trials"]} == {"skipped"}
    done = verify(model, "--shape", "x=1x1x5x5", "--shape", "1x1x7x9", "--json")
    assert done.returncode == 0
    verdicts = [trial["verdict"] for trial in json.loads(done.stdout)["trials"]]
    assert verdicts == ["skipped", "agree", "agree"]


def test_a_larger_batch_is_compared_item_by_item():
    first = load(single("Softmax", [1, 1, 8]))
    assert first.verify(load(single("Softmax", [3, 1, 8])))
    first = load(single("Softmax", [1, 8], axis=0))
    assert first.verify(load(single("Softmax", ["n", 8], axis=0))).verdict == "differ"


def test_ports_pair_by_name_before_position():
    def model(names):
        nodes = [make_node("Sub", ["a", "b"], ["d"]), make_node("Add", ["a", "b"], ["s"])]
        return load(make_model(nodes, {name: [8] for name in names[:2]}, list(names[2:])))

    assert model("abds").verify(model("basd"))
    assert "missing" in model("abds").verify(model("abs")).reason
    renamed = make_model([make_node("Exp", ["in"], ["out"])], {"in": [4, 8]}, ["out"])
    assert load(single("Exp")).verify(load(renamed))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--backend", "cpu,gpu"], "no backend 'gpu'"),
        (["--backend", "cpu,cpu,cpu"], "one or two"),
        (["--shape", "z=1x2"], "no input 'z'"),
        (["--shape", "x=big"], "sizes like"),
    ],
)
def test_wrong_usage(verify, arguments, words):
    done = verify(single("Exp"), *arguments)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_model_that_runs_at_one_size_only(verify, corpus):
    model = corpus / "models/yolov5n_fp16.onnx"
    report = json.loads(verify(model, model, "--json").stdout)
    assert report["verdict"] == "agree"
    ran = [trial["inputs"] for trial in report["trials"] if trial["verdict"] != "skipped"]
    assert ran == ["images [1,3,640,640]", "images [1,3,640,640] with negative values"]
    assert len(report["trials"]) > 1


def test_a_photo_settles_what_noise_cannot(verify, corpus):
    model = corpus / "models/yolov9n_wholebody25_nms.onnx"
    assert "inconclusive" in verify(model, model).stderr
    done = verify(model, model, corpus / "images/astronaut.png", "--preset", "yolox")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("size", [1e200, 1e308])
def test_float64_values_whose_squares_overflow(size):
    x = np.full(4, size)
    same, negated = (load(single(op, x)) for op in ("Identity", "Neg"))
    (check,) = same.verify(negated, inputs={"x": x}).trials[0].outputs
    assert (check.verdict, check.error) == ("differ", 2)
    assert same.verify(same, inputs={"x": x}).trials[0].verdict == "agree"


def test_a_thousand_inputs_are_paired_by_name_or_place():
    def model(prefix):
        names = [f"{prefix}{i}" for i in range(1000)]
        nodes = [make_node("Relu", [name], [f"{name}_y"]) for name in names]
        inputs = {name: [f"{name}_n", 2] for name in names}
        return load(make_model(nodes, inputs, [f"{name}_y" for name in names]))

    first = model("a")
    for second in (first, model("b")):
        trial = first.verify(second).trials[0]
        assert trial.verdict == "agree"
        assert trial.inputs == ", ".join(f"a{i} [1,2]" for i in range(1000))
