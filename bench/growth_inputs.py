"""The generated models, photos and clouds of the `growth` part, at any size."""

import math
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

import tenon

from .graphs import Constants, Shapes, make_model

WIDTH = 16  # Of the values in a generated graph: small, so that the nodes are what costs.
POINTS_PER_SQUARE_METRE = 100

node = helper.make_node


def _save_graph(path: Path, nodes: list[onnx.NodeProto], constants: Constants) -> None:
    shape = [1, WIDTH]
    path.write_bytes(make_model(nodes, {"v0": shape}, {nodes[-1].output[0]: shape}, constants))


def save_chain(path: Path, count: int) -> None:
    """With residual links, and Identities for `simplify` to remove."""
    ops = ["Sin", "Identity", "Tanh", "Neg", "Add"]
    reads = [[f"v{i}", f"v{i - 4}"] if i % 5 == 4 else [f"v{i}"] for i in range(count)]
    _save_graph(path, [node(ops[i % 5], reads[i], [f"v{i + 1}"]) for i in range(count)], {})


def save_fan(path: Path, count: int) -> None:
    """Different nodes that all read the input, and one that reads them all."""
    names = [f"v{i}" for i in range(1, count)]
    branches = [node("Elu", ["v0"], [name], alpha=i / count) for i, name in enumerate(names)]
    _save_graph(path, [*branches, node("Sum", names, ["y"])], {})


def save_weighted(path: Path, count: int) -> None:
    weights = np.random.default_rng(0).uniform(0.9, 1.1, (count, WIDTH)).astype(np.float32)
    ops = ["Add", "PRelu", "Min"]
    nodes = [node(ops[i % 3], [f"v{i}", f"w{i}"], [f"v{i + 1}"]) for i in range(count)]
    _save_graph(path, nodes, {f"w{i}": row for i, row in enumerate(weights)})


GRAPHS = {
    "chain": save_chain,
    "fan": save_fan,
    "initializers": save_weighted,
}


def photo(pixels: int) -> NDArray[np.uint8]:
    """Ramps and noise, equally hard to compress at every size."""
    side = math.isqrt(pixels)
    ramp = (np.arange(side) % 120).astype(np.uint8)
    noise = np.random.default_rng(0).integers(0, 8, (side, side, 3), np.uint8)
    return np.asarray(noise + ramp[:, None, None] + ramp[None, :, None], np.uint8)


def ground(count: int) -> NDArray[np.float32]:
    """Rows of x, y, z and intensity. More points cover a larger square."""
    side = math.sqrt(count / POINTS_PER_SQUARE_METRE)
    return np.random.default_rng(0).uniform(0, (side, side, 0.1, 1), (count, 4)).astype(np.float32)


def save_cloud(path: Path, count: int) -> None:
    """As binary PLY, ASCII PCD or KITTI's floats."""
    points = ground(count)
    if path.suffix == ".ply":
        tenon.write_points(path, points)
    elif path.suffix == ".pcd":
        header = "FIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\n"
        header += f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA ascii"
        np.savetxt(path, points, "%08.4f", header=header, comments="")
    else:
        points.tofile(path)


def save_segmenter(path: Path) -> None:
    """One level of RandLA-Net's inputs: each point is scored from its neighbours' mean."""
    nodes = [
        node("Gather", ["features", "neighbor_indices0"], ["around"]),
        node("ReduceMean", ["around"], ["mean"], axes=[1], keepdims=0),
        node("MatMul", ["mean", "w"], ["scores"]),
    ]
    weights = np.random.default_rng(0).normal(size=(3, 19)).astype(np.float32)
    inputs: Shapes = {"features": ["n", 3], "neighbor_indices0": ["n", 16]}
    outputs: Shapes = {"scores": ["n", 19]}
    path.write_bytes(make_model(nodes, inputs, outputs, {"w": weights}, ["neighbor_indices0"]))
