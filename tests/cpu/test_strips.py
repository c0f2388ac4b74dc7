"""Regions that the engine runs a strip at a time, against ONNX Runtime."""

import gc

import numpy as np
import pytest

import tenon
from support.graphs import Graph
from tenon._library import lib


def batch_norm(g, x):
    channels = g.shape(x)[1]
    return g.BatchNormalization(x, *g.normal(3, channels), 0.5 + g.normal(channels) ** 2)


def pillar_encoder(g, points):
    x = g.MatMul(g.input(points, 32, 9), g.normal(9, 64))
    x = g.Transpose(batch_norm(g, g.Transpose(x, perm=[0, 2, 1])), perm=[0, 2, 1])
    return g.ReduceMax(g.Relu(x), np.array([1]), keepdims=0)


def masked_convolution(g, points):
    x = g.Conv(g.input(points, 10, 32), g.weights(64, 10, 1), g.normal(64))
    return g.ReduceMax(g.Mul(g.Relu(x), g.input(points, 1, 32)), np.array([-1]))


def attentive_pooling(g, points):
    x = g.input(2, 64, points, 16)
    scores = g.Softmax(g.MatMul(g.Transpose(x, perm=[0, 2, 3, 1]), g.weights(64, 64)), axis=2)
    pooled = g.ReduceSum(g.Mul(g.Transpose(scores, perm=[0, 3, 1, 2]), x), np.array([3]))
    return g.LeakyRelu(g.Conv(pooled, g.weights(24, 64, 1, 1), g.normal(24)))


def kernel_point_weights(g, points):
    offsets = g.Sub(g.Unsqueeze(g.input(points, 45, 3), np.array([2])), g.normal(15, 3))
    distances = g.Sqrt(g.ReduceSum(g.Pow(offsets, 2.0), np.array([3]), keepdims=0))
    weights = g.Transpose(g.Relu(g.Sub(2.0, distances)), perm=[0, 2, 1])
    rows = g.Transpose(g.MatMul(weights, g.input(points, 45, 12)), perm=[1, 0, 2])
    return g.ReduceSum(g.MatMul(rows, g.normal(15, 12, 20)), np.array([0]), keepdims=0)


REGIONS = [pillar_encoder, masked_convolution, attentive_pooling, kernel_point_weights]


@pytest.mark.parametrize("points", [264, 265, 287])
@pytest.mark.parametrize("region", REGIONS)
def test_layers_of_point_networks(profile, region, points):
    g = Graph(points)
    y = region(g, points)
    g.check(y, dynamic=points % 2 == 1)
    if points == 264:
        assert "strips" in [step["kernel"] for step in profile(g.model(y))]


@pytest.mark.parametrize("groups", [96, 97])
def test_each_strip_has_its_own_part_of_a_stack_of_matrices(profile, groups):
    g = Graph()
    rows = g.Transpose(g.Mul(g.input(128, groups, 1), g.input(128, 1, 48)), perm=[1, 0, 2])
    y = g.MatMul(rows, g.normal(groups, 48, 4))
    g.check(y)
    assert "strips" in [step["kernel"] for step in profile(g.model(y))]


def random_node(g, x):
    shape = g.shape(x)
    axis = g.one_of(range(len(shape)))
    partner = [g.one_of([1, n]) for n in shape][axis:]
    choices = [
        lambda: g.Tanh(x),
        lambda: g.Add(x, g.input(*partner)),
        lambda: g.Mul(g.normal(*partner), x),
        lambda: g.Softmax(x, axis=axis),
        lambda: g.Transpose(x, perm=[int(i) for i in g.rng.permutation(len(shape))]),
        lambda: g.MatMul(x, g.weights(shape[-1], shape[-1])),
        lambda: g.Sub(x, g.ReduceMean(x, np.array([axis]))),
        lambda: g.Reshape(x, np.array(shape[::-1])),
        lambda: batch_norm(g, x),
    ]
    return g.one_of(choices)()


@pytest.mark.parametrize("seed", range(40))
def test_random_region(seed):
    """Equal lengths make it easy to cut along the wrong axis."""
    g = Graph(seed)
    values = [g.input(*g.one_of([(82, 82, 82), (67, 90, 90), (131, 64, 65)]))]
    for _ in range(5):
        values.append(random_node(g, values[-1]))
    result = g.ReduceMax(values[-1], np.array(g.ints(0, 2, 1)), keepdims=seed % 2)
    also = [g.Shape(values[2]), g.ReduceMin(values[3], np.array([1])), values[4]][seed % 6 :][:1]
    g.check(result, *also)


def test_the_wide_values_take_no_memory():
    g = Graph()
    session = tenon.Session(g.model(pillar_encoder(g, 4000)).SerializeToString(), threads=2)
    gc.collect()
    before = lib.tenon_memory_in_use()
    (result,) = session.run(g.feeds).values()
    assert lib.tenon_memory_in_use() - before < 2 * result.nbytes


def test_any_allocation_may_fail():
    g = Graph()
    model = tenon.Model(g.model(pillar_encoder(g, 265)).SerializeToString())
    gc.collect()
    before = lib.tenon_memory_in_use()
    statuses = []
    for count in range(1000):
        session = tenon.Session(model, threads=1)
        lib.tenon_memory_fail_after(count)
        try:
            session.run(g.feeds)
            break
        except tenon.Error as error:
            statuses.append(error.status)
        finally:
            lib.tenon_memory_fail_after(2**64 - 1)
    del session
    gc.collect()
    assert 3 < count < 999
    assert statuses == ["memory"] * count
    assert lib.tenon_memory_in_use() == before
