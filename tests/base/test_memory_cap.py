"""The command in 400 MB of address space, on small files that ask for more."""

import io
import os
import resource
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from support import greedy, segmenters
from support.greedy import model_of, node
from support.videos import MATTE, red_matte_model

CAP = 400 << 20


@pytest.fixture
def fails(tenon_cli):
    """The message of a command that must fail, and not crash, under the cap."""

    def run(*arguments):
        done = tenon_cli(
            *arguments,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
            env=os.environ | {"MALLOC_ARENA_MAX": "1"},  # glibc reserves 64 MB for each thread.
        )
        assert done.returncode == 1, done.stderr
        return done.stderr

    return run


def check_cause(message, limit):
    """`limit` is None where only memory is lacking."""
    assert ("out of memory" in message) == (limit is None), message
    assert limit is None or ("is over the limit of" in message and f"'{limit}'" in message), message


def filling(op, length):
    """Makes `length` floats, or 64-bit integers, with one operator."""
    operands = {"ConstantOfShape": ["n"], "Range": ["zero", "n", "one"]}.get(op, ["x", "n"])
    n = np.int64(length if op == "Range" else [length])
    constants = {"n": n, "zero": np.int64(0), "one": np.int64(1)}
    return model_of([node(op, operands, ["y"])], constants)


FILLS = ["ConstantOfShape", "Range", "Tile", "Expand"]
MODELS = {
    **{op: (filling(op, 1 << 40), "tensor_bytes") for op in FILLS},
    **{f"{op} that overflows": (filling(op, (1 << 63) - 1), "tensor_bytes") for op in FILLS},
    **{f"{op} within limits": (filling(op, 1 << 28), None) for op in FILLS},
    "doubling functions": (greedy.calling(40, 2), "nodes"),
    "deep functions": (greedy.calling(300, 1), "nesting"),
    "deep subgraphs": (greedy.nested(1000), "nesting"),
    "long loop": (greedy.stacking_loop(1 << 40), "loop_trips"),
}


@pytest.fixture
def infer(fails, tmp_path):
    def run(model, length, *flags):
        path = tmp_path / "m.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        np.save(tmp_path / "x.npy", np.ones(length, np.float32))
        feed = f"x={tmp_path / 'x.npy'}"
        return fails("infer", path, "--input", feed, "-o", tmp_path, "--threads", 1, *flags)

    return run


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", MODELS)
def test_models(name, backend, infer):
    model, limit = MODELS[name]
    check_cause(infer(model, 1, "--backend", backend), limit)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("limit", ["session_bytes", pytest.param(None, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "make", [greedy.many_outputs, greedy.many_stages, greedy.stacking_loop, greedy.growing_sequence]
)
def test_memory_that_grows(make, limit, backend, infer):
    flags = ["--limit", f"{limit}=4M"] if limit else []
    check_cause(infer(make(500), 1 << 18, "--backend", backend, *flags), limit)


def test_constants_that_fold(infer):
    model = greedy.folded_constants(500, 1 << 18)
    check_cause(infer(model, 1, "--limit", "session_bytes=4M"), "session_bytes")


def claiming(kind, side, **options):
    """A small image whose header says that it is `side` pixels square."""
    file = io.BytesIO()
    Image.new("RGB", (16, 16)).save(file, kind, **options)
    data = bytearray(file.getvalue())
    if kind == "PNG":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif kind == "JPEG":
        at = data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
        data[at : at + 4] = struct.pack(">HH", side, side)
    else:
        data[26:30] = struct.pack("<HH", side, side)
    return data


@pytest.mark.parametrize(
    ("data", "flags", "limit"),
    [
        (claiming("PNG", 60000), [], "image_pixels"),
        (claiming("JPEG", 60000), [], "image_pixels"),
        (claiming("JPEG", 60000, progressive=True), [], "image_pixels"),
        (claiming("WEBP", 16383), ["--limit", "image_pixels=64M"], "image_pixels"),
        (claiming("PNG", 16000), [], None),
        (claiming("JPEG", 16000), [], None),
        (claiming("JPEG", 9000, progressive=True), [], None),  # It is libjpeg that runs out.
        (claiming("WEBP", 16383), [], None),
    ],
    ids=lambda value: "" if isinstance(value, bytearray) else None,
)
def test_images(data, flags, limit, fails, tmp_path):
    (tmp_path / "photo.png").write_bytes(data)
    model = red_matte_model(tmp_path)
    message = fails("run", model, tmp_path / "photo.png", *MATTE, "--json", "--threads=1", *flags)
    check_cause(message, limit)


def npy(*shape):
    file = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(64)


def cloud(name, count):
    suffix, form = name.split()
    if suffix == "npy":
        return npy(count, 3)
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    ply = f"ply\nformat {form} 1.0\nelement vertex {count}\n{properties}end_header\n"
    pcd = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {count}\nHEIGHT 1\nDATA {form}\n"
    body = struct.pack("<II", 8, count * 12 % 2**32) + bytes(8) if "compressed" in form else b""
    return (ply if suffix == "ply" else pcd).encode() + body + b"1 2 3\n"


CLOUDS = ["ply ascii", "ply binary_little_endian", "npy rows"]
CLOUDS += [f"pcd {form}" for form in ("ascii", "binary", "binary_compressed")]


@pytest.mark.parametrize("name", CLOUDS)
@pytest.mark.parametrize("count", [200_000_000, 300_000_000])
def test_clouds(name, count, fails, tmp_path):
    """Whether or not the count is within the limit, the file is too short for it."""
    path = tmp_path / f"scan.{name[:3]}"
    path.write_bytes(cloud(name, count))
    (tmp_path / "m.onnx").write_bytes(segmenters.randlanet().SerializeToString())
    recipe = ["--preset", "randlanet", "--ratios", "4,4", "--threads", 1]
    message = fails("run", tmp_path / "m.onnx", path, *recipe, "--json")
    assert path.name in message
    assert "out of memory" not in message


def test_an_array_that_is_too_short_for_its_shape(fails, tmp_path):
    (tmp_path / "m.onnx").write_bytes(greedy.chain(1).SerializeToString())
    (tmp_path / "x.npy").write_bytes(npy(1 << 40))
    message = fails("infer", tmp_path / "m.onnx", "--input", tmp_path / "x.npy", "-o", tmp_path)
    assert "its shape needs 4398046511104 bytes" in message
