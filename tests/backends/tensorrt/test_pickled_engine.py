"""A session of an engine file travels too, on the doubles."""

import subprocess
import sys

import onnx
from onnx.helper import make_node

from support.oracle import make_model

CODE = """
import os, pickle, numpy, tenon
sent = pickle.dumps(tenon.Session("m.engine"))
os.unlink("m.engine")
session = pickle.loads(sent)
print(session.backend, session.run({"x": numpy.float32([[-1, 2]])})["y"])
"""


def test_an_engine_needs_no_file_once_it_is_pickled(trt, doubles, tmp_path):
    model = make_model([make_node("Relu", ["x"], ["y"])], {"x": [1, 2]}, ["y"])
    onnx.save(model, tmp_path / "m.onnx")
    trt("build", "m.onnx", "-o", "m.engine")
    said = subprocess.check_output([sys.executable, "-c", CODE], env=doubles, cwd=tmp_path)
    assert said == b"tensorrt [[0. 2.]]\n"
