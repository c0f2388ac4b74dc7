import gc
import linecache
import pickle
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

import tenon
from support.oracle import assert_agree, make_model, run_onnxruntime
from tenon._library import lib

DTYPES = [np.bool_, np.float16, np.float32, np.float64, ml_dtypes.bfloat16]
DTYPES += [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
GRID = np.arange(24, dtype=np.float32).reshape(4, 6)


def identity_model(dtype=np.float32, shape=("rows", "columns")):
    nodes = [make_node("Identity", ["x"], ["y"])]
    return make_model(nodes, {"x": (dtype, shape)}, ["y"]).SerializeToString()


def identity(*arguments):
    return tenon.Session(identity_model(*arguments))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_inputs_bind_by_name_and_outputs_keep_the_graphs_order(backend):
    nodes = [make_node("Add", ["a", "b"], ["m"]), make_node("Sub", ["a", "b"], ["z"])]
    feeds = {"a": GRID, "b": GRID**2}
    model = make_model(nodes, feeds, ["z", "m"])
    session = tenon.Session(model.SerializeToString(), backend=backend, threads=1)
    assert (session.backend, session.threads) == (backend, 1)
    assert_agree(session.run(dict(reversed(feeds.items()))), run_onnxruntime(model, feeds), 0)


@pytest.mark.parametrize("kind", ["str", "Path", "bytearray", "memoryview"])
def test_a_model_is_a_path_or_bytes(kind, tmp_path):
    data, path = identity_model(), tmp_path / "modèle.onnx"
    path.write_bytes(data)
    sources = {"str": str(path), "Path": path, "bytearray": bytearray(data)}
    session = tenon.Session(sources.get(kind, memoryview(data)))
    assert_agree(session.run({"x": GRID})["y"], GRID, 0)


def test_inputs_and_outputs_are_described():
    nodes = [make_node("Identity", ["x"], ["y"])]
    model = make_model(nodes, {"x": (np.int64, ["batch", 3, None])}, {"y": (np.int64, ["n", 3, 2])})
    session = tenon.Session(model.SerializeToString())
    assert session.inputs == (tenon.ValueInfo("x", "int64", ("batch", 3, None)),)
    assert session.outputs == (tenon.ValueInfo("y", "int64", ("n", 3, 2)),)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_every_type_and_shape_passes_through(dtype, shape):
    x = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)
    assert_agree(identity(dtype, shape).run({"x": x})["y"], x, 0)


@pytest.mark.parametrize(
    "x",
    [
        GRID.T,
        GRID[::-1, ::2],
        np.broadcast_to(GRID[0], (3, 6)),
        GRID.astype(GRID.dtype.newbyteorder()),
        np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1).reshape(4, 6),
    ],
    ids=["transposed", "strided", "broadcast", "byte-swapped", "unaligned"],
)
def test_any_layout_is_accepted(x):
    assert_agree(identity().run({"x": x})["y"], x.astype(np.float32), 0)


@pytest.mark.parametrize(("order", "copies"), [("C", 0), ("F", 1)])
def test_only_a_strided_input_is_copied(order, copies):
    session, x = identity(), np.ones((1024, 1024), np.float32, order=order)
    x.flags.writeable = False
    tracemalloc.start()  # Sees NumPy's allocations, and not Tenon's.
    try:
        session.run({"x": x})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak // x.nbytes == copies


def test_an_output_is_the_callers_and_is_freed_with_its_last_view():
    identity().run({"x": GRID})  # Whatever the process allocates once.
    gc.collect()
    before = lib.tenon_memory_in_use()
    session = identity()
    row = session.run({"x": GRID})["y"][1]
    session.run({"x": -GRID})
    del session
    row += 1
    assert_agree(row, GRID[1] + 1, 0)
    assert lib.tenon_memory_in_use() > before
    del row
    assert lib.tenon_memory_in_use() == before


def test_other_threads_go_on_during_a_run():
    x = np.ones((256, 256), np.float32)
    model = make_model([make_node("MatMul", ["x", "x"], ["y"])], {"x": x}, ["y"])
    session = tenon.Session(model.SerializeToString(), threads=1)
    lines, done, runner = set(), threading.Event(), threading.get_ident()

    def watch():
        while not done.is_set():
            frame = sys._current_frames()[runner]
            lines.add(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
            time.sleep(0)

    # With no forced switches, the watcher sees only the lines that give up the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(1000):
            session.run({"x": x})
            if any("call(*arguments, options)" in line for line in lines):
                return
        pytest.fail("no other thread ran during 1000 runs")
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(interval)


def test_threads_share_a_session():
    session = identity()
    inputs = [np.full((n, 5), n, np.float32) for n in range(64)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: session.run({"x": x})["y"], inputs))
    for result, x in zip(results, inputs, strict=True):
        assert_agree(result, x, 0)


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({"x": GRID.astype(np.float64)}, ["'x'", "float64", "float32"]),
        ({"x": GRID.astype(np.complex64)}, ["'x'", "complex64"]),
        ({"x": None}, ["'x'", "object"]),
        ({"x": GRID[0]}, ["'x'", "[6]"]),
        ({"x\0y": GRID}, ["NUL"]),
        ({"x": GRID, "extra": GRID}, ["'extra'"]),
        ({}, ["'x'"]),
    ],
)
def test_a_wrong_input_is_named_and_the_session_lives_on(feeds, words):
    session = identity()
    with pytest.raises(tenon.Error) as caught:
        session.run(feeds)
    assert all(word in str(caught.value) for word in words), caught.value
    assert_agree(session.run({"x": GRID})["y"], GRID, 0)


@pytest.mark.parametrize("option", ["backend", "device", "precision"])
def test_an_unknown_option_value_is_named(option):
    with pytest.raises(tenon.Error, match="abacus"):
        tenon.Session(identity_model(), **{option: "abacus"})


def test_arguments_of_the_wrong_kind_are_type_errors():
    with pytest.raises(TypeError, match="a path or the bytes"):
        tenon.Session(make_model([], {}, []))
    with pytest.raises(TypeError, match="takes a dict"):
        identity().run(GRID)


def test_an_error_has_a_status_and_crosses_processes(tmp_path):
    with pytest.raises(tenon.Error, match=r"absent\.onnx") as caught:
        tenon.Session(tmp_path / "absent.onnx")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.status, str(copy)) == ("io", str(caught.value))


def test_bfloat16_without_ml_dtypes_says_what_to_install():
    cast = make_node("Cast", ["x"], ["y"], to=TensorProto.BFLOAT16)
    script = """
import sys
sys.modules["ml_dtypes"] = None
import numpy, tenon
tenon.Session(sys.stdin.buffer.read()).run({"x": numpy.ones(2, "float32")})
"""
    model = make_model([cast], {"x": [2]}, ["y"]).SerializeToString()
    result = subprocess.run([sys.executable, "-c", script], input=model, capture_output=True)
    assert b"tenon.Error: output 'y' is bfloat16" in result.stderr
    assert b"pip install ml_dtypes" in result.stderr
