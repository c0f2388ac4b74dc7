"""Building small graphs by calling operators, and checking Tenon on them against ONNX Runtime."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.oracle import assert_agree, make_model, run_onnxruntime


class Graph:
    """Collects nodes. `g.Conv(x, w, pads=[1] * 4)` adds one and returns its output's name.

    An argument is a value's name, None, or anything that NumPy can make a constant of.
    """

    def __init__(self, seed=0, opset=19):
        self.rng = np.random.default_rng(seed)
        self.opset = opset
        self.nodes, self.feeds, self.constants, self.types = [], {}, {}, {}

    def ints(self, low, high, count):
        return [int(n) for n in self.rng.integers(low, high + 1, count)]

    def one_of(self, choices):
        return choices[self.rng.integers(len(choices))]

    def normal(self, *shape, scale=1.0):
        return np.asarray(self.rng.standard_normal(shape) * scale, np.float32)

    def weights(self, *shape):
        """For a Conv, at a scale that keeps its output's."""
        return self.normal(*shape, scale=1 / np.sqrt(max(1, np.prod(shape[1:]))))

    def input(self, *shape, data=None):
        return self._add_array(self.feeds, self.normal(*shape) if data is None else data)

    def shape(self, name):
        return [dim.dim_value for dim in self.types[name].tensor_type.shape.dim]

    def _add_array(self, table, array):
        name = f"v{len(self.types)}"
        table[name] = array = np.asarray(array)
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.types[name] = helper.make_tensor_type_proto(element, array.shape)
        return name

    def _name(self, argument):
        if argument is None or isinstance(argument, str):
            return argument or ""
        as_float = np.float32(argument) if isinstance(argument, float) else argument
        return self._add_array(self.constants, as_float)

    def __getattr__(self, op):
        def add(*arguments, outputs=1, **attributes):
            inputs = [self._name(argument) for argument in arguments]
            names = [f"v{len(self.types) + i}" for i in range(outputs)]
            node = helper.make_node(op, inputs, names, **attributes)
            self.nodes.append(node)
            self.types |= dict.fromkeys(names, onnx.TypeProto()) | self._infer(node)
            return names[0] if outputs == 1 else names

        return add

    def _infer(self, node):
        small = [n for n in node.input if n in self.constants and self.constants[n].size <= 32]
        return onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, self.opset),
            node,
            {name: self.types[name] for name in node.input if name} | {"": onnx.TypeProto()},
            {name: numpy_helper.from_array(self.constants[name]) for name in small},
            [helper.make_opsetid("", self.opset)],
        )

    def model(self, *outputs, dynamic=False):
        inputs = {
            name: (feed.dtype, [None] * feed.ndim) if dynamic else feed
            for name, feed in self.feeds.items()
        }
        return make_model(self.nodes, inputs, list(outputs), self.constants, self.opset)

    def check(self, *outputs, dynamic=False, tol=1e-4, threads=3):
        """Both backends agree with ONNX Runtime, and a second run repeats the first exactly."""
        import tenon  # The fuzzer's seeds use this class where the package is not built.

        model = self.model(*outputs, dynamic=dynamic).SerializeToString()
        expected = run_onnxruntime(model, self.feeds, optimize=False)
        assert_agree(tenon.Session(model, backend="reference").run(self.feeds), expected, tol)
        session = tenon.Session(model, threads=threads)
        first = session.run(self.feeds)
        assert_agree(first, expected, tol)
        np.testing.assert_equal(session.run(self.feeds), first)
