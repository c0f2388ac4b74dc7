"""Stopping a run: with Ctrl-C, and from another thread."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

import tenon
from support.oracle import make_model

BLACK, WHITE = (np.full((1, 3, 4, 4), level, np.float32) for level in (0, 255))


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """It loops for years on a white image, and not at all on a black one. Both give [[1, 2]]."""
    info = helper.make_tensor_value_info
    state = [info("go", TensorProto.BOOL, []), info("v", TensorProto.FLOAT, [1, 2])]
    after = [info("again", TensorProto.BOOL, []), info("w", TensorProto.FLOAT, [1, 2])]
    steps = [make_node("Identity", ["go"], ["again"]), make_node("Abs", ["v"], ["w"])]
    loop = helper.make_graph(steps, "body", [info("i", TensorProto.INT64, []), *state], after)
    info_in = [info("j", TensorProto.INT64, []), info("on", TensorProto.BOOL, [])]
    outer = helper.make_graph(
        [
            make_node("Identity", ["on"], ["still"]),
            make_node("Loop", ["trips", "true", "a"], ["b"], body=loop),
        ],
        "outer",
        [*info_in, info("a", TensorProto.FLOAT, [1, 2])],
        [info("still", TensorProto.BOOL, []), info("b", TensorProto.FLOAT, [1, 2])],
    )
    nodes = [
        make_node("ReduceMax", ["x"], ["level"], keepdims=0),
        make_node("Mul", ["level", "scale"], ["scaled"]),
        make_node("Cast", ["scaled"], ["trips"], to=TensorProto.INT64),
        make_node("Loop", ["trips", "true", "start"], ["y"], body=outer),
    ]
    constants = {"scale": np.float32(2000), "true": np.array(True), "start": np.float32([[1, 2]])}
    model = make_model(nodes, {"x": BLACK}, {"y": (np.float32, [1, 2])}, constants, opset=13)
    path = tmp_path_factory.mktemp("slow") / "slow.onnx"
    path.write_bytes(model.SerializeToString())
    return path


PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import tenon

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.
path = sys.argv[1]
black, white = ({"x": np.full((1, 3, 4, 4), level, np.float32)} for level in (0, 255))

def press_during(run):
    # Time spent computing shows that the run is under way, however busy the machine is.
    def press(start=time.process_time()):
        while time.process_time() < start + 0.05:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=press, daemon=True).start()
    try:
        return run()
    except KeyboardInterrupt:
        print("interrupted")
"""


def child(code, model):
    command = [sys.executable, "-c", PRELUDE + code, model]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_ctrl_c_stops_sessions_and_pipelines_which_stay_usable(slow):
    code = """
for backend in "cpu", "reference", "onnxruntime":
    session = tenon.Session(path, backend, threads=1)
    press_during(lambda: session.run(white))
    print(session.run(black)["y"])
classify = tenon.Pipeline(path, task="classify")
for cancel in None, tenon.Cancel():
    press_during(lambda: classify(np.full((4, 4, 3), 255, np.uint8), cancel=cancel))
    print(classify(np.zeros((4, 4, 3), np.uint8), cancel=cancel).classes)
"""
    assert child(code, slow) == 3 * ["interrupted", "[[1. 2.]]"] + 2 * ["interrupted", "[1 0]"]


def test_ctrl_c_goes_to_whichever_handler_python_has(slow):
    code = """
import faulthandler
session = tenon.Session(path)
session.run(black)
press_during(lambda: session.run(white))  # Straight after a short run.

signal.signal(signal.SIGINT, signal.default_int_handler)  # As Jupyter does for each cell.
time.sleep(0.2)
press_during(lambda: session.run(white))

faulthandler.register(signal.SIGINT, open(os.devnull, "w"), chain=True)  # Another library's.
time.sleep(0.2)
press_during(lambda: session.run(white))
faulthandler.unregister(signal.SIGINT)

session.run(black)
cancel = tenon.Cancel()
signal.signal(signal.SIGINT, lambda *_: cancel.request())
try:
    press_during(lambda: session.run(white, cancel=cancel))
except tenon.Error as error:
    print(error.status)

def relent(*_):  # It raises nothing, so the run starts again, and now finds a black image.
    white["x"][...] = 0
signal.signal(signal.SIGINT, relent)
print(press_during(lambda: session.run(white))["y"])

signal.signal(signal.SIGINT, signal.SIG_IGN)
session.run(black)
os.kill(os.getpid(), signal.SIGINT)
print("ignored")
"""
    assert child(code, slow) == [*3 * ["interrupted"], "cancelled", "[[1. 2.]]", "ignored"]


def test_the_default_action_still_ends_the_process(slow):
    code = "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
    code += "press_during(lambda: tenon.Session(path).run(white))"
    done = subprocess.run([sys.executable, "-c", PRELUDE + code, slow], timeout=120)
    assert done.returncode == -signal.SIGINT


def test_one_request_stops_the_runs_of_every_thread(slow):
    session, cancel = tenon.Session(slow, threads=1), tenon.Cancel()

    def status():
        with pytest.raises(tenon.Error) as caught:
            session.run({"x": WHITE}, cancel=cancel)
        return caught.value.status

    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(status) for _ in range(2)]
        threading.Timer(0.1, cancel.request).start()
        assert [status(), *(other.result() for other in others)] == 3 * ["cancelled"]
    assert (cancel.requested, status()) == (True, "cancelled")
    assert session.run({"x": BLACK})["y"].tolist() == [[1, 2]]
    cancel.reset()
    assert session.run({"x": BLACK}, cancel=cancel)["y"].tolist() == [[1, 2]]
    with pytest.raises(TypeError, match=r"tenon\.Cancel, not Event"):
        session.run({"x": BLACK}, cancel=threading.Event())


def test_a_stream_of_short_runs_is_not_prepared_for_anew(slow, monkeypatch):
    class Spy:
        def __getattr__(self, name):
            calls.append(name)
            return getattr(tenon._library.lib, name)

    calls, session = [], tenon.Session(slow)
    session.run({"x": BLACK})
    later = time.monotonic() + 1
    monkeypatch.setattr(tenon._cancel, "monotonic", lambda: later)
    monkeypatch.setattr(tenon._cancel, "lib", Spy())
    for _ in range(100):
        session.run({"x": BLACK})
    assert calls == ["tenon_cancel_on_interrupt"]


def test_ctrl_c_inside_a_progress_message_is_not_lost(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    def build(_options):
        news = tenon._library.ffi.new("tenon_progress *", [text])
        tenon._progress.LISTENER(tenon._library.ffi.NULL, news)
        return next(statuses)

    text = tenon._library.to_c("building", "the text")
    statuses = iter([tenon._library.lib.TENON_ERROR_CANCELLED, 0])
    monkeypatch.setattr(tenon._progress._LOGGER, "debug", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tenon._cancel.Runner("tensorrt").run(None, build)


def test_nor_is_it_while_verifying(monkeypatch):
    def interrupted(*arguments):
        tenon._cancel.defer(KeyboardInterrupt())
        return tenon._library.make(*arguments)

    model = tenon.Model.create(17)
    graph = model.graph
    graph.add_output(graph.add_node("Neg", [graph.add_input("x", "float32", [4])]).output)
    monkeypatch.setattr(tenon._verify, "make", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.verify()
    assert tenon.Session(model).backend == "cpu"
