"""tenon infer. NumPy writes the inputs and reads the outputs, so this also tests .npy files."""

import io

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper

from support.oracle import assert_agree, make_model, run_onnxruntime

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.fixture
def infer(tenon_cli, tmp_path):
    """Saves a model, and runs the command in its folder."""

    def run(model, *flags):
        onnx.save(model, tmp_path / "m.onnx")
        return tenon_cli("infer", "m.onnx", "-o", "out/deep", *flags, cwd=tmp_path)

    return run


def identity(dtype, shape=None):
    kind = (np.dtype(dtype), shape)
    return make_model([helper.make_node("Identity", ["x"], ["y"])], {"x": kind}, {"y": kind})


def difference():
    nodes = [helper.make_node("Sub", ["a", "a=b"], ["d"]), helper.make_node("Relu", ["d"], ["r"])]
    return make_model(nodes, {"a": ["n", 3], "a=b": [3]}, ["r", "d"])


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_inputs_are_bound_by_name_and_outputs_keep_their_order(infer, tmp_path, backend):
    random = np.random.default_rng(0)
    feeds = {"a": random.standard_normal((2, 3), np.float32), "a=b": np.float32([0.5, 0, -1])}
    np.save(tmp_path / "1.npy", feeds["a"])
    np.save(tmp_path / "k=2.npy", feeds["a=b"])
    done = infer(difference(), "--input", "a=b=k=2.npy", "--input=a=1.npy", "--backend", backend)
    assert done.stdout.splitlines() == [
        "out/deep/output_0.npy  r  float32 [2,3]",
        "out/deep/output_1.npy  d  float32 [2,3]",
    ]
    for index, wanted in enumerate(run_onnxruntime(difference(), feeds).values()):
        assert_agree(np.load(tmp_path / f"out/deep/output_{index}.npy"), wanted, 1e-6)


def check_passes_through(infer, tmp_path, array, contents):
    (tmp_path / "k=v.npy").write_bytes(contents)
    done = infer(identity(array.dtype), "--input", "k=v.npy")
    assert done.returncode == 0, done.stderr
    output = tmp_path / "out/deep/output_0.npy"
    np.testing.assert_array_equal(np.load(output), array, strict=True)
    assert (output.stat().st_size - array.nbytes) % 64 == 0


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_order_and_format_version(infer, tmp_path, dtype):
    array = (np.arange(24) * 1237 % 7919).astype(dtype).reshape(2, 3, 4)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for variant, major in [(array, 1), (swapped, 2), (array.copy("F"), 3), (swapped.copy("F"), 1)]:
        check_passes_through(infer, tmp_path, array, npy_bytes(variant, (major, 0)))


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0, 3), (1,) * 12])
def test_shapes(infer, tmp_path, shape):
    array = np.full(shape, 1.5, np.float32)
    check_passes_through(infer, tmp_path, array, npy_bytes(array))


def test_float32_stands_in_for_bfloat16(infer, tmp_path):
    array = np.float32([1.00390625, 3.14159, -1e30])
    np.save(tmp_path / "x.npy", array)
    assert infer(identity(ml_dtypes.bfloat16), "--input", "x.npy").returncode == 0
    wanted = array.astype(ml_dtypes.bfloat16).astype(np.float32)
    np.testing.assert_array_equal(np.load(tmp_path / "out/deep/output_0.npy"), wanted, strict=True)


GOOD = npy_bytes(np.zeros((2, 3), np.float32))
BAD_FILES = {
    "x.npy: the file is empty": b"",
    "x.npy: this is not a .npy file": b"1, 2, 3, 4, 5, 6",
    "such as .npz": b"PK\x03\x04",
    "truncated within its header": GOOD[:40],
    "needs 24 bytes of data, but it has 23": GOOD[:-1],
    "version 4": GOOD.replace(b"\x01\x00", b"\x04\x00", 1),
    "no valid 'shape'": GOOD.replace(b"(2, 3)", b"(2,-3)"),
    "type '<c8'": npy_bytes(np.zeros(1, np.complex64)),
    "type '|O'": npy_bytes(np.array([None])),
    "holds records": npy_bytes(np.zeros(1, [("a", "f4")])),
    "13 axes is over the limit of 12": npy_bytes(np.zeros((1,) * 13)),
    "m.onnx: input 'x' is float64, but the model takes float32": npy_bytes(np.zeros((2, 3))),
    "has shape [3,2], but the model takes [2,3]": npy_bytes(np.zeros((3, 2), np.float32)),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_bad_input_files(infer, tmp_path, words):
    (tmp_path / "x.npy").write_bytes(BAD_FILES[words])
    done = infer(identity(np.float32, [2, 3]), "--input", "x=x.npy")
    assert done.returncode == 1
    assert words in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--input a=x.npy", 1, "input 'a=b' was not given; pass --input a=b=FILE.npy"),
        ("--input c=x.npy", 1, "no input 'c'; its inputs are: 'a', 'a=b'"),
        ("--input a=absent.npy", 1, "absent.npy: cannot open it"),
        ("--input x.npy", 2, "say which input 'x.npy' is for"),
        ("--input a=x.npy --input a=x.npy", 2, "input 'a' is given twice"),
        ("--backend gpu", 2, "there is no backend 'gpu'"),
    ],
)
def test_bad_bindings(infer, tmp_path, flags, status, words):
    (tmp_path / "x.npy").write_bytes(GOOD)
    done = infer(difference(), *flags.split())
    assert done.returncode == status
    assert words in done.stderr


def test_unsupported_operators_are_all_named(infer):
    nodes = [
        helper.make_node("Foo", ["x"], ["a"], "one"),
        helper.make_node("Bar", ["a"], ["y"], "two"),
    ]
    done = infer(make_model(nodes, {"x": [1]}, {"y": [1]}))
    assert done.returncode == 1
    assert done.stderr.startswith("tenon: m.onnx: ")
    assert all(word in done.stderr for word in ["Foo", "one", "Bar", "two"])
    assert "\\x0a" not in done.stderr
