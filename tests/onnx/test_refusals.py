"""Each kind of bad file is refused with a message that says what is wrong."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

import tenon
from support.onnx_files import round_trip
from support.oracle import make_model

node = helper.make_node


def refusal(source):
    with pytest.raises(tenon.Error) as caught:
        round_trip(source)
    return str(caught.value)


def adder():
    weights = {"w": np.float32([1, 2])}
    return make_model([node("Add", ["x", "w"], ["y"], "sum")], {"x": [2]}, ["y"], weights)


def zipped():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model/data.pkl", "weights")
    return stream.getvalue()


FILES = {
    "cannot open it: No such file": None,
    "the file is empty": b"",
    "truncated: it breaks off after 30 bytes": adder().SerializeToString()[:30],
    "this is not an ONNX model": b"just some notes\n",
    "holds no graph": numpy_helper.from_array(np.float32([1])).SerializeToString(),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "zip archive": zipped(),
    "pickle": pickle.dumps({"weights": 1}, protocol=2),
    "HTML page": b"\n\n<!DOCTYPE html><html></html>",
    "safetensors": b'\x08\0\0\0\0\0\0\0{"a":{}}',
    "2 main graphs": adder().SerializeToString() * 2,
    "damaged: at byte": adder().SerializeToString().replace(b"\x03sum", b"\x7fsum"),
    "a name holds a zero byte": adder().SerializeToString().replace(b"sum", b"s\0m"),
}


@pytest.mark.parametrize("words", FILES)
def test_files_that_are_not_models(words, tmp_path):
    path = tmp_path / "model.onnx"
    if FILES[words] is not None:
        path.write_bytes(FILES[words])
    message = refusal(path)
    assert message.startswith(f"{path}: ")
    assert words in message.removeprefix(str(path))


def test_a_model_cut_at_any_byte_is_called_truncated():
    whole = adder().SerializeToString()
    for size in range(1, len(whole)):
        assert "truncated" in refusal(whole[:size])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"dims": [-2]}, "negative dimension"),
        ({"dims": [1 << 40, 1 << 40]}, "over the limit"),
        ({"dims": [0, 1 << 62, 1 << 62]}, "over the limit"),
        ({"dims": [1] * 13}, "13 axes is over the limit of 12"),
        ({"dims": [2], "raw_data": bytes(7)}, "needs 8 bytes, but has 7"),
        ({"dims": [2], "float_data": [1]}, "needs 8 bytes, but has 4"),
        ({"dims": [1 << 30], "data_type": 7, "int64_data": [1]}, "but has 8"),
        ({"dims": [2], "int32_data": [1, 2]}, "but has 0"),
        ({"dims": [2], "data_type": 8, "string_data": [b"a"]}, "cannot have 1 strings"),
        ({"data_type": 0}, "element type 0"),
    ],
)
def test_bad_tensors(fields, words):
    model = adder()
    model.graph.initializer[0].CopyFrom(TensorProto(**{"name": "w", "data_type": 1} | fields))
    message = refusal(model)
    assert message.startswith("initializer 'w': ")
    assert words in message


@pytest.mark.parametrize("indices", [[-1], [6], [[0, 3]], [[2, 0]], [0, 1], [[0, 0, 0]]])
def test_bad_sparse_indices(indices):
    model = adder()
    values = numpy_helper.from_array(np.float32([1]), "s")
    tensor = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model.graph.sparse_initializer.append(tensor)
    message = refusal(model)
    assert "outside its shape [2,3]" in message or "indices must be int64, of shape" in message


def with_attributes(*attributes):
    made = node("LeakyRelu", ["x"], ["y"])
    made.attribute.extend(attributes)
    return [made]


GRAPHS = {
    "has a cycle": [node("Add", ["x", "y"], ["a"]), node("Relu", ["a"], ["y"])],
    "node 'r' (Relu): it reads 'z', which nothing produces": [node("Relu", ["z"], ["y"], "r")],
    "already has a value named 'y'": [node("Relu", ["x"], ["y"]), node("Abs", ["x"], ["y"])],
    "already has a value named 'x'": [node("Relu", ["x"], ["x"])],
    "nothing produces the output 'y'": [node("Relu", ["x"], ["z"])],
    "has no operator": [node("", ["x"], ["y"])],
    "attribute 'alpha': it is given twice": with_attributes(
        *[helper.make_attribute("alpha", 1.0)] * 2
    ),
    "not in a function's body": with_attributes(
        AttributeProto(name="alpha", type=1, ref_attr_name="a")
    ),
}


@pytest.mark.parametrize("words", GRAPHS)
def test_bad_graphs(words):
    assert words in refusal(make_model(GRAPHS[words], {"x": [1]}, {"y": [1]}))


def test_missing_and_repeated_names():
    model = adder()
    model.graph.initializer.append(model.graph.initializer[0])
    assert "already has a value named 'w'" in refusal(model)
    model.graph.initializer[1].name = ""
    assert "a value needs a name" in refusal(model)
    model = adder()
    model.graph.input.append(model.graph.input[0])
    assert "already has a value named 'x'" in refusal(model)
    model.graph.input[1].name = ""
    assert "a value needs a name" in refusal(model)


def with_functions(calls):
    model = make_model([node("f0", ["x"], ["y"], domain="mine")], {"x": [1]}, {"y": [1]})
    for name, called in calls:
        body = [node(called, ["x"], ["y"], domain="mine")]
        model.functions.append(helper.make_function("mine", name, ["x"], ["y"], body, []))
    return model


def test_bad_functions():
    assert "'f0' is recursive" in refusal(with_functions([("f0", "f0")]))
    assert "'f0' is recursive" in refusal(with_functions([("f0", "f1"), ("f1", "f0")]))
    assert "'f0' is defined twice" in refusal(with_functions([("f0", "a"), ("f0", "b")]))
    chain = [(f"f{i}", f"f{i + 1}") for i in range(65)]
    assert "65 levels of functions" in refusal(with_functions(chain))
    assert "65 levels of functions" in refusal(with_functions(chain[::-1]))
    assert len(round_trip(with_functions(chain[:64])).functions) == 64


def test_calls_that_leave_no_node_are_counted_too():
    model = adder()
    model.graph.node.append(node("f0", [], [], domain="mine"))
    for level in range(23):
        body = [node(f"f{level + 1}", [], [], domain="mine")] * (2 if level < 22 else 0)
        model.functions.append(helper.make_function("mine", f"f{level}", [], [], body, []))
    with pytest.raises(tenon.Error, match=f"{2**23} nodes, with functions inlined, is over"):
        tenon.Session(model.SerializeToString())


def test_deep_nesting_is_refused_before_the_stack_runs_out():
    def counted(tag, contents):
        size = len(contents)
        length = [size & 127 | 128, size >> 7 & 127 | 128, size >> 14]
        return bytes([tag, *length]) + contents

    graph = b""
    for _ in range(5000):
        graph = counted(0x0A, counted(0x22, b"If") + counted(0x2A, counted(0x32, graph)))
    model = b"\x08\x08" + counted(0x3A, graph) + counted(0x42, b"\x10\x11")
    assert "65 levels of subgraphs is over the limit of 64" in refusal(model)


def test_lists_that_would_take_minutes_to_search():
    many = [helper.make_attribute(f"a{i}", i) for i in range(1025)]
    model = make_model(with_attributes(*many), {"x": [1]}, {"y": [1]})
    assert "at most 1024 attributes" in refusal(model)
    model = adder()
    model.opset_import.extend(helper.make_opsetid(f"d{i}", 1) for i in range(1024))
    assert "more than 1024 operator sets" in refusal(model)


def test_repeated_imports_do_not_count():
    model = adder()
    distinct = [*model.opset_import, helper.make_opsetid("last", 1)]
    model.opset_import.extend([distinct[0]] * 2000 + distinct[-1:])
    assert list(round_trip(model).opset_import) == distinct
