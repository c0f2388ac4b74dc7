"""Graphs with thousands of values alive at once."""

import numpy as np
from onnx import helper

import tenon
from support.oracle import assert_agree, make_model, run_onnxruntime

X = np.linspace(-2, 1, 16, dtype=np.float32)


def fans(*widths):
    """Fans one after another. Every other one also reads a value from before the first."""
    nodes, source = [helper.make_node("Neg", ["x"], ["kept"])], "kept"
    for fan, width in enumerate(widths):
        names = [f"v{fan}_{i}" for i in range(width)]
        nodes += [
            helper.make_node("Elu", [source], [name], alpha=i / width)
            for i, name in enumerate(names)
        ]
        nodes.append(helper.make_node("Sum", [*names, "kept"][: width + fan % 2], [f"sum{fan}"]))
        nodes.append(helper.make_node("Div", [f"sum{fan}", "n"], [source := f"y{fan}"]))
    return make_model(nodes, {"x": X}, {source: X}, {"n": np.float32(widths[0])})


def test_buffers_never_overlap():
    model = fans(1700, 300, 1100, 20)
    found = tenon.Session(model.SerializeToString()).run({"x": X})
    assert_agree(found, run_onnxruntime(model, {"x": X}, optimize=False), 1e-4)


def test_planning_takes_memory_in_proportion():
    session = tenon.Session(fans(4000).SerializeToString())
    bound = tenon.limits()["session_bytes"]
    tenon.set_limit("session_bytes", 4000 * 8000)  # A pointer for each pair would be 128 MB.
    try:
        assert session.run({"x": X})["y0"].shape == X.shape
    finally:
        tenon.set_limit("session_bytes", bound)
