"""`simplify`, against the unedited graph in ONNX Runtime. Tenon's own check is off throughout."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import tenon
from support.graphs import Graph
from support.oracle import make_model, run_onnxruntime
from support.random_graphs import random_graph
from support.simplifying import ops, simplified


def ops_left(g, *outputs):
    return ops(simplified(g.model(*outputs), g.feeds))


def declare(model, *dims):
    """Names or numbers the axes of the first input, and leaves the outputs' lengths unknown."""
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("v0", TensorProto.FLOAT, dims))
    for output in model.graph.output:
        for dim in output.type.tensor_type.shape.dim:
            dim.Clear()
    return model


@pytest.mark.parametrize("seed", range(200))
def test_random_graph(seed):
    g, outputs = random_graph(seed)
    simplified(g.model(*outputs, dynamic=seed % 2 == 1), g.feeds)


def random_move(g, x):
    shape = g.shape(x)
    axis = g.one_of(range(len(shape)))
    start, step = g.ints(-3, 3, 1)[0], g.one_of([1, 1, 2, -1])
    moves = [
        lambda: g.Transpose(x, perm=g.rng.permutation(len(shape)).tolist()),
        lambda: g.Slice(x, [start], [g.one_of([99, -99, 4, -1])], [axis - len(shape)], [step]),
        lambda: g.Slice(x, [abs(start) // 2], [99], [axis], [abs(step)]),
        lambda: g.Unsqueeze(x, [axis]),
        lambda: g.Flatten(x, axis=axis),
        lambda: g.Reshape(x, g.Shape(g.Neg(x))),
        lambda: g.Reshape(x, g.Concat([-1], g.Shape(x, start=axis), axis=0)),
        lambda: g.Expand(x, g.Shape(x)),
        lambda: g.Concat(g.Concat(x, x, axis=axis), x, axis=g.one_of([axis, axis - len(shape)])),
        lambda: g.Cast(g.Cast(x, to=g.one_of([TensorProto.DOUBLE, TensorProto.FLOAT16])), to=1),
        lambda: g.Mul(g.Mul(g.Add(x, g.one_of([0.0, 1.0])), g.one_of([1.0, 2.0])), 0.5),
    ]
    return g.one_of(moves)()


@pytest.mark.parametrize("seed", range(200))
def test_random_chain_is_right_at_other_sizes(seed):
    g = Graph(seed)
    x = g.input(7, 6, 8)
    for _ in range(5):
        # Where ONNX's own inference loses the shape, or nothing is left, the chain goes on from
        # the step before.
        y = random_move(g, x)
        x = y if g.shape(y) and 0 not in g.shape(y) else x
    last = g.one_of([y, x])
    dims = [g.one_of([n, f"n{i}", None]) for i, n in enumerate([7, 6, 8])]
    other = g.normal(*[dim if isinstance(dim, int) else g.one_of([9, 10]) for dim in dims])
    model = declare(g.model(g.Neg(last)), *dims)
    if all(run_onnxruntime(model, {"v0": v}).popitem()[1].size for v in (other, g.feeds["v0"])):
        simplified(model, g.feeds, {"v0": other})
    else:
        simplified(model)


def test_a_slice_of_a_stepped_slice():
    g = Graph()
    x = g.input(data=np.arange(10, dtype=np.float32))
    result = simplified(g.model(g.Slice(g.Slice(x, [0], [10], [0], [2]), [1], [3])))
    assert ops(result) == ["Slice"]
    assert run_onnxruntime(result, g.feeds).popitem()[1].tolist() == [2, 4]


def test_a_shape_sliced_backwards():
    g = Graph()
    result = simplified(g.model(g.Slice(g.Shape(g.input(2, 3, 4, 5)), [-1], [-99], [0], [-1])))
    assert ops(result) == []
    assert run_onnxruntime(result, g.feeds).popitem()[1].tolist() == [5, 4, 3, 2]


def batch_norm(g, x):
    return g.BatchNormalization(x, g.normal(4), g.normal(4), g.normal(4), 1 + g.normal(4) ** 2)


def conv(g, x):
    return g.Conv(x, g.weights(4, 4, 3, 3))


@pytest.mark.parametrize(
    ("build", "left"),
    [
        (lambda g, x: batch_norm(g, conv(g, g.Pad(x, [0, 0, 1, 1] * 2))), "Conv"),
        (lambda g, x: g.Add(g.Mul(conv(g, x), g.normal(4, 1, 1)), 2.0), "Conv"),
        (lambda g, x: conv(g, g.Pad(x, [0, 0, -1, 0] * 2)), "Pad Conv"),
        (lambda g, x: g.MaxPool(g.Pad(x, [0, 0, 1, 1] * 2), kernel_shape=[2, 2]), "Pad MaxPool"),
        (lambda g, x: g.Add(g.normal(5), g.MatMul(g.Flatten(x), g.normal(256, 5))), "Flatten Gemm"),
        (lambda g, x: g.Add(g.MatMul(x, g.normal(8, 5)), g.normal(5)), "MatMul Add"),
        (lambda g, x: g.Neg(g.Transpose(g.Transpose(x))), "Neg"),
        (lambda g, x: g.Squeeze(g.Unsqueeze(g.Flatten(x), [1]), [0, 1]), "Reshape"),
        (lambda g, x: g.Add(g.Sin(g.Mul(x, 3.0)), g.Sin(g.Mul(x, 3.0))), "Mul Sin Add"),
        (lambda g, x: g.Add(g.Elu(x), g.Elu(x, alpha=2.0)), "Elu Elu Add"),
        (lambda g, x: g.Identity(g.Dropout(g.Relu(g.Relu(g.Tile(x, [1] * 4))))), "Relu"),
        (lambda g, x: g.Identity(x), "Identity"),
        (lambda g, x: g.Neg(g.Add(x, np.zeros((2, 1, 1, 1), np.float32))), "Add Neg"),
        (lambda g, x: g.Neg(g.Slice(x, [-1], [-99], [3], [-1])), "Slice Neg"),
        (lambda g, x: g.Neg(g.Pad(x, [0, 0, 0, 1, 0, 0, 0, -1])), "Pad Neg"),
        (lambda g, x: g.Cast(g.Cast(x, to=TensorProto.INT32), to=1), "Cast Cast"),
    ],
)
def test_what_is_left(build, left):
    g = Graph()
    assert ops_left(g, build(g, g.input(1, 4, 8, 8))) == left.split()


def test_two_convolutions_share_a_weight_and_one_has_a_batch_norm():
    g = Graph()
    x, w = g.input(1, 4, 8, 8), g.Identity(g.weights(4, 4, 3, 3))
    assert ops_left(g, batch_norm(g, g.Conv(x, w)), g.Conv(g.Neg(x), w)) == ["Conv", "Neg", "Conv"]


def test_the_middle_of_a_pair_is_an_output():
    g = Graph()
    middle = conv(g, g.input(1, 4, 8, 8))
    assert ops_left(g, middle, batch_norm(g, middle)) == ["Conv", "BatchNormalization"]


def model_with_if(condition):
    """Its branches read the middle of a Conv and Mul pair, and have idle nodes of their own."""

    def branch(op):
        nodes = [
            helper.make_node("Transpose", ["middle"], [f"{op}0"], perm=[0, 1, 2, 3]),
            helper.make_node(op, [f"{op}0"], [f"{op}1"]),
        ]
        output = helper.make_tensor_value_info(f"{op}1", TensorProto.FLOAT, None)
        return helper.make_graph(nodes, op, [], [output])

    g = Graph()
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["middle"]),
        helper.make_node("Mul", ["middle", "two"], ["after"]),
        helper.make_node("If", ["c"], ["y"], then_branch=branch("Neg"), else_branch=branch("Abs")),
    ]
    feeds, constants = (
        {"x": g.normal(1, 4, 5, 5)},
        {"w": g.weights(4, 4, 1, 1), "two": np.float32(2)},
    )
    (feeds if condition is None else constants)["c"] = np.array(bool(condition))
    return make_model(nodes, feeds, ["after", "y"], constants), feeds


def test_subgraphs_are_simplified_and_their_reads_respected():
    result = simplified(*model_with_if(None))
    assert ops(result) == ["Conv", "Mul", "If"]
    assert [len(attribute.g.node) for attribute in result.graph.node[2].attribute] == [1, 1]


@pytest.mark.parametrize(("condition", "op"), [(True, "Neg"), (False, "Abs")])
def test_an_if_with_a_known_condition_becomes_its_branch(condition, op):
    assert ops(simplified(*model_with_if(condition))) == ["Conv", "Mul", op]


def flatten_by_shape(g, x):
    n, c, h, w = (g.Gather(g.Shape(x), np.int64(i)) for i in range(4))
    return g.Reshape(x, g.Concat(*[g.Unsqueeze(v, [0]) for v in (n, c, g.Mul(h, w))], axis=0))


def test_shape_arithmetic_becomes_one_reshape_that_stays_dynamic():
    g = Graph()
    model = declare(g.model(flatten_by_shape(g, g.input(2, 3, 4, 5))), "N", 3, "H", "W")
    result = simplified(model, g.feeds, {"v0": g.normal(1, 3, 7, 2)})
    assert ops(result) == ["Reshape"]
    assert result.graph.input[0] == model.graph.input[0]
    dims = result.graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["N", 3, "H*W"]


def test_axes_that_share_a_name_are_not_taken_to_be_equal():
    g = Graph()
    x = g.input(2, 3)
    model = declare(g.model(g.Neg(g.Reshape(x, g.Gather(g.Shape(x), [1, 0])))), "size", "size")
    simplified(model, g.feeds)


def test_a_reshape_of_no_detections_still_works():
    g = Graph()
    x = g.input(4, 3, 5)
    found = g.Compress(x, g.Greater(g.ReduceMax(x, [1, 2], keepdims=0), 0.0), axis=0)
    h, w = g.Shape(x, start=1, end=2), g.Shape(x, start=2)
    y = g.Reshape(found, g.Concat(g.Shape(found, end=1), g.Mul(h, w), axis=0))
    model = make_model(g.nodes, {"v0": [None] * 3}, {y: [None] * 2}, g.constants, g.opset)
    simplified(model, g.feeds, {"v0": -np.ones((2, 2, 2), np.float32)})


@pytest.mark.parametrize(("start", "end", "step"), [(1, 2**62, 1), (1, 2**62, 2), (0, -1, 1)])
def test_a_reshape_of_a_slice_that_leaves_nothing_still_works(start, end, step):
    g = Graph()
    rest = g.Slice(g.input(4, 3, 5), [start], [end], [0], [step])
    model = declare(g.model(g.Flatten(g.Unsqueeze(rest, [3]))), "N", "H", "W")
    simplified(model, g.feeds, {"v0": g.normal(1, 2, 2)})


def test_an_optional_is_not_declared_as_a_tensor():
    g = Graph()
    held = g.Optional(g.Neg(g.input(2)))
    simplified(g.model(g.OptionalHasElement(held), g.Abs(g.OptionalGetElement(held))), g.feeds)


def test_the_loss_of_an_input_with_a_default_is_reported():
    g = Graph()
    model = g.model(g.Mul(g.input(2), 3.0))
    model.graph.input.append(helper.make_tensor_value_info("v1", TensorProto.FLOAT, []))
    result = tenon.Model(model.SerializeToString()).simplify(verify=False)
    assert result.report.notes == ("made constants of the inputs that have a stored value: 1",)


def test_a_given_shape_is_fixed():
    g = Graph()
    model = declare(g.model(g.Shape(g.input(2, 3))), "N", 3)
    assert ops(simplified(model, g.feeds, shapes={"v0": [2, 3]})) == []
    with pytest.raises(tenon.Error, match=r"is \[N,3\], so it cannot be fixed at \[2,4\]"):
        simplified(model, shapes={"v0": [2, 4]})
    with pytest.raises(tenon.Error, match="no input 'x'; its inputs are: 'v0'"):
        simplified(model, shapes={"x": [2, 3]})


def test_a_huge_constant_is_not_written_out():
    g = Graph()
    result = simplified(g.model(g.Add(g.input(1, 1), g.ConstantOfShape([16384, 16384]))))
    assert result.ByteSize() < 1024


@pytest.mark.parametrize("shared", [False, True])
def test_a_transposed_weight_is_stored_once(shared):
    g = Graph()
    x, weights = g.input(2, 64), g.normal(64, 64)
    y = g.MatMul(x, g.Transpose(w := g.Identity(weights)))
    result = simplified(g.model(g.MatMul(y, w) if shared else y), g.feeds)
    assert result.ByteSize() < 1.1 * weights.nbytes
    assert ("Transpose" in ops(result)) == shared


def test_only_equal_weights_are_merged():
    g = Graph()
    weights, other = g.normal(64, 64), np.zeros((64, 64), np.float32)
    other[:-1] = weights[:-1]
    y = g.MatMul(g.MatMul(g.MatMul(g.input(2, 64), weights), other), weights.copy())
    stored = simplified(g.model(y), g.feeds).graph.initializer
    np.testing.assert_equal([numpy_helper.to_array(w) for w in stored], [weights, other])


def test_unknown_operators_and_metadata_survive():
    noise = [helper.make_node("Noise", ["a"], [name], domain="custom", level=3) for name in "bc"]
    nodes = [helper.make_node("Identity", ["x"], ["a"]), *noise]
    model = make_model([*nodes, helper.make_node("Add", ["b", "c"], ["y"])], {"x": [2]}, {"y": [2]})
    model.opset_import.append(helper.make_opsetid("custom", 1))
    helper.set_model_props(model, {"author": "nobody"})
    result = simplified(model)
    assert ops(result) == ["Noise", "Noise", "Add"]
    assert result.graph.node[0].attribute == noise[0].attribute
    assert result.metadata_props == model.metadata_props


def test_a_sample_shape_declared_for_an_unknown_operator_is_not_folded():
    nodes = [
        helper.make_node("Warp", ["x"], ["warped"], domain="custom"),
        helper.make_node("Shape", ["warped"], ["y"]),
    ]
    model = make_model(nodes, {"x": ["N", 3]}, {"y": (np.int64, [2])})
    model.opset_import.append(helper.make_opsetid("custom", 1))
    model.graph.value_info.append(helper.make_tensor_value_info("warped", 1, [1, 3]))
    result = simplified(model)
    assert ops(result) == ["Warp", "Shape"]
    assert result.graph.value_info == model.graph.value_info


def test_the_command(tenon_cli, tmp_path):
    g = Graph()
    path = tmp_path / "model.onnx"
    onnx.save(declare(g.model(flatten_by_shape(g, g.input(2, 3, 4, 5))), "N", 3, "H", "W"), path)
    done = tenon_cli("simplify", path, "-o", path, "--shape", "v0=2x3x4x5")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Gather" in done.stdout
    assert ops(onnx.load(path)) == ["Reshape"]
