"""Batches of large images, which the engine may run an item at a time, against ONNX Runtime."""

import numpy as np
import pytest

from support.graphs import Graph

ITEMS, SIDE = 3, 260


def ints(*values):
    return np.array(values)


def by_item(profile, g, x, *outputs):
    """Checks the outputs, and says whether the first layer ran once for each item."""
    g.check(*outputs)
    steps = [step for step in profile(g.model(*outputs)) if step["name"] == x]
    return all(step["shape"].startswith("[1,") for step in steps)


def wide_image(g):
    return g.Conv(g.input(ITEMS, 3, SIDE, SIDE), g.weights(16, 3, 1, 1))


def test_items_that_stay_apart(profile):
    g, none = Graph(opset=13), np.zeros(0, np.float32)
    x = wide_image(g)
    small = g.MaxPool(g.Pad(x, ints(0, 0, 1, 1, 0, 0, 1, 1)), kernel_shape=[4, 4], strides=[4, 4])
    first, second = g.Split(small, ints(8, 8), axis=1, outputs=2)
    resized = g.Resize(first, none, none, ints(ITEMS, 8, 65, 30), mode="linear")
    joined = g.Concat(resized, g.Slice(second, ints(-ITEMS, 5), ints(ITEMS, 9), ints(0, 3)), axis=3)
    pooled = g.Flatten(g.GlobalAveragePool(g.Add(joined, g.input(ITEMS, 8, 1, 1))))
    scores = g.Softmax(g.Gemm(pooled, g.normal(8, 5), g.normal(5)))
    assert by_item(profile, g, x, scores, joined, g.Shape(joined))


MIXERS = {
    "softmax": lambda g, x: g.Softmax(x, axis=0),
    "mean": lambda g, x: g.Sub(x, g.ReduceMean(x, ints(0))),
    "constant for each": lambda g, x: g.Mul(x, g.normal(ITEMS, 1, 1, 1)),
    "reversed": lambda g, x: g.Slice(x, ints(-1), ints(-9), ints(0), ints(-1)),
    "shifted": lambda g, x: g.Pad(x, ints(1, 0, 0, 0, -1, 0, 0, 0)),
    "swapped": lambda g, x: g.Transpose(x, perm=[2, 1, 0, 3]),
    "gram": lambda g, x: g.Gemm(g.Flatten(x), g.Flatten(x), transB=1),
    "bias for each": lambda g, x: g.Gemm(g.Flatten(x), g.normal(144, 2), g.normal(ITEMS, 2)),
    "weights given": lambda g, x: g.Conv(x, g.input(ITEMS, 16, 1, 1)),
    "gathered": lambda g, x: g.Gather(x, ints(2, 0, 1)),
}


@pytest.mark.parametrize("mixer", MIXERS)
def test_items_that_meet(profile, mixer):
    g = Graph()
    x = wide_image(g)
    small = g.AveragePool(x, kernel_shape=[4, 4], strides=[100, 100])
    assert not by_item(profile, g, x, MIXERS[mixer](g, small))


def test_a_resize_whose_scale_depends_on_the_batch():
    g = Graph()
    small = g.AveragePool(wide_image(g), kernel_shape=[4, 4], strides=[50, 50])
    none, sizes = np.zeros(0, np.float32), ints(ITEMS, 16, 3, 3)
    g.check(g.Resize(small, none, none, sizes, keep_aspect_ratio_policy="not_smaller"))
