"""Small models that ask for much: memory, trips, nodes or depth. Each takes float32 `x`."""

from itertools import pairwise

import numpy as np
from onnx import AttributeProto, TensorProto, helper

from .oracle import make_model

node = helper.make_node


def model_of(nodes, constants=None, outputs=("y",)):
    """With nothing inferred, since onnx would follow the model's claims."""
    model = make_model(nodes, {"x": ["n"]}, {}, constants)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    return model


def graph_of(nodes, inputs, outputs):
    declare = helper.make_empty_tensor_value_info
    return helper.make_graph(nodes, "body", [*map(declare, inputs)], [*map(declare, outputs)])


def chain(count):
    names = ["x", *(f"v{i}" for i in range(1, count)), "y"]
    return model_of([node("Sin", [names[i]], [names[i + 1]]) for i in range(count)])


def many_outputs(count):
    names = [f"y{i}" for i in range(count)]
    nodes = [node("Add", ["x", f"c{i}"], [name]) for i, name in enumerate(names)]
    return model_of(nodes, {f"c{i}": np.float32(i + 1) for i in range(count)}, names)


def many_stages(count):
    """Each Compress ends a stage, and all their results are alive at the end."""
    nodes = [node("Equal", ["x", "x"], ["all"])]
    for i in range(count):
        nodes.append(node("Add", ["x", f"c{i}"], [f"a{i}"]))
        nodes.append(node("Compress", [f"a{i}", "all"], [f"v{i}"]))
    nodes.append(node("Max", [f"v{i}" for i in range(count)], ["y"]))
    return model_of(nodes, {f"c{i}": np.float32(i + 1) for i in range(count)})


def stacking_loop(trips):
    steps = [node("Identity", ["on"], ["still"]), node("Sin", ["x"], ["item"])]
    loop = node("Loop", ["trips", ""], ["y"], body=graph_of(steps, ["i", "on"], ["still", "item"]))
    return model_of([loop], {"trips": np.int64(trips)})


def growing_sequence(trips):
    steps = [
        node("Identity", ["on"], ["still"]),
        node("Sin", ["x"], ["item"]),
        node("SequenceInsert", ["items", "item"], ["more"]),
    ]
    body = graph_of(steps, ["i", "on", "items"], ["still", "more"])
    nodes = [
        node("SequenceEmpty", [], ["none"], dtype=TensorProto.FLOAT),
        node("Loop", ["trips", "", "none"], ["all"], body=body),
        node("SequenceLength", ["all"], ["y"]),
    ]
    return model_of(nodes, {"trips": np.int64(trips)})


def folded_constants(count, length):
    """Constants of `length` floats, which the engine makes before any run."""
    fills = [helper.make_tensor("", TensorProto.FLOAT, [1], [i]) for i in range(count)]
    nodes = [node("ConstantOfShape", ["n"], [f"c{i}"], value=v) for i, v in enumerate(fills)]
    nodes.append(node("Max", ["x", *(f"c{i}" for i in range(count))], ["y"]))
    return model_of(nodes, {"n": np.int64([length])})


def calling(levels, calls):
    """Functions that each call the next `calls` times. The last is one Sin."""
    model = model_of([node("f0", ["x"], ["y"], domain="local")])
    model.ir_version = 8
    model.opset_import.append(helper.make_opsetid("local", 1))
    names = ["x", *(f"v{i}" for i in range(1, calls)), "y"]
    for level in range(levels):
        body = [node(f"f{level + 1}", [a], [b], domain="local") for a, b in pairwise(names)]
        body = body if level < levels - 1 else [node("Sin", ["x"], ["y"])]
        model.functions.append(
            helper.make_function("local", f"f{level}", ["x"], ["y"], body, model.opset_import)
        )
    return model


def _field(number, contents):
    length, size = bytearray(), len(contents)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + contents


def nested(levels):
    """The bytes of Ifs within Ifs around one Sin, deeper than protobuf's library will go."""

    def shell(level, nodes):
        return graph_of(nodes, [], [f"v{level}"]).SerializeToString()

    graph = shell(levels, [node("Sin", ["x"], [f"v{levels}"])])
    for level in reversed(range(levels)):
        other = graph_of([node("Cos", ["x"], [f"e{level}"])], [], [f"e{level}"])
        choice = node("If", ["yes"], [f"v{level}"], else_branch=other).SerializeToString()
        branch = AttributeProto(name="then_branch", type=AttributeProto.GRAPH).SerializeToString()
        graph = _field(1, choice + _field(5, branch + _field(6, graph))) + shell(level, [])
    model = model_of([], {"yes": np.bool_(True)}, [])
    graph += model.graph.SerializeToString()
    model.ClearField("graph")
    return model.SerializeToString() + _field(7, graph)
