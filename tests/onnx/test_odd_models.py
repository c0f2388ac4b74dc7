"""Models that are odd but lawful run on both backends, and unlawful ones are refused by both."""

import itertools

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from support.nodes import check_failure, check_model, node_model, text_model
from support.oracle import make_model

node = helper.make_node
RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.standard_normal((1, 4, 6, 6), np.float32)


def test_weights_at_every_alignment():
    weights = {
        "w": RANDOM.standard_normal((4, 4, 3, 3), np.float32),
        "b": RANDOM.standard_normal(4, np.float32),
        "m": RANDOM.standard_normal((4, 5), np.float32),
        "shift": RANDOM.standard_normal(5),
        "at": np.int64([3, 0]),
    }
    nodes = [
        node("Conv", ["x", "w", "b"], ["c"]),
        node("MatMul", ["c", "m"], ["p"]),
        node("Gather", ["p", "at"], ["g"], axis=1),
        node("Cast", ["g"], ["d"], to=TensorProto.DOUBLE),
        node("Add", ["d", "shift"], ["y"]),
    ]
    model = make_model(nodes, {"x": IMAGE}, ["y"], weights)
    for padding in range(1, 9):
        model.producer_name = "p" * padding
        check_model(model, {"x": IMAGE})


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "uint64"])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (3,)])
def test_typed_fields_scalars_and_empty_tensors(dtype, shape):
    values = (np.arange(np.prod(shape)).reshape(shape) + 1.5).astype(dtype)
    values = np.asarray(values)
    model = make_model([node("Add", ["x", "w"], ["y"])], {"x": values}, {"y": values})
    element = helper.np_dtype_to_tensor_dtype(values.dtype)
    model.graph.initializer.append(helper.make_tensor("w", element, shape, values.ravel()))
    assert not model.graph.initializer[0].raw_data
    check_model(model, {"x": values}, [values + values])


@pytest.mark.parametrize("field", [{"raw_data": b"\0\1\2\xff"}, {"int32_data": [0, 1, 2, 255]}])
def test_any_byte_but_zero_is_true(field):
    model = text_model("""g (bool[4] x, float[4] a) => (n, both, same, real, whole, picked) {
        n = Not(w)  both = And(x, w)  same = Equal(x, w)
        real = Cast<to = 1>(both)  either = Xor(x, w)  whole = Cast<to = 7>(either)
        b = Neg(a)  picked = Where(w, a, b)
    }""")
    model.graph.initializer.add(name="w", data_type=TensorProto.BOOL, dims=[4], **field)
    w, a = np.array([False, True, True, True]), np.ones(4, np.float32)
    wanted = [~w, w, w, np.float32(w), np.int64(~w), np.where(w, a, -a)]
    check_model(model, {"x": np.ones(4, bool), "a": a}, wanted)


@pytest.mark.parametrize("element", [TensorProto.STRING, TensorProto.COMPLEX64, 99, 2**31 - 1])
def test_element_types_that_cannot_be_computed_with(element):
    model = make_model([node("Add", ["x", "w"], ["y"])], {"x": [0]}, {"y": [0]})
    model.graph.initializer.add(name="w", data_type=element, dims=[0])
    check_failure(model, {"x": np.float32([])}, "unsupported", "type .* not supported")


@pytest.mark.parametrize(("value", "length"), [(np.float32(1), 1 << 30), (np.complex64(1), 4)])
@pytest.mark.parametrize(
    "nodes",
    [
        "y = Add(x, w)",
        "y = MatMul(x, w)",
        "y = Cast<to = 1>(w)",
        "y = Identity(w)",
        "y = If(c) <then_branch = t () => (a) { a = Add(x, w) }, else_branch = e () => (x) {}>",
        "v = If(c) <then_branch = t () => (w) {}, else_branch = e () => (x) {}>  y = Add(x, v)",
        "y = If(c) <then_branch = t () => (w) {}, else_branch = e () => (x) {}>",
    ],
)
def test_a_sparse_tensor_that_is_only_kept_is_never_computed_with(nodes, value, length):
    model = text_model(f"g (float[1] x, bool c) => (y) {{ {nodes} }}")
    values = numpy_helper.from_array(value[None], "w")
    indices = numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [1, length]))
    check_failure(model, {"x": np.float32([1]), "c": np.array(True)}, "unsupported", "supported")


def test_nodes_out_of_order_omitted_inputs_and_initializers_listed_as_inputs():
    model = text_model("""g (float[1,4,6,6] x, float top = {0.5}) => (y) {
        y = Neg(kept)
        kept, "" = Dropout(low, "", "")
        low = Clip(x, "", top)
    }""")
    check_model(model, {"x": IMAGE}, [-np.minimum(IMAGE, 0.5)])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("op", "more", "attributes", "words"),
    [
        ("Conv", [np.ones((4, 1, 3, 3), np.float32)], {"group": 3}, "do not divide into 3"),
        ("Conv", [np.ones((3, 1, 3, 3), np.float32)], {"group": 3}, "are for 3 channels"),
        ("ConvTranspose", [np.ones((4, 1, 3, 3), np.float32)], {"group": 0}, "'group' is 0"),
        ("Conv", [np.ones((4, 4, 3, 3), np.float32)], {"strides": [0, 1]}, "'strides' is"),
        ("MaxPool", [], {"kernel_shape": [2, 2], "strides": [1, 0]}, "'strides' is"),
        ("Slice", [np.int64([0]), np.int64([1]), np.int64([0]), np.int64([0])], {}, "step"),
        ("Softmax", [], {"axis": 4}, "axis 4 is out of range"),
        ("Concat", [IMAGE], {"axis": -5}, "axis -5 is out of range"),
        ("Gather", [np.int64([0])], {"axis": 2**32}, "axis 4294967296 is out of range"),
        ("ReduceMax", [], {"axes": [1, -3]}, "twice"),
        ("Transpose", [], {"perm": [0, 1, 2, 4]}, "axis 4 is out of range"),
    ],
)
def test_bad_groups_strides_and_axes(op, more, attributes, words, dynamic):
    model, feeds = node_model(op, 17, [IMAGE, *more], **attributes)
    for value in model.graph.input if dynamic else []:
        value.type.tensor_type.ClearField("shape")
    check_failure(model, feeds, "invalid", rf"\({op}\): .*{words}")


@pytest.mark.parametrize(("op", "reduce"), [("MaxPool", np.max), ("AveragePool", np.mean)])
def test_a_huge_window_over_a_small_image_costs_what_the_image_does(op, reduce):
    volume, side = IMAGE[..., None], 1 << 24
    model, feeds = node_model(op, 17, [volume], kernel_shape=[side] * 3, auto_pad="SAME_UPPER")
    wanted = np.broadcast_to(reduce(volume, axis=(2, 3), keepdims=True), volume.shape)
    check_model(model, feeds, [wanted])


def with_functions(nodes, bodies):
    model = make_model(nodes, {"x": [1], "c": (np.bool_, [])}, {"y": [1]})
    model.opset_import.add(domain="mine", version=1)
    for name, body in bodies.items():
        function = helper.make_function("mine", name, ["x", "c"], ["y"], body, model.opset_import)
        model.functions.append(function)
    return model


def call(name, source="x", result="y", **attributes):
    return node(name, [source, "c"], [result], domain="mine", **attributes)


def branch(nodes):
    return helper.make_graph(nodes, "b", [], [helper.make_empty_tensor_value_info("y")])


def doubling_calls(levels):
    twice = {f"f{i}": [call(f"f{i + 1}", "x", "a"), call(f"f{i + 1}", "a")] for i in range(levels)}
    return with_functions([call("f0")], twice | {f"f{levels}": [node("Sin", ["x"], ["y"])]})


def doubling_graphs(levels):
    choice = node("If", ["c"], ["y"])
    for name in "then_branch", "else_branch":
        choice.attribute.add(name=name, type=AttributeProto.GRAPH, ref_attr_name="body")
    inner = node("Sin", ["x"], ["y"])
    for _ in range(levels):
        inner = call("f", body=branch([inner]))
    return with_functions([inner], {"f": [choice]})


@pytest.mark.parametrize(("make", "sines"), [(doubling_calls, 8), (doubling_graphs, 1)])
def test_functions_that_double_are_counted_before_they_are_inlined(make, sines):
    feeds = {"x": np.float32([1]), "c": np.array(True)}
    wanted = feeds["x"]
    for _ in range(sines):
        wanted = np.sin(wanted)
    check_model(make(3), feeds, [wanted])
    check_failure(make(28), feeds, "limit", "nodes, with functions inlined, is over the limit")


def with_default_graph(nodes):
    return text_model(f"""g (bool c) => (y) {{ y = F(c) }}
    <domain: "", opset_import: ["": 17]> F<b: graph = d () => (r) {{ {nodes} }}>(c) => (q) {{
        q = If(c) <then_branch: graph = @b, else_branch: graph = @b>
        later = Cast<to = 1>(c)
    }}""")


def test_a_default_graph_may_read_what_comes_later_but_not_its_own_result():
    feeds = {"c": np.array(True)}
    check_model(with_default_graph("r = Neg(s)  s = Relu(later)"), feeds, [np.float32(-1)])
    for nodes in "r = Not(q)", "r = Not(s)  s = Not(r)":
        check_failure(with_default_graph(nodes), feeds, "invalid", "has a cycle")


def test_a_call_finds_its_function_by_name_domain_and_overload():
    model = with_functions([], {})
    model.ir_version = 10
    model.opset_import.add(domain="other", version=1)
    keys = list(itertools.product(["g", "f"], ["other", "mine"], ["b", "", "a"]))
    for index, (name, domain, overload) in enumerate(keys):
        body = [node("Constant", [], ["y"], value_floats=[float(index)])]
        function = helper.make_function(domain, name, [], ["y"], body, model.opset_import)
        function.overload = overload
        model.functions.append(function)
        model.graph.node.append(node(name, [], [f"y{index}"], domain=domain, overload=overload))
    model.graph.node.append(node("Concat", [f"y{i}" for i in range(len(keys))], ["y"], axis=0))
    model.graph.output[0].ClearField("type")
    feeds = {"x": np.float32([1]), "c": np.array(True)}
    check_model(model, feeds, [np.arange(len(keys), dtype=np.float32)])
