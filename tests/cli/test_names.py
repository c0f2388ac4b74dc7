"""A model's names reach the terminal only as text, and never become the names of files."""

import json
import re

import numpy as np
import pytest
from onnx import helper

from support.oracle import make_model

# A path that climbs, three ways to drive a terminal, a forged line, and bytes that are not UTF-8.
HOSTILE = b"../\x1b[2J\x1b]0;t\x07\xc2\x9b1m\r\n%n%s\xff\xc3"
BLANK = "@" * len(HOSTILE)
SHOWN = rb"../\x1b[2J\x1b]0;t\x07\xc2\x9b1m\x0d\x0a%n%s\xff\xc3"
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def write(path, last="Relu", length=4):
    x, w, a, y = (BLANK + end for end in "xway")
    nodes = [
        helper.make_node("Add", [x, w], [a], BLANK + "add"),
        helper.make_node(last, [a], [y], BLANK + "last"),
    ]
    ports = {x: [BLANK, 4]}, {y: [BLANK, 4]}
    model = make_model(nodes, *ports, {w: np.arange(length, dtype=np.float32)})
    model.producer_name = model.producer_version = model.graph.name = BLANK
    model.metadata_props.add(key=BLANK, value=BLANK)
    model.opset_import.add(domain=BLANK, version=1)
    path.write_bytes(model.SerializeToString().replace(BLANK.encode(), HOSTILE))


@pytest.mark.parametrize(
    ("command", "status", "written"),
    [
        ("info good.onnx", 0, []),
        ("info unknown.onnx", 0, []),
        ("infer good.onnx --input x.npy -o out", 0, ["out", "out/output_0.npy"]),
        ("infer unknown.onnx --input x.npy -o out", 1, []),
        ("infer misfit.onnx --input x.npy -o out", 1, []),
        ("infer good.onnx --input other=x.npy -o out", 1, []),
        ("verify good.onnx", 0, []),
        ("verify good.onnx other.onnx", 1, []),
        ("bench good.onnx --profile --runs 1", 0, []),
        ("simplify unknown.onnx -o out.onnx", 0, ["out.onnx"]),
        ("cut good.onnx --to absent -o out.onnx", 1, []),
        ("view good.onnx unknown.onnx -o out.svg", 0, ["out.svg"]),
    ],
)
def test_names_stay_text(tenon_cli, tmp_path, command, status, written):
    home = tmp_path / "home"
    home.mkdir()
    write(home / "good.onnx")
    write(home / "other.onnx", last="Neg")
    write(home / "unknown.onnx", last=BLANK)
    write(home / "misfit.onnx", length=3)
    np.save(home / "x.npy", np.ones((1, 4), np.float32))
    before = set(tmp_path.rglob("*"))

    done = tenon_cli(*command.split(), cwd=home, text=False)
    printed = done.stdout + done.stderr
    assert done.returncode == status, printed
    assert SHOWN in printed
    assert not CONTROL.search(printed.decode())
    assert set(tmp_path.rglob("*")) - before == {home / name for name in written}

    if command.split()[0] in ("info", "verify", "bench"):
        text = tenon_cli(*command.split(), "--json", cwd=home).stdout
        assert not CONTROL.search(text)
        assert json.dumps(HOSTILE.decode(errors="replace"))[1:-1] in json.dumps(json.loads(text))
