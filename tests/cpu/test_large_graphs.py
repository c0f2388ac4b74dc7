"""Random graphs so large that the engine joins, defers and cuts their steps, against ONNX Runtime.

Each of those has tests of its own. These are for where they meet.
"""

import math

import numpy as np
import pytest
from onnx import helper

import tenon
from support.graphs import Graph
from support.oracle import assert_agree, run_onnxruntime

MOST_ELEMENTS = 4 << 20
NONE = np.zeros(0, np.float32)


def ints(*values):
    return np.array(values)


def conv(g, x, channels, kernel=1, stride=1, group=1):
    weights = g.weights(channels, g.shape(x)[1] // group, kernel, kernel)
    pads = g.one_of([[kernel // 2] * 4] * 3 + [g.ints(0, kernel // 2, 4)])
    pads = pads if min(g.shape(x)[2:]) >= kernel else [kernel // 2] * 4
    bias = g.normal(channels) if g.rng.integers(5) else None
    return g.Conv(x, weights, bias, pads=pads, strides=[stride] * 2, group=group)


def activated(g, x):
    choices = [g.Relu, g.LeakyRelu, g.Tanh, g.HardSwish, lambda x: g.Mul(x, g.Sigmoid(x))]
    return g.one_of([*choices, lambda x: x])(x)


def widened(g, x):
    n, _, h, w = g.shape(x)
    return activated(g, conv(g, x, min(g.one_of([40, 64, 99]), MOST_ELEMENTS // (n * h * w))))


def batch_norm(g, x):
    channels = g.shape(x)[1]
    return g.BatchNormalization(x, *g.normal(3, channels), 0.5 + g.normal(channels) ** 2)


# ---- Blocks, from an image to an image


def plain(g, x):
    return activated(g, conv(g, x, g.one_of([16, 20, 24]), g.one_of([1, 3, 3, 5])))


def strided(g, x):
    return activated(g, conv(g, widened(g, x), g.one_of([48, 67]), 3, 2))


def inverted_residual(g, x):
    wide = widened(g, x)
    channels = g.shape(wide)[1]
    y = conv(g, wide, channels, g.one_of([1, 3, 3, 5]), g.one_of([1, 1, 2]), channels)
    return conv(g, activated(g, y), g.shape(x)[1])


def normalised_halves(g, x):
    first, second = g.Split(conv(g, x, 24), ints(9, 15), axis=1, outputs=2)
    # A small epsilon would blow the rounding of a nearly constant channel up.
    by_instance = g.InstanceNormalization(first, *g.normal(2, 9), epsilon=0.1)
    other = activated(g, plain(g, x)) if g.rng.integers(4) == 0 else x
    joined = activated(g, g.Concat(by_instance, batch_norm(g, second), axis=1))
    return g.Concat(joined, other, axis=1) if g.shape(other)[2:] == g.shape(x)[2:] else joined


def heads(g, x):
    deep = g.Relu(conv(g, x, 64))
    return g.Concat(*(activated(g, conv(g, deep, width)) for width in g.ints(1, 20, 3)), axis=1)


def patches(g, x):
    channels = g.one_of([1, 3, 7])
    weights = g.normal(g.shape(x)[1], channels, 2, 2, scale=0.2)
    return activated(g, g.ConvTranspose(x, weights, g.normal(channels), strides=[2, 2]))


def pooled_neighbours(g, x):
    wide, axis = widened(g, x), g.one_of([1, 2, 3])
    wide = g.one_of([batch_norm, lambda g, x: g.Mul(x, g.Softmax(x, axis=axis))])(g, wide)
    summary = g.one_of([g.ReduceMax, g.ReduceMean])(wide, ints(axis))
    return g.Add(x, summary if axis == 1 else conv(g, summary, g.shape(x)[1]))


def matrices(g, x):
    """A matrix for all pixels, or one for each column of them."""
    _, channels, _, width = g.shape(x)
    rows = g.Transpose(g.Tanh(x), perm=[0, 3, 2, 1])
    wide = g.MatMul(rows, g.normal(*g.one_of([[], [width]]), channels, 48, scale=channels**-0.5))
    return g.Transpose(g.MatMul(activated(g, wide), g.normal(48, 9, scale=0.2)), perm=[0, 3, 2, 1])


def resampled(g, x):
    n, channels, h, w = g.shape(x)
    choices = [
        lambda: g.Resize(x, NONE, NONE, ints(n, channels, h + 9, w), mode="linear"),
        lambda: g.MaxPool(x, kernel_shape=[5, 5], pads=[2] * 4),
        lambda: g.Slice(x, ints(-1), ints(-w - 1), ints(3), ints(-1)),
        lambda: g.Pad(x, ints(0, 0, 1, 0, 0, 1, 0, 2)),
        lambda: g.Transpose(x, perm=[0, 1, 3, 2]),
        lambda: g.Gather(x, g.rng.permutation(h), axis=2),
    ]
    return g.one_of(choices)()


def through_a_branch(g, x):
    """This also ends the stage."""

    def branch(op):
        name = f"{op} {len(g.types)}"
        node = helper.make_node(op, [x], [name])
        return helper.make_graph([node], name, [], [helper.make_value_info(name, g.types[x])])

    condition, y = g.input(data=g.rng.integers(2) == 0), f"v{len(g.types)}"
    branches = {"then_branch": branch("Neg"), "else_branch": branch("Abs")}
    g.nodes.append(helper.make_node("If", [condition], [y], **branches))
    g.types[y] = g.types[x]
    return y


BLOCKS = [plain, plain, strided, inverted_residual, inverted_residual, normalised_halves, heads]
BLOCKS += [patches, pooled_neighbours, pooled_neighbours, matrices, resampled, through_a_branch]


# ---- Graphs


def first_image(g):
    n, h, w = g.one_of([(1, *g.ints(90, 130, 2)), (2, *g.ints(64, 90, 2)), (2, 131, 127)])
    if g.rng.integers(3):
        return g.input(n, g.one_of([3, 8, 17]), h, w)
    cells = g.rng.permutation(n * h * w)[: g.one_of([1, 30, 900]), None]
    canvas = g.ConstantOfShape(ints(n * h * w, 16))
    rows = g.ScatterND(canvas, g.input(data=cells), g.input(len(cells), 16))
    return g.Transpose(g.Reshape(rows, ints(n, h, w, 16)), perm=[0, 3, 1, 2])


def large_graph(seed):
    g = Graph(seed)
    images = [first_image(g)]
    for _ in range(4):
        x = images[-1] if g.rng.integers(5) else g.one_of(images)
        if math.prod(g.shape(x)[2:]) > 150 * 150:
            x = g.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2])
        y = g.one_of(BLOCKS)(g, x)
        other = g.one_of(images)
        if g.shape(other) == g.shape(y):
            y = activated(g, g.Add(y, other))
        elif g.shape(other)[2:] == g.shape(y)[2:] and g.rng.integers(3) == 0:
            y = g.Concat(other, y, axis=1)
        images.append(y)
    # Any value may be wanted as well, which rules out some ways of running its block.
    read = {name for node in g.nodes for name in node.input}
    also = [g.one_of(g.nodes).output[0] for _ in range(g.one_of([0, 0, 1, 3]))]
    return g, list(dict.fromkeys([*(y for y in images[1:] if y not in read), *also]))


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(6, 60))]
)
def test_large_graph(monkeypatch, seed):
    g, outputs = large_graph(seed)
    model = g.model(*outputs, dynamic=seed % 4 == 3).SerializeToString()
    expected = run_onnxruntime(model, g.feeds, optimize=False)
    for isa, threads in [("", 1), ("", g.one_of([2, 3, 16])), ("generic", 2)]:
        monkeypatch.setenv("TENON_ISA", isa)
        session = tenon.Session(model, threads=threads)
        first = session.run(g.feeds)
        assert_agree(first, expected, 1e-4)
    np.testing.assert_equal(session.run(g.feeds), first)
