"""The Gather and Scatter families on views of every kind, against ONNX Runtime."""

import numpy as np
import pytest

import tenon
from support.gathers import expanded_gather
from support.graphs import Graph


@pytest.mark.parametrize("seed", range(80))
def test_gather_elements(seed):
    g = Graph(seed)
    g.check(g.Relu(expanded_gather(g, ["data", "data", "indices", "both", "neither", "more data"])))


@pytest.mark.parametrize("seed", range(40))
def test_rows_by_their_neighbours(seed):
    g = Graph(seed)
    points, width = g.one_of([1, 50, 900]), g.one_of([1, 3, 8, 16, 32, 33])
    shared = [2] * (seed % 2)
    rows = g.input(*shared, points, width)
    if seed % 4 > 1:
        order = [*range(len(shared)), len(shared) + 1, len(shared)]
        rows = g.Transpose(g.input(*shared, width, points), perm=order)
    near = g.rng.integers(-points, points, [*shared, *g.ints(1, 40, 2)])
    by_tuples = g.GatherND(rows, g.input(data=near[..., None]), batch_dims=len(shared))
    g.check(by_tuples, g.Gather(rows, g.input(data=near), axis=-2))


@pytest.mark.parametrize("wrong", [5, -6, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("op", ["Gather", "GatherElements", "GatherND"])
def test_an_index_out_of_range_is_named(op, wrong):
    g = Graph()
    result = getattr(g, op)(g.input(5, 1), g.input(data=np.array([[4], [-5], [wrong]])))
    with pytest.raises(tenon.Error, match=f"index {wrong} is out of range for axis 0"):
        tenon.Session(g.model(result).SerializeToString()).run(g.feeds)


def test_expanded_operands_are_never_built(profile):
    g = Graph()
    rows = g.Expand(g.input(100, 1, 32), np.array([100, 16, 32]))
    near = g.Expand(g.input(data=np.zeros((80, 16, 1), np.int64)), np.array([80, 16, 32]))
    assert [step["kernel"] for step in profile(g.model(g.GatherElements(rows, near)))] == ["gather"]


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
def test_a_scatter_leaves_its_data_as_it_was(reduction):
    g = Graph()
    data = g.Relu(g.Transpose(g.input(40, 300)))
    rows = g.input(data=g.rng.permutation(300)[:50, None])
    g.check(g.ScatterND(data, rows, g.input(50, 40), reduction=reduction), g.Neg(data))
