"""The pass `gather-rows`, against the unedited graph in ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from support.gathers import expanded_gather
from support.graphs import Graph
from support.simplifying import ops, simplified


def named(model):
    for i, node in enumerate(model.graph.node):
        node.name = f"node{i}"
    return model


@pytest.mark.parametrize("seed", range(40))
def test_an_expanded_gather_becomes_a_plain_one(seed):
    g = Graph(seed, opset=[11, 19][seed % 2])
    result = expanded_gather(g, ["data", "indices"])
    expands = any(g.shape(n.input[0]) != g.shape(n.output[0]) for n in g.nodes[1:3])
    left = ops(simplified(named(g.model(result)), g.feeds))
    assert "Expand" not in left
    assert ("GatherElements" not in left) == expands


@pytest.mark.parametrize("seed", range(40))
def test_any_other_keeps_its_results(seed):
    g = Graph(seed)
    result = expanded_gather(g, ["data", "indices", "both", "neither", "more data"])
    simplified(named(g.model(result)), g.feeds)


def test_the_numbers_of_points_and_of_neighbours_stay_free():
    g = Graph()
    features, neighbours = g.input(7, 4), g.input(data=g.rng.integers(7, size=(5, 3)))
    one, four = np.array([1]), np.array([4])
    shape = g.Shape(neighbours)
    width = g.Slice(shape, one, np.array([2]))
    result = g.GatherElements(
        g.Expand(g.Unsqueeze(features, one), g.Concat(one, width, four, axis=0)),
        g.Expand(g.Unsqueeze(neighbours, np.array([2])), g.Concat(shape, four, axis=0)),
    )
    model = g.model(result)
    for i, declared in enumerate([(TensorProto.FLOAT, ["n", 4]), (TensorProto.INT64, ["m", "k"])]):
        model.graph.input[i].CopyFrom(helper.make_tensor_value_info(f"v{i}", *declared))
    other = {features: g.normal(20, 4), neighbours: g.rng.integers(20, size=(9, 1))}
    assert ops(simplified(model, g.feeds, other)) == ["Gather"]
