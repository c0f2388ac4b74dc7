"""The built-in rules, and others that match the model in fuzz_rules.c."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[3] / "src/passes/rules"
# Every operator and the names of its parameters.
WORDS = sorted(set(re.findall(r"\b[A-Za-z]\w+", (SOURCE / "schemas.inc").read_text())))
WORDS += 10 * ["rule ", " match ", " where ", " replace ", " optional ", " opset ", "...", "::"]
WORDS += 10 * ["axes(x,", "dim(x,", "rank(x)", "size(x)", "dtype(x)", "constant(x)", '"float16"']
WORDS += 10 * [str(2**63 - 1), str(-(2**63)), "1e308", "[]", "?", " | "]
MAX_BYTES = 1024
RUNS = 10_000

REWRITES = [
    "match Neg(Neg(x)) replace x",
    "match Identity(x) where constant(x), x == [2, 2] replace x",
    'match Relu(Conv(x, w, b?, ...rest)) replace a.b::Fused(x, w, b, ...rest, kind="Relu")',
    "match Conv(x, w, strides=[1, 2], group=g?) replace Conv(x, Neg(w), strides=[1, 2])",
    "opset 11..24 match Clip(x, _?, m) where size(m) == 1, m >= 6 replace Min(x, m)",
    "backend tensorrt, cpu match Div(x, 6 | 2) replace Mul(x, 1/6)",
    "s = Add(x, 3) match Clip(s, max=6.0) replace Where(Less(s, 6), s, 6)",
    "match Add(x, x) where dim(x, -3) != 5, rank(x) > 1 replace Mul(x, [2])",
    'match Transpose(x) replace Neg(Neg(Einsum(x, equation="abcd->dcba")))',
    "match ReduceMean(x, ...) replace ReduceMax(x, axes=axes(x, 0), keepdims=1)",
    'match Sigmoid(x) replace Cast(Tanh(Cast(x, to="float64")), to=dtype(x))',
    "match Relu(x) replace Reshape(Pad(Abs(x), pads=[0,0,0,0,0,0,0,0]), [0, 2, 3, -1])",
    "match Relu(x) replace Slice(Concat(x, x, axis=1), [0], [2], [1])",
    "match Shape(x) replace Add(Size(x), [1, 2, 3, 4])",
    "match Div(Clip(x, _?, y, ...r), y, ...r) replace Div(Min(x, y), y, ...r)",
    "match Sub(x, y) replace Add(x, Neg(y)) rule back match Add(x, Neg(y)) replace Sub(x, y)",
]


def seeds():
    for path in sorted(SOURCE.rglob("*.rules")):
        yield re.sub("#.*", "", path.read_text())
    for rewrite in REWRITES:
        yield f"rule r {rewrite}"
