"""Simplifying models that no exporter writes today, or that break a rule where it is excused."""

import numpy as np
import onnx
import pytest

import tenon
from support.nodes import check_model, text_model


def simplified(model):
    edited = tenon.Model(model.SerializeToString()).simplify(verify=False)
    return onnx.load_from_string(edited.to_bytes())


def test_a_branch_that_lists_its_constants_as_inputs():
    model = text_model("""g (float[2] x) => (float[2] y) <bool c = {1}> {
        y = If(c) <then_branch = t (float[2] w = {1, 2}) => (float[2] a) { a = Add(x, w) },
                   else_branch = e () => (float[2] b) { b = Neg(x) }>
    }""")
    check_model(simplified(model), {"x": np.float32([10, 20])}, [np.float32([11, 22])])


@pytest.mark.parametrize(
    "nodes",
    [
        "r = Add(x, a)",
        """r = If(k) <then_branch = t () => (float[1] u) { u = Add(x, a) },
                      else_branch = e () => (float[1] v) { v = Neg(x) }>""",
    ],
)
def test_a_body_may_reuse_the_name_of_what_it_comes_to_read(nodes):
    model = text_model(f"""g (float[1] x, int64 n) => (float[1] y) {{
        a = Identity(x)
        s = Sin(x)
        y = Loop(n, "", s) <body = b (int64 i, bool k, float[1] x) => (bool more, float[1] r) {{
            more = Identity(k)
            {nodes}
        }}>
    }}""")
    x = np.float32([3])
    check_model(simplified(model), {"x": x, "n": np.array(2)}, [np.sin(x) + 2 * x])


@pytest.mark.parametrize(
    "nodes",
    [
        "p = Pad(x)  a = Conv(p, w)",
        "p = Pad(x, one)  a = Conv(p, w)",
        "p = Transpose<perm = [2147483647, 0, 1]>(x)  a = Transpose(p)",
        "p = Expand(deep, one, one)  a = GatherElements(p, at)",
    ],
)
def test_a_declared_type_does_not_vouch_for_a_node_in_a_branch(nodes):
    model = text_model(f"""g (float[1,1,2] x, bool c) => (float[1,1,2] y) <int64[1] one = {{1}}> {{
        y = If(c) <else_branch = e () => (float[1,1,2] b) {{ b = Neg(x) }},
            then_branch = t () => (float[1,1,2] a) <float[1,1,2] p, float[1,1,1] w = {{2}},
                float[1,1,1,1] deep = {{2}}, int64[1,1,1] at = {{0}}> {{ {nodes} }}>
    }}""")
    x = np.float32([[[1, 2]]])
    check_model(simplified(model), {"x": x, "c": np.array(False)}, [-x])
