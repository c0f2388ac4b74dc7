"""Layers that the engine merges or takes apart, against ONNX Runtime."""

import numpy as np
import pytest

from support.graphs import Graph


def kernels(profile, g, *outputs, flags=()):
    steps = profile(g.model(*outputs), *flags)
    return [step["kernel"] for step in steps if step["kernel"] != "copy"]


@pytest.mark.parametrize("seed", range(12))
def test_winograd_at_stride_two(profile, monkeypatch, seed):
    monkeypatch.setenv("TENON_ISA", ["generic", "avx2", ""][seed % 3])
    g = Graph(seed)
    depth, columns = g.ints(96, 130, 2)
    x = g.input(g.one_of([1, 2]), depth, *g.ints(61, 68, 2))
    w = g.weights(columns, depth, 3, 3)
    y = g.LeakyRelu(g.Conv(x, w, g.normal(columns), strides=[2, 2], pads=g.ints(0, 1, 4)))
    g.check(y)
    assert kernels(profile, g, y) == ["winograd 4x4"]


def normalised(g, x, by_instance):
    channels = g.shape(x)[1]
    scale, bias = g.normal(channels), g.normal(channels)
    if by_instance:
        return g.InstanceNormalization(x, scale, bias, epsilon=g.one_of([1e-5, 0.1]))
    return g.BatchNormalization(x, scale, bias, g.normal(channels), 0.5 + g.normal(channels) ** 2)


@pytest.mark.parametrize("seed", range(30))
def test_concat_of_normalised_parts(seed):
    g = Graph(seed)
    widths = [g.one_of([3, 8, 9, 16, 17, 24]) for _ in range(g.one_of([2, 2, 3, 5]))]
    x = g.input(g.one_of([1, 2]), 4, *g.ints(2, 40, 2))
    x = g.Conv(x, g.weights(sum(widths), 4, 1, 1), g.normal(sum(widths)))
    pieces = g.Split(x, np.array(widths), axis=1, outputs=len(widths))
    parts = [normalised(g, piece, g.rng.integers(3)) for piece in pieces]
    y = g.one_of([g.Relu, g.Sigmoid, g.Identity])(g.Concat(*parts, axis=1))
    g.check(y, *g.one_of([[], [], [], parts[:1]]))


def test_such_a_concat_is_one_step(profile):
    g = Graph()
    halves = g.Split(g.input(1, 32, 20, 20), np.array([16, 16]), axis=1, outputs=2)
    y = g.Relu(g.Concat(*(normalised(g, half, i) for i, half in enumerate(halves)), axis=1))
    assert kernels(profile, g, y) == ["instance norm"]


def head(g, x, width, **window):
    return g.Conv(x, g.weights(width, g.shape(x)[1], 1, 1), g.normal(width), **window)


@pytest.mark.parametrize("opset", [9, 19])
def test_narrow_heads_are_one_product(profile, opset):
    g = Graph(opset=opset)
    x = g.input(2, 64, 9, 11)
    outputs = [g.Sigmoid(head(g, x, 18)), head(g, x, 42), head(g, x, 12), head(g, x, 3)]
    g.check(*outputs)
    assert kernels(profile, g, *outputs) == ["pointwise", "map"]


def test_heads_with_other_windows_stay_apart():
    g = Graph()
    x = g.input(1, 64, 9, 11)
    strided, padded = head(g, x, 3, strides=[2, 1]), head(g, x, 5, pads=[0, 1, 0, 0])
    g.check(head(g, x, 2), strided, padded, head(g, x, 4), g.Conv(x, g.weights(2, 64, 1, 1)))


@pytest.mark.parametrize("window", [[5, 5], [13, 9], [7, 3]])
def test_a_wide_pool(window):
    g = Graph()
    x = g.input(data=-1 - g.normal(2, 19, 20, 17) ** 2)
    pads = [side // 2 for side in window] * 2
    g.check(*(g.MaxPool(x, kernel_shape=window, pads=pads, strides=[s, 1]) for s in (1, 3)))


@pytest.mark.parametrize("seed", range(12))
def test_transposed_convolution_of_few_channels(seed):
    g = Graph(seed)
    window, channels = g.ints(1, 4, 2), g.one_of([1, 2, 7])
    x = g.input(g.one_of([1, 2]), 16, *g.ints(1, 9, 2))
    bias = g.one_of([None, g.normal(channels)])
    y = g.ConvTranspose(x, g.weights(16, channels, *window), bias, strides=window)
    y = g.one_of([g.Sigmoid, g.Identity])(y)
    g.check(g.Concat(y, g.input(*g.shape(y)), axis=1) if seed % 3 == 0 else y)


@pytest.mark.parametrize("seed", range(16))
def test_widening_before_a_depthwise_layer(profile, seed):
    g = Graph(seed)
    channels, kernel = g.ints(90, 100, 1)[0], g.one_of([[3, 3], [3, 3], [5, 5], [1, 3], [2, 2]])
    x = g.input(g.one_of([1, 3]), 12, g.ints(150, 160, 1)[0], 21)
    x = g.Conv(x, g.weights(channels, 12, 1, 1), g.one_of([None, g.normal(channels)]))
    x = g.one_of([g.Relu, g.HardSwish, g.Identity])(x)
    window = {"strides": g.ints(1, 3, 2), "pads": g.ints(0, 1, 4), "group": channels}
    y = g.Relu(g.Conv(x, g.weights(channels, 1, *kernel), g.normal(channels), **window))
    g.check(y, threads=g.one_of([1, 2, 3]))
    if seed == 0:
        assert kernels(profile, g, y, flags=["--threads", 1]) == ["pointwise, depthwise"]
