"""Simplifying a model, with the unedited graph in ONNX Runtime as the oracle."""

import onnx

import tenon
from support.oracle import assert_agree, run_onnxruntime


def simplified(model, *feeds, **options):
    """The result, once it has passed ONNX's checker and agreed with the original on each input."""
    result = tenon.Model(model.SerializeToString()).simplify(verify=False, **options).to_bytes()
    onnx.checker.check_model(result, full_check=True)
    for feed in feeds:
        expected = run_onnxruntime(model, feed, optimize=False)
        assert_agree(run_onnxruntime(result, feed, optimize=False), expected, 1e-4)
    return onnx.load_from_string(result)


def ops(model):
    return [node.op_type for node in model.graph.node]
