"""Convolutions after a scatter into zeros, against ONNX Runtime, which computes every pixel."""

import numpy as np
import pytest
from onnx import numpy_helper

import tenon
from support.graphs import Graph
from support.oracle import assert_agree, run_onnxruntime


def zeros(g, form, *shape):
    if form == 0:
        return np.zeros(shape, np.float32)
    if form == 1:
        return g.Expand(0.0, np.array(shape))
    return g.ConstantOfShape(np.array(shape))


def scattered(g, cells, channels, size, form=2, images=1):
    """An image [images, channels, *size] with seeded values at these cells."""
    pixels, values = images * size[0] * size[1], g.input(len(cells), channels)
    if form == 3:
        columns = g.Expand(g.input(data=cells[None]), np.array([channels, len(cells)]))
        canvas = zeros(g, 2, channels, pixels)
        rows = g.Transpose(g.ScatterElements(canvas, columns, g.Transpose(values), axis=1))
    else:
        rows = g.ScatterND(zeros(g, form, pixels, channels), g.input(data=cells[:, None]), values)
    return g.Transpose(g.Reshape(rows, np.array([images, *size, channels])), perm=[0, 3, 1, 2])


def layer(g, x, channels=24, kernel=3, **window):
    weights = g.weights(channels, g.shape(x)[1] // window.get("group", 1), kernel, kernel)
    return g.Conv(x, weights, g.normal(channels), **{"pads": [kernel // 2] * 4} | window)


@pytest.mark.parametrize("seed", range(48))
def test_random_layers(seed):
    g = Graph(seed)
    size, images = g.ints(50, 90, 2), g.one_of([1, 1, 2])
    pixels = images * size[0] * size[1]
    cells = g.rng.permutation(pixels)[: g.one_of([0, 1, 5, 40, 400, pixels])]
    x = scattered(g, cells, g.one_of([16, 24]), size, seed % 4, images)
    outputs = []
    for _ in range(4):
        kernel = g.one_of([1, 3, 3, 3, 5])
        unusual = [{"strides": [2, 1]}, {"dilations": [1, 2]}, {"group": 2}]
        window = g.one_of([{}, {}, {}, {"pads": g.ints(0, kernel - 1, 4)}, *unusual])
        y = g.one_of([g.Relu, g.Sigmoid, g.Identity])(layer(g, x, 24, kernel, **window))
        x = g.Add(y, g.input(*g.shape(y))) if g.rng.integers(8) == 0 else y
        outputs += g.one_of([[x], [], [], []])
    g.check(*dict.fromkeys([*outputs, x]))


def backbone(g, form=2):
    x = scattered(g, np.array([1, 1000]), 16, [96, 96], form)
    return g.Relu(layer(g, g.Relu(layer(g, g.Relu(layer(g, x, strides=[2, 2]))))))


def kernels(profile, model):
    return [step["kernel"].split()[0] for step in profile(model) if step["op"] == "Conv"]


@pytest.mark.parametrize("form", range(4))
def test_each_way_of_writing_it_is_found(profile, form):
    g = Graph()
    assert kernels(profile, g.model(backbone(g, form))).count("sparse") == 3


def test_a_scatter_into_ones_is_dense(profile):
    g = Graph()
    model = g.model(backbone(g))
    one = numpy_helper.from_array(np.ones(1, np.float32))
    model.graph.node[0].attribute.add(name="value", t=one, type="TENSOR")
    assert "sparse" not in kernels(profile, model)


def test_each_run_finds_its_own_pixels():
    g = Graph()
    model = g.model(backbone(g)).SerializeToString()
    session = tenon.Session(model)
    for cells in g.rng.permutation(96 * 96)[:12].reshape(6, 2, 1):
        feeds = g.feeds | {"v3": cells}
        assert_agree(session.run(feeds), run_onnxruntime(model, feeds), 1e-4)


def test_a_nan_stays_near_its_pillar():
    g = Graph()
    model = g.model(layer(g, layer(g, layer(g, scattered(g, np.array([3000]), 16, [96, 96])))))
    g.feeds["v0"][0, 0] = np.nan
    (found,) = tenon.Session(model.SerializeToString()).run(g.feeds).values()
    (expected,) = run_onnxruntime(model, g.feeds).values()
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected))
