"""For tests of an installed copy: a clean environment, and a detector whose answers are known."""

import os
import subprocess

import numpy as np
import pytest
from onnx.helper import make_node
from PIL import Image

import tenon

from .oracle import make_model


def run(*command, cwd=None, status=0, **variables):
    """Runs a program with nothing in its environment that points at the checkout."""
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH", "TENON_PACKAGE_PATH")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    env |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def no_packages(folder):
    """Variables under which pkg-config finds nothing."""
    return {"PKG_CONFIG_LIBDIR": folder / "nothing", "PKG_CONFIG_PATH": ""}


def write_detector(folder):
    """Writes detector.onnx, which has one box whose scores are the means of red, green and blue,
    and photo.jpg. Returns the score, box and label that it must find there."""
    nodes = [
        make_node("GlobalAveragePool", ["image"], ["means"]),
        make_node("Reshape", ["means", "shape"], ["scores"]),
        make_node("Identity", ["box"], ["boxes"]),
    ]
    constants = {"shape": np.int64([1, 1, 3]), "box": np.float32([[[2, 4, 12, 8]]])}
    model = make_model(nodes, {"image": [1, 3, 16, 16]}, ["boxes", "scores"], constants)
    recipe = {"task": "detect", "head": "boxes", "resize": "stretch", "mean": 0, "std": 255}
    packed = tenon.Model(model.SerializeToString()).pack(labels=["red", "green", "blue"], **recipe)
    packed.save(folder / "detector.onnx")
    Image.new("RGB", (64, 32), (40, 200, 90)).save(folder / "photo.jpg")
    with Image.open(folder / "photo.jpg") as photo:
        green = np.asarray(photo)[..., 1].mean() / 255
    return pytest.approx(green, abs=1e-3), pytest.approx([8, 8, 48, 16]), "green"
