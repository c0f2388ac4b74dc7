"""Makes the small ONNX models that the benchmark's parts generate."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Shapes = Mapping[str, Sequence[int | str]]
Constants = Mapping[str, NDArray[Any]]


def make_model(
    nodes: list[onnx.NodeProto],
    inputs: Shapes,
    outputs: Shapes,
    constants: Constants,
    integers: Sequence[str] = (),
) -> bytes:
    """The inputs and outputs are float32, but for those that `integers` names."""

    def declare(shapes: Shapes) -> list[onnx.ValueInfoProto]:
        kinds = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
        return [
            helper.make_tensor_value_info(name, kinds[name in integers], shape)
            for name, shape in shapes.items()
        ]

    weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "generated", declare(inputs), declare(outputs), weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
