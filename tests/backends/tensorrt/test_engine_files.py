"""`tenon build`, and its files and other tools' in every command, on the doubles."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node as node

import tenon
from support import engines
from support.oracle import assert_agree, make_model, run_onnxruntime

RNG = np.random.default_rng(0)
WEIGHTS = RNG.standard_normal((4, 3, 1, 1)).astype(np.float32)
LABELS = ["chat", 'crème "brûlée"', "猫\\", "🐈"]


def classifier(shape=(1, 3, 8, 8), last="Softmax"):
    nodes = [
        node("Conv", ["x", "w"], ["a"]),
        node("GlobalAveragePool", ["a"], ["b"]),
        node("Flatten", ["b"], ["c"]),
        node(last, ["c"], ["y"]),
    ]
    return make_model(nodes, {"x": list(shape)}, ["y"], {"w": WEIGHTS})


@pytest.fixture
def files(tmp_path):
    """The folder, with a model, a photo and a tensor."""
    onnx.save(classifier(), tmp_path / "m.onnx")
    cv2.imwrite(str(tmp_path / "photo.png"), RNG.integers(0, 200, (20, 30, 3), np.uint8))
    np.save(tmp_path / "x.npy", RNG.standard_normal((1, 3, 8, 8)).astype(np.float32))
    return tmp_path


def classes(trt, *arguments):
    found = json.loads(trt("run", arguments[0], "photo.png", "--json", *arguments[1:]).stdout)
    return [(each["class"], each.get("label"), each["score"]) for each in found["classes"]]


def python(doubles, folder, code):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=doubles,
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("flags", [[], ["--plain"]])
def test_every_command_takes_an_engine(trt, files, flags):
    assert trt("build", "m.onnx", "-o", "m.engine", *flags).stdout == "m.engine\n"
    assert (files / "m.engine").read_bytes().startswith(b"ftrt") == bool(flags)
    trt("infer", "m.engine", "--input", "x.npy", "-o", "out")
    wanted = run_onnxruntime(classifier(), {"x": np.load(files / "x.npy")})["y"]
    assert_agree(np.load(files / "out/output_0.npy"), wanted, 1e-5)
    shown = trt("info", "m.engine").stdout
    for words in ("TensorRT 10.16.1", "x  float32 [1,3,8,8]", "y  float32 [1,4]"):
        assert words in shown
    (timed,) = json.loads(trt("bench", "m.engine", "--runs", 3, "--json").stdout)["results"]
    assert (timed["backend"], timed["precision"]) == ("tensorrt", "unknown" if flags else "fp32")
    trt("verify", "m.onnx", "m.engine", "--backend", "cpu,tensorrt")
    said = trt("infer", "m.engine", "--input", "x.npy", "-o", "out", "--backend", "cpu", status=1)
    assert "only the tensorrt backend runs" in said.stderr
    assert (
        "set when it is built" in trt("bench", "m.engine", "--precision", "fp16", status=2).stderr
    )
    assert "an engine already" in trt("build", "m.engine", "-o", "again", status=1).stderr


@pytest.mark.parametrize("last", ["Softmax", "Identity"])
def test_the_recipe_travels_and_softmax_is_applied_once(trt, files, doubles, last):
    onnx.save(classifier(last=last), files / "m.onnx")
    trt("build", "m.onnx", "-o", "bare.engine")
    preset = ["--preset", "imagenet"]
    assert classes(trt, "bare.engine", *preset) == classes(trt, "m.onnx", *preset)
    tenon.Model(files / "m.onnx").pack(preset="imagenet", labels=LABELS).save(files / "p.onnx")
    trt("build", "p.onnx", "-o", "p.engine")
    found = classes(trt, "p.engine")
    assert found == classes(trt, "p.onnx")
    assert {label for _, label, _ in found} == set(LABELS)
    stored = {entry.key: entry.value for entry in onnx.load(files / "p.onnx").metadata_props}
    assert stored.items() < engines.split(files / "p.engine")[0].items()
    # Tenon's own files are read with no TensorRT.
    assert "classify" in trt("info", "p.engine", TENON_TENSORRT_LIBRARY="/absent").stdout
    code = """if True:
        import tenon
        pipeline = tenon.Pipeline("p.engine")
        session = tenon.Session(open("p.engine", "rb").read())
        best = pipeline("photo.png").classes[0]
        print(pipeline.backend, best, session.device, session.inputs[0].shape)
    """
    assert python(doubles, files, code).stdout == f"tensorrt {found[0][0]} cuda:0 (1, 3, 8, 8)\n"


def test_python_logs_builds_and_warnings(files, doubles):
    code = """if True:
        import logging, tenon
        logging.basicConfig(level="INFO")
        tenon.Session("m.onnx", "tensorrt")
    """
    assert "INFO:tenon:building a TensorRT engine" in python(doubles, files, code).stderr
    next((files / "cache/tensorrt").glob("*.engine")).write_bytes(b"")
    assert "WARNING:tenon:the cache file" in python(doubles, files, code).stderr


def test_an_export_of_ultralytics(trt, files):
    trt("build", "m.onnx", "-o", "plan", "--plain")
    metadata = {
        "description": "Ultralytics YOLO11n-cls model",
        "stride": 1,
        "task": "classify",
        "imgsz": [8, 8],
        "names": dict(enumerate(LABELS)),
        "args": {"half": False, "nms": False, "workspace": None, "fraction": 1.0e-3},
    }
    (files / "u.engine").write_bytes(engines.join(metadata, (files / "plan").read_bytes()))
    model = classifier()
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, files / "u.onnx")
    found = classes(trt, "u.engine")
    assert found == classes(trt, "u.onnx")
    assert {label for _, label, _ in found} == set(LABELS)
    said = trt("info", "u.engine", status=1, TENON_TENSORRT_LIBRARY="/absent").stderr
    assert "only TensorRT can read this engine" in said


def test_what_the_builder_is_given(trt, files):
    onnx.save(classifier(["n", 3, "h", "w"]), files / "m.onnx")
    shapes = ["--shape", "x=1x3x4x8,2x3x8x8,4x3x16x8"]
    trt("build", "m.onnx", "-o", "a", *shapes)
    asked = engines.request(files / "a")
    assert asked.ranges == {"x": [[1, 3, 4, 8], [2, 3, 8, 8], [4, 3, 16, 8]]}
    assert (asked.tf32, asked.optimization, asked.workspace) == (0, 3, 0)
    assert "x  float32 [n,3,h,8]" in trt("info", "a").stdout

    flags = ["--precision", "fp16", "--optimization", 5, "--workspace", 64]
    trt("build", "m.onnx", "-o", "b", "--shape", "1x3x8x8", *flags)
    asked = engines.request(files / "b")
    assert (asked.ranges, asked.tf32, asked.optimization, asked.workspace) == ({}, 0, 5, 64)
    graph = asked.model.graph
    assert [each.data_type for each in graph.initializer] == [TensorProto.FLOAT16]
    assert {each.type.tensor_type.elem_type for each in [*graph.input, *graph.output]} == {1}

    onnx.save(asked.model, files / "half.onnx")
    assert "the precision fp16 keeps them" in trt("build", "half.onnx", "-o", "c").stderr
    assert engines.request(files / "c").model.graph.initializer[0].data_type == TensorProto.FLOAT

    onnx.save(classifier(["n", 3, 8, 8]), files / "m.onnx")
    assert "for 'x' [1,3,8,8];" in trt("build", "m.onnx", "-o", "d").stderr


def test_outputs_that_repeat_a_port(trt, files):
    x = np.load(files / "x.npy")
    model = make_model([node("Relu", ["x"], ["y"])], {"x": x}, {"y": x, "x": x})
    model.graph.output.append(model.graph.output[0])
    onnx.save(model, files / "m.onnx")
    trt("build", "m.onnx", "-o", "m.engine")
    trt("infer", "m.engine", "--input", "x.npy", "-o", "out")
    for index, wanted in enumerate([x.clip(0), x, x.clip(0)]):
        assert np.array_equal(np.load(files / f"out/output_{index}.npy"), wanted)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "pass --shape x=MIN,BEST,MAX"),
        (["--shape", "1x3x8x8,1x3x9x9"], "one shape or three"),
        (["--shape", "1x3x8x8," * 3], "one shape or three"),
        (["--shape", "1x3x8x8,1x3x9,1x3x9x9"], "the same number of axes"),
        (["--shape", "1x3x8x8,1x3x7x9,1x3x9x9"], "must grow"),
        (["--shape", "1x4x8x8"], "since the model takes [n,3,h,w]"),
        (["--shape", "z=1x3x8x8"], "no input 'z'; its inputs are: 'x'"),
        (["--shape", "1x3x8x8", "--shape", "x=1x3x8x8"], "given twice"),
    ],
)
def test_bad_shapes(trt, files, flags, words):
    onnx.save(classifier(["n", 3, "h", "w"]), files / "m.onnx")
    assert words in trt("build", "m.onnx", "-o", "m.engine", *flags, status=2).stderr


def test_a_bad_output_is_refused_before_the_build(trt, files):
    said = trt("build", "m.onnx", "-o", "absent/m.engine", status=1).stderr
    assert said == "tenon: absent/m.engine: cannot create it: No such file or directory\n"
    assert "would replace the model" in trt("build", "m.onnx", "-o", "./m.onnx", status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--plain"]])
def test_an_engine_from_elsewhere(trt, files, flags):
    trt("build", "m.onnx", "-o", "m.engine", "--device", 1, *flags)
    bench = ["bench", "m.engine", "--runs", 1]
    trt(*bench, "--device", "cuda:1")
    said = trt(*bench, status=1, NVINFER_DOUBLE_VERSION=110100).stderr
    assert "built by TensorRT 10.16.1, and this is 11.1.0" in said
    assert "build it again here" in said
    said = trt(*bench, status=1).stderr
    assert "build it again here" in said
    assert flags or "for the GPU 'Double B, sm_87', and this is 'Double A, sm_86'" in said


def test_a_damaged_engine(trt, files):
    trt("build", "m.onnx", "-o", "m.engine")
    whole = (files / "m.engine").read_bytes()
    header, plan = engines.split(files / "m.engine")
    own = header["tenon.engine"]
    for data, words in [
        (whole[:50], "damaged: it ends within its header; copy it again"),
        (whole[:-9], f"damaged: its plan has {len(plan) - 9} bytes, and had {len(plan)}"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged: its plan does not match its checksum"),
        (whole.replace(b'"format":', b'"format" '), "damaged: its header: it is not JSON"),
        (engines.join({}, b"other"), "damaged: it holds no plan"),
        (engines.join({"tenon.engine": own | {"format": 2}}, plan), "upgrade Tenon"),
        (engines.join({"tenon.engine": own | {"inputs": [7]}}, plan), "has no name"),
        (engines.join({"tenon.engine": own | {"inputs": []}}, plan), "not an input of the model"),
        (plan[:-9], "build it again here"),
    ]:
        (files / "bad.engine").write_bytes(data)
        assert words in trt("bench", "bad.engine", "--runs", 1, status=1).stderr


def test_no_header_crashes_the_reader(trt, files):
    tenon.Model(files / "m.onnx").pack(preset="imagenet", labels=LABELS).save(files / "m.onnx")
    trt("build", "m.onnx", "-o", "m.engine")
    whole = engines.join(*engines.split(files / "m.engine"))
    rng, refused = np.random.default_rng(0), 0
    for _ in range(3000):
        data = bytearray(whole)
        for at in rng.integers(0, whole.index(b"ftrt"), 2):
            data[at] = rng.choice(list(b'{}[]",:\\u0-d8 \0\xff'))
        try:
            assert len(tenon.Model(bytes(data)).graph.outputs) <= 1
        except tenon.Error:
            refused += 1
    assert 1000 < refused < 3000


@pytest.mark.full
def test_modnet_from_an_engine_on_two_threads(trt, files, doubles, pytestconfig):
    source = pytestconfig.rootpath / "build/workloads/modnet.onnx"
    trt("pack", source, "-o", "p.onnx", "--preset", "modnet")
    trt("build", "p.onnx", "-o", "modnet.engine", "--shape", "1x3x480x640")
    name = onnx.load(source).graph.input[0].name
    inputs = RNG.uniform(-1, 1, (2, 1, 3, 480, 640)).astype(np.float32)
    np.save(files / "x.npy", inputs)
    code = f"""if True:
        import concurrent.futures, numpy, tenon
        session = tenon.Session("modnet.engine")
        def work(x):
            return [next(iter(session.run({{{name!r}: x}}).values())) for _ in range(3)]
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            numpy.save("y.npy", list(pool.map(work, numpy.load("x.npy"))))
        numpy.save("matte.npy", tenon.Pipeline("modnet.engine")("photo.png").matte)
    """
    python(doubles, files, code)
    for x, results in zip(inputs, np.load(files / "y.npy"), strict=True):
        (wanted,) = run_onnxruntime(onnx.load(source), {name: x}).values()
        for result in results:
            assert_agree(result, wanted, 1e-3)
    wanted = tenon.Pipeline(files / "p.onnx", size="640x480")(files / "photo.png").matte
    assert_agree(np.load(files / "matte.npy"), wanted, 1e-3)


@pytest.mark.parametrize("flags", [[], ["--plain"]])
def test_an_engine_can_be_packed(trt, files, flags):
    trt("build", "m.onnx", "-o", "m.engine", *flags)
    trt("pack", "m.engine", "-o", "p.engine", "--preset", "imagenet")
    built = (files / "m.engine").read_bytes() if flags else engines.split(files / "m.engine")[1]
    assert engines.split(files / "p.engine")[1] == built
    assert classes(trt, "p.engine") == classes(trt, "m.engine", "--preset", "imagenet")
    trt("pack", "p.engine", "-o", "p.engine", "--remove")
    assert list(engines.split(files / "p.engine")[0]) == ["tenon.engine"]
    trt("pack", "m.engine", "-o", "p.onnx", "--preset", "imagenet")
    assert [each.op_type for each in onnx.load(files / "p.onnx").graph.node] == ["TensorRTEngine"]
    assert classes(trt, "p.onnx") == classes(trt, "m.engine", "--preset", "imagenet")


@pytest.fixture
def two_outputs(trt, files):
    """The model of m.engine, which gives the scores from before its softmax too."""
    model = classifier(("n", 3, 8, 8))
    model.graph.output.append(onnx.helper.make_tensor_value_info("c", TensorProto.FLOAT, None))
    onnx.save(model, files / "m.onnx")
    trt("build", "m.onnx", "-o", "m.engine", "--shape", "x=1x3x8x8,1x3x8x8,4x3x8x8")
    return model


@pytest.mark.parametrize("name", ["new.engine", "new.onnx"])
def test_an_edit_that_leaves_an_engine_whole_warns_and_still_runs(trt, files, two_outputs, name):
    wanted = run_onnxruntime(two_outputs, {"x": np.load(files / "x.npy")})
    for edit, order in [
        ("simplify", "yc"),
        ("convert --precision fp16", "yc"),
        ("convert --batch 1", "yc"),
        ("cut --to c --to y", "cy"),
    ]:
        assert "its layers stay as they are" in trt(*edit.split(), "m.engine", "-o", name).stderr
        trt("infer", name, "--input", "x=x.npy", "-o", "out")
        for i, output in enumerate(order):
            assert_agree(np.load(files / f"out/output_{i}.npy"), wanted[output], 1e-4)


@pytest.mark.usefixtures("two_outputs")
def test_an_edit_that_an_engine_could_not_run_after_is_refused(trt, files):
    for edit in "cut --to y", "cut --to y --to x", "pack --preset imagenet --bake":
        said = trt(*edit.split(), "m.engine", "-o", "new.engine", status=1).stderr
        assert "could not run after that edit; edit the ONNX model" in said
    assert not (files / "new.engine").exists()
