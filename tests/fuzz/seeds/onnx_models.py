"""Small models for the three ONNX targets to start from."""

from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from support.random_graphs import random_graph

CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
MAX_BYTES = 6000

HEADER = '<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1, "mine": 1]>'
FUNCTION_HEADER = '<domain: "mine", opset_import: ["": 20, "mine": 1]>'

# What the node tests lack: functions, chains that passes fuse, and other domains' operators.
TEXTS = [
    f"""g (float[n,2] x, bool c) => (y) {{
        y = mine.Twice<k = 0.5, body = b () => (z) {{ z = Neg(x) }}>(x, c)
    }}
    {FUNCTION_HEADER}
    Twice<k, body, other: graph = e () => (r) {{ r = mine.Once(a) }}>(p, c) => (q) {{
        a = mine.Once<k: float = @k>(p)
        b = If<then_branch: graph = @body, else_branch: graph = @other>(c)
        q = Add(a, b)
    }}
    {FUNCTION_HEADER} Once<k: float = 1.0>(p) => (q) {{ q = Elu<alpha: float = @k>(p) }}""",
    """g (float[n,3,h,w] x) => (y) <int64[1] zero = {0}, int64[1] two = {2}, int64[1] three = {3}> {
        s = Shape(x)
        lead = Slice(s, zero, two)
        h = Gather(s, two)
        w = Gather(s, three)
        area = Mul(h, w)
        target = Concat<axis = 0>(lead, area)
        flat = Reshape(x, target)
        t = Transpose<perm = [0, 2, 1]>(flat)
        u = Unsqueeze(t, zero)
        y = Squeeze(u, zero)
    }""",
    """g (float[2,3,6] x, float[3,3,2] w) => (y)
        <int64[6] pads = {0, 0, 1, 0, 0, 1}, int64[1] one = {1},
        int64[1] five = {5}, int64[1] two = {2}, float[1] half = {0.5}> {
        padded = Pad(x, pads)
        c = Conv(padded, w)
        scaled = Mul(c, half)
        a = Slice(scaled, one, five, two)
        b = Slice(a, one, five, two, two)
        t = Transpose<perm = [2, 0, 1]>(b)
        u = Transpose<perm = [2, 0, 1]>(t)
        pair = Concat<axis = 1>(u, u)
        three = Concat<axis = 1>(pair, u)
        wide = Cast<to = 11>(three)
        y = Cast<to = 10>(wide)
    }""",
    """g (float[n,4] x) => (y) <int64[1] last = {-1}, float two = {2}, float small = {1e-5}> {
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        square = Pow(centred, two)
        variance = ReduceMean(square, last)
        padded = Add(variance, small)
        deviation = Sqrt(padded)
        normal = Div(centred, deviation)
        gate = Sigmoid(normal)
        y = Mul(normal, gate)
    }""",
    """g (float[2,16] rows, float[16,16,3,3] w) => (y)
        <int64[2] size = {36, 16}, int64[2,1] at = {3, 20}, int64[4] image = {1, 6, 6, 16}> {
        zeros = ConstantOfShape(size)
        canvas = ScatterND(zeros, at, rows)
        last = Reshape(canvas, image)
        first = Transpose<perm = [0, 3, 1, 2]>(last)
        y = Conv<pads = [1, 1, 1, 1]>(first, w)
    }""",
    """g (uint8[1,2,4] x, int8[3,2,2] w) => (y) <float s = {0.5}, uint8 z = {1}, int8 wz = {0}> {
        a = QLinearConv(x, s, z, w, s, wz, s, z)
        b = com.microsoft.QLinearAdd(a, s, z, a, s, z, s, z)
        c = com.microsoft.QLinearGlobalAveragePool<channels_last = 0>(b, s, z, s, z)
        y = DequantizeLinear(c, s, z)
    }""",
    """g (float[1,2,4] x, float[3,2,2] w, float[3] scale) => (y) {
        a = com.microsoft.FusedConv<activation = "Relu">(x, w)
        b = com.microsoft.FusedMatMul<transB = 1>(a, a)
        y = com.microsoft.SkipLayerNormalization(b, a, scale)
    }""",
]


def node_case(folder, index):
    """With its inputs stored. Those that stay listed as inputs are fed, and the rest are folded."""
    files = sorted((folder / "test_data_set_0").glob("input_*.pb"))
    if sum(path.stat().st_size for path in [folder / "model.onnx", *files]) > MAX_BYTES // 2:
        return None
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    if not all(value.type.HasField("tensor_type") for value in graph.input):
        return None
    for position, value in enumerate(graph.input):
        tensor = onnx.load_tensor(folder / "test_data_set_0" / f"input_{position}.pb")
        graph.initializer.append(numpy_helper.from_array(numpy_helper.to_array(tensor), value.name))
    if index % 2:
        del graph.input[1:]
    for value in graph.output:
        value.ClearField("type")
    model.ir_version = max(model.ir_version, 4)
    return model


def stored_oddly():
    """Weights that are sparse, external, and in the typed fields."""
    model = onnx.parser.parse_model(HEADER + "g (float[4] x) => (y) { y = Sum(x, x, x) }")
    model.graph.node[0].input[1:] = ["sparse", "typed"]
    values = numpy_helper.from_array(np.float32([1, 2]), "sparse")
    indices = numpy_helper.from_array(np.int64([0, 3]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    model.graph.initializer.append(helper.make_tensor("typed", TensorProto.FLOAT, [1], [2]))
    model.graph.initializer.append(helper.make_tensor("half", TensorProto.FLOAT16, [2], [1, 2]))
    model.metadata_props.add(key="key", value="value")
    yield model
    model.graph.sparse_initializer[0].values.CopyFrom(
        numpy_helper.from_array(np.complex64([1, 2]), "sparse")
    )
    yield model
    outside = model.graph.initializer.add(name="outside", data_type=TensorProto.FLOAT, dims=[4])
    outside.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "weights", "offset": "3", "length": "16"}.items():
        outside.external_data.add(key=key, value=value)
    yield model


def in_a_branch(model):
    """Nodes there may break their shape rules, since the branch may never be taken."""
    model = onnx.load_from_string(model.SerializeToString())
    graph = model.graph
    body = helper.make_graph(graph.node, "body", [], graph.output)
    for value in graph.output:
        value.name += "'"
    results = [value.name for value in graph.output]
    passed = [helper.make_empty_tensor_value_info(graph.input[0].name)] * len(results)
    other = helper.make_graph([], "other", [], passed)
    del graph.node[:]
    graph.node.append(helper.make_node("If", ["if"], results, then_branch=body, else_branch=other))
    graph.input.append(helper.make_tensor_value_info("if", TensorProto.BOOL, []))
    return model


def models():
    cases = (node_case(folder, index) for index, folder in enumerate(sorted(CASES.iterdir())))
    cases = [model for model in cases if model]
    chains = [onnx.parser.parse_model(HEADER + text) for text in TEXTS]
    for seed in range(150):
        g, outputs = random_graph(seed)
        chains.append(g.model(*outputs, dynamic=seed % 4 == 0))
    branches = [in_a_branch(model) for model in cases[::10] + chains if model.graph.input]
    return chain(cases, chains, branches, stored_oddly())


@cache
def seeds():
    encoded = (model.SerializeToString() for model in models())
    return [data for data in encoded if len(data) <= MAX_BYTES]
