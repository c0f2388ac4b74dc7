"""A run at a shape that has been seen, into the outputs of the last run, allocates nothing."""

import numpy as np
import pytest
from onnx import helper

import tenon
from support.corpus_models import MODELS, declared_inputs, model_file
from support.graphs import Graph
from tenon import _tensor
from tenon._library import check, default_options, ffi, lib, to_str


def repeat(model, inputs, warm_ups=1):
    """The allocations of two runs after the warm-ups, and the kernels of the steps."""
    session = tenon.Session(model, threads=2)
    feeds, outputs = _tensor.feeds(inputs), ffi.new("tenon_tensor *[]", len(session.outputs))
    kernels, counts, held = set(), [], []

    @ffi.callback("void(void *, const tenon_step_report *)")
    def on_step(_, step):
        kernels.add(to_str(step.kernel))

    watched = default_options("tenon_run_options")
    watched.on_step = on_step
    for options in [watched] * warm_ups + [ffi.NULL] * 2:
        check(lib.tenon_session_run(session._session, feeds, len(feeds), outputs, options))
        counts.append(lib.tenon_memory_allocation_count())
        held.append(lib.tenon_memory_in_use())
    for output in outputs:
        lib.tenon_tensor_free(output)
    assert held[-1] <= held[-3]
    return counts[-1] - counts[-3], kernels


def image(g, channels=16, side=12):
    return g.input(1, channels, side, side)


def conv(g, x, kernel, channels=16, **window):
    weights = g.weights(channels, g.shape(x)[1] // window.get("group", 1), kernel, kernel)
    return g.Relu(g.Conv(x, weights, g.normal(channels), pads=[kernel // 2] * 4, **window))


def pillars(g):
    cells = g.input(data=np.array([[1], [1000]]))
    rows = g.ScatterND(g.ConstantOfShape(np.array([96 * 96, 16])), cells, g.input(2, 16))
    canvas = g.Transpose(g.Reshape(rows, np.array([1, 96, 96, 16])), perm=[0, 3, 1, 2])
    return conv(g, conv(g, canvas, 3, 24, strides=[2, 2]), 3, 24)


def indices(g, *shape):
    return g.input(data=g.rng.integers(0, 4, shape))


def resize(g, mode):
    return g.Resize(image(g), None, np.float32([1, 1, 2, 1.5]), mode=mode)


def roi_align(g):
    return g.RoiAlign(image(g), g.input(data=np.float32([[1, 1, 8, 9]])), np.array([0]))


def nms(g):
    return g.NonMaxSuppression(g.input(1, 50, 4), g.input(1, 2, 50), np.array([5]), 0.5)


def branch(g):
    x, result = g.input(4, 4), helper.make_empty_tensor_value_info
    bodies = {
        name: helper.make_graph([helper.make_node(op, [x], [op])], name, [], [result(op)])
        for name, op in [("then_branch", "Relu"), ("else_branch", "Neg")]
    }
    g.nodes.append(helper.make_node("If", [g.input(data=True)], ["chosen"], **bodies))
    return "chosen"


# Each graph, with the start of the name of a kernel that it must reach.
GRAPHS = {
    "winograd": ("winograd", lambda g: conv(g, image(g, 64, 32), 3, 64)),
    "winograd 5x5": ("winograd", lambda g: conv(g, image(g, 64, 32), 5, 64)),
    "winograd by 2": ("winograd", lambda g: conv(g, image(g, 128, 64), 3, 128, strides=[2, 2])),
    "pointwise": ("pointwise", lambda g: conv(g, image(g), 1)),
    "dilated": ("direct", lambda g: conv(g, image(g), 3, dilations=[2, 2])),
    "first layer": ("direct by rows", lambda g: conv(g, image(g, 3, 32), 7, strides=[2, 2])),
    "depthwise": ("depthwise", lambda g: conv(g, image(g), 3, group=16)),
    "transposed": (
        "transposed",
        lambda g: g.ConvTranspose(image(g), g.weights(16, 8, 4, 4), strides=[2, 2]),
    ),
    "fed weights": ("pack", lambda g: g.Conv(image(g), g.input(8, 16, 3, 3))),
    "deformable": (
        "sample",
        lambda g: g.DeformConv(image(g), g.weights(8, 16, 3, 3), image(g, 18, 10)),
    ),
    "sparse": ("sparse", pillars),
    "Gemm": ("matrix", lambda g: g.Gemm(g.input(9, 32), g.normal(32, 20), g.normal(20))),
    "MatMul": ("batched matrix", lambda g: g.MatMul(g.input(3, 9, 32), g.input(3, 32, 20))),
    "Gather": ("gather", lambda g: g.Gather(image(g), indices(g, 5), axis=1)),
    "GatherElements": ("gather", lambda g: g.GatherElements(g.input(4, 6), indices(g, 3, 6))),
    "GatherND": ("gather", lambda g: g.GatherND(g.input(4, 6, 8), indices(g, 3, 1))),
    "instance norm": (
        "instance norm",
        lambda g: g.InstanceNormalization(image(g), g.normal(16), g.normal(16)),
    ),
    "layer norm": ("layer norm", lambda g: g.LayerNormalization(image(g), g.normal(12))),
    "softmax": ("softmax", lambda g: g.Softmax(image(g), axis=1)),
    "nearest": ("resize", lambda g: resize(g, "nearest")),
    "linear": ("resize", lambda g: resize(g, "linear")),
    "cubic": ("resize", lambda g: resize(g, "cubic")),
    "MaxPool": ("pool", lambda g: g.MaxPool(image(g), kernel_shape=[3, 3])),
    "AveragePool": ("pool", lambda g: g.AveragePool(image(g), kernel_shape=[3, 3], pads=[1] * 4)),
    "GlobalAveragePool": ("reduce", lambda g: g.GlobalAveragePool(image(g))),
    "ArgMax": ("search", lambda g: g.ArgMax(image(g), axis=1)),
    "GridSample": ("sample", lambda g: g.GridSample(image(g), g.input(1, 5, 5, 2))),
    "RoiAlign": ("roi align", roi_align),
    "Pad": ("pad", lambda g: g.Pad(image(g), np.array([0, 0, 1, 1] * 2))),
    "Concat": ("copy", lambda g: g.Concat(image(g), g.Sigmoid(image(g)), axis=1)),
    "Cast": ("convert", lambda g: g.Cast(image(g), to=6)),
    "CumSum": ("reference", lambda g: g.CumSum(image(g), np.array(1))),
    "Sin": ("reference", lambda g: g.Sin(image(g))),
    "TopK": ("reference", lambda g: g.TopK(image(g), np.array([3]), outputs=2)[0]),
    "Einsum": ("matrix", lambda g: g.Einsum(g.input(4, 5), g.input(5, 6), equation="ij,jk->ik")),
    "ScatterElements": (
        "reference",
        lambda g: g.ScatterElements(g.input(4, 6), indices(g, 1, 6), g.input(1, 6)),
    ),
    "LRN": ("reference", lambda g: g.LRN(image(g), size=3)),
    "LpPool": ("reference", lambda g: g.LpPool(image(g), kernel_shape=[2, 2])),
    "ReduceProd": ("reference", lambda g: g.ReduceProd(image(g), np.array([1]))),
    "LSTM": (
        "matrix",
        lambda g: g.LSTM(g.input(3, 1, 4), g.normal(1, 8, 4), g.normal(1, 8, 2), hidden_size=2),
    ),
    "NonZero": ("reference", lambda g: g.NonZero(g.Relu(g.input(9, 9)))),
    "NonMaxSuppression": ("reference", nms),
    "If": ("map", branch),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_kind_of_step(name):
    g, (wanted, build) = Graph(), GRAPHS[name]
    count, kernels = repeat(g.model(build(g)).SerializeToString(), g.feeds)
    assert any(kernel.startswith(wanted) for kernel in kernels), kernels
    assert count == 0


@pytest.mark.parametrize("name", MODELS)
def test_trained_models(corpus, name):
    model, path = MODELS[name], model_file(corpus, name)
    names = [value.name for value in declared_inputs(path)]
    feeds = dict(zip(names, model.feed(corpus, model.size), strict=True))
    # In the first run, a tensor that lasts may take a spare block that a loop needs again.
    count, _ = repeat(path, feeds, warm_ups=2)
    assert count == 0
