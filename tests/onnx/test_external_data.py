"""Weights in files beside the model."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import tenon
from support.onnx_files import assert_same_model, loaded, round_trip, save, serialize
from support.oracle import assert_agree, make_model, run_onnxruntime
from tenon._library import ffi, lib

WEIGHT = np.arange(4, dtype=np.float32)


def sample():
    random = np.random.default_rng(0)
    a, b, c = (random.standard_normal(n, np.float32) for n in [(301, 1), (1, 777), (777,)])
    nodes = [
        helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(c)),
        helper.make_node("Sum", ["x", "a", "b", "c", "small"], ["y"]),
    ]
    return make_model(nodes, {"x": [1]}, ["y"], {"a": a, "b": b, "small": np.float32([2])})


def pointing_at(path, dims=(4,), **entries):
    """Writes a model whose one weight is external, and returns its path."""
    model = make_model([helper.make_node("Identity", ["w"], ["y"])], {}, {"y": list(dims)})
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=dims)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def weight_of(source, **options):
    return numpy_helper.to_array(round_trip(source, **options).graph.initializer[0]).tolist()


@pytest.mark.parametrize("one_file", [True, False])
def test_reads_what_onnx_writes(tmp_path, one_file):
    path = tmp_path / "m.onnx"
    onnx.save(
        sample(),
        path,
        save_as_external_data=True,
        all_tensors_to_one_file=one_file,
        convert_attribute=one_file,
    )
    assert_same_model(round_trip(path), sample())
    assert_same_model(round_trip(path.read_bytes(), data_folder=tmp_path), sample())
    with pytest.raises(tenon.Error, match="data_folder"):
        round_trip(path.read_bytes())


def test_saves_over_the_files_that_it_is_mapped_from(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(sample(), path, save_as_external_data=True, location="m.onnx.data")
    with loaded(path) as model:
        for _ in range(2):
            save(model, path, external_data=True)
            assert_same_model(onnx.load(path), sample())
        assert_same_model(serialize(model), sample())
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.onnx", "m.onnx.data"]
    assert path.stat().st_size < 1024
    feeds = {"x": np.float32([1])}
    assert_agree(run_onnxruntime(path, feeds), run_onnxruntime(sample(), feeds), 0)


def test_a_failed_save_leaves_the_old_model(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(b"old")
    (tmp_path / "m.onnx.data").mkdir()
    with loaded(sample()) as model, pytest.raises(tenon.Error, match=r"data file 'm\.onnx\.data'"):
        save(model, path, external_data=True)
    assert path.read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.full
def test_a_model_over_2_gb_is_mapped_and_goes_external_by_itself(tmp_path):
    count = (1 << 29) + 1024
    with (tmp_path / "w.bin").open("wb") as file:
        file.seek(4 * count - WEIGHT.nbytes)
        file.write(WEIGHT.tobytes())
    before = lib.tenon_memory_in_use()
    with loaded(pointing_at(tmp_path / "m.onnx", [count], location="w.bin")) as model:
        assert lib.tenon_memory_in_use() - before < 1 << 20
        with pytest.raises(tenon.Error, match="save it to a file"):
            serialize(model)
        save(model, tmp_path / "out.onnx")
    data = tmp_path / "out.onnx.data"
    tail = np.fromfile(data, np.float32, offset=4 * count - WEIGHT.nbytes)
    data.unlink()  # pytest keeps its last folders.
    assert tail.tolist() == WEIGHT.tolist()
    tensor = onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer[0]
    entries = {entry.key: entry.value for entry in tensor.external_data}
    assert entries == {"location": data.name, "offset": "0", "length": str(4 * count)}


def test_the_offset_may_be_unaligned_and_the_length_absent(tmp_path):
    path = pointing_at(tmp_path / "m.onnx", location="./sub/w..bin", offset=1)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "w..bin").write_bytes(b"x" + WEIGHT.tobytes() + b"more")
    assert weight_of(path) == WEIGHT.tolist()


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "../outside.bin"}, "must be relative"),
        ({"location": "a/../../outside.bin"}, "must be relative"),
        ({"location": "{root}/outside.bin"}, "must be relative"),
        ({"location": "link.bin"}, "leaves the model's folder"),
        ({"location": "up/outside.bin"}, "leaves the model's folder"),
        ({"location": "sibling.bin"}, "leaves the model's folder"),
        ({"location": "absent.bin"}, "data file 'absent.bin': cannot open it: No such file"),
        ({"location": "pipe"}, "not a plain file"),
        ({"location": ""}, "names no file"),
        ({"location": "w.bin\0x"}, "names no file"),
        ({"offset": 1}, "16 bytes at offset 1 lie outside its 16"),
        ({"offset": 2**64 - 8, "length": 16}, "lie outside"),
        ({"offset": 2**64}, "not a number of bytes"),
        ({"offset": -1}, "not a number of bytes"),
        ({"length": 12}, "needs 16 bytes, but has 12"),
    ],
)
def test_refused_locations_and_ranges(tmp_path, entries, words):
    home = tmp_path / "home"
    entries = {"location": "w.bin"} | entries
    entries["location"] = entries["location"].format(root=tmp_path)
    path = pointing_at(home / "m.onnx", **entries)
    for file in home / "w.bin", tmp_path / "outside.bin", tmp_path / "home2.bin":
        file.write_bytes(WEIGHT.tobytes())
    (home / "link.bin").symlink_to(tmp_path / "outside.bin")
    (home / "sibling.bin").symlink_to(tmp_path / "home2.bin")
    (home / "up").symlink_to(tmp_path)
    os.mkfifo(home / "pipe")
    with pytest.raises(tenon.Error, match=words):
        round_trip(path)
    if "leaves" in words:
        assert weight_of(path, allow_outside_links=True) == WEIGHT.tolist()


def test_a_cache_where_every_file_is_a_link(tmp_path):
    pointing_at(tmp_path / "blobs" / "1", location="m.data")
    (tmp_path / "blobs" / "2").write_bytes(WEIGHT.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot" / "m.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot" / "m.data").symlink_to("../blobs/2")
    assert weight_of(tmp_path / "snapshot" / "m.onnx") == WEIGHT.tolist()


def test_data_is_found_beside_the_target_of_a_linked_model(tmp_path):
    path = pointing_at(tmp_path / "store" / "m.onnx", location="w.bin")
    (tmp_path / "store" / "w.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "latest.onnx").symlink_to(path)
    assert weight_of(tmp_path / "latest.onnx") == WEIGHT.tolist()


def test_the_files_that_were_read_are_listed_and_are_never_written(tmp_path):
    path = pointing_at(tmp_path / "m.onnx", location="sub/link.bin")
    (tmp_path / "w.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "link.bin").symlink_to("../w.bin")
    before, copy = set(tmp_path.rglob("*")), ffi.new("tenon_model **")
    with loaded(path) as model:
        assert lib.tenon_model_clone(model, copy) == lib.TENON_OK
    listed = [lib.tenon_model_data_file(copy[0], index) for index in range(2)]
    assert ffi.string(listed[0]) == os.fsencode(tmp_path / "sub" / "link.bin")
    assert listed[1] == ffi.NULL
    lib.tenon_model_free(copy[0])

    large = np.arange(1024, dtype=np.float32)
    (tmp_path / "w.bin").write_bytes(large.tobytes())
    stamp = (tmp_path / "w.bin").stat().st_ctime_ns
    with loaded(pointing_at(path, large.shape, location="sub/link.bin")) as model:
        save(model, tmp_path / "out.onnx", external_data=True)
    assert {file.name for file in set(tmp_path.rglob("*")) - before} == {
        "out.onnx",
        "out.onnx.data",
    }
    assert (tmp_path / "w.bin").stat().st_ctime_ns == stamp
