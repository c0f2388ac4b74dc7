"""Each limit at its bound and one past it, and changing them from Python and the command."""

import bisect
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import tenon
from support import greedy
from support.greedy import model_of, node
from support.oracle import make_model
from support.videos import MATTE, ffmpeg, red_matte_model
from tenon._library import check, default_options, ffi, lib
from tenon._tensor import borrow

DEFAULTS = tenon.limits()
BACKENDS = ["cpu", "reference"]
X = np.linspace(0, 1, 25_000, dtype=np.float32)


@pytest.fixture(autouse=True)
def restore_limits():
    yield
    for name, bound in DEFAULTS.items():
        tenon.set_limit(name, bound)


def refusal(name, bound, work):
    """The message if `work` passes the bound, and else None."""
    tenon.set_limit(name, bound)
    try:
        work()
    except tenon.Error as error:
        if error.status != "limit":
            raise
        return str(error)
    return None


def check_bound(name, figure, work):
    assert refusal(name, figure, work) is None
    message = refusal(name, figure - 1, work) or "nothing was refused"
    assert re.search(rf"\b{figure} [a-z ,]+ is over the limit of {figure - 1}; ", message), message
    assert message.endswith(f"raise '{name}' with --limit, tenon.set_limit or tenon_limit_set")
    assert refusal(name, figure, work) is None


def least_bound(name, work):
    return bisect.bisect(range(1 << 24), False, key=lambda bound: not refusal(name, bound, work))


def open_session(model, backend="cpu"):
    data = model if isinstance(model, bytes) else model.SerializeToString()
    return tenon.Session(data, backend, threads=1)


def runner(model, backend="cpu", x=X[:4]):
    return lambda: open_session(model, backend).run({"x": x})


# ---- Reading and changing


def test_the_manual_gives_each_default():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+)( GiB)? \|", page, re.MULTILINE)
    assert {n: int(v.replace(",", "")) << 30 * bool(gib) for n, v, gib in rows} == DEFAULTS


@pytest.mark.parametrize(
    ("text", "bound"),
    [(0, 0), (np.int64(7), 7), ("12", 12), ("3k", 3072), ("2G", 2 << 30), ("5TiB", 5 << 40)],
)
def test_sizes(text, bound):
    tenon.set_limit("tensor-bytes", text)
    assert tenon.limits() == DEFAULTS | {"tensor_bytes": bound}


@pytest.mark.parametrize(
    ("name", "bound", "words"),
    [
        ("node", 1, "did you mean 'nodes'"),
        ("memory", 1, "the limits are file_bytes, .*, session_bytes"),
        *(("nodes", bad, "whole number") for bad in (-1, "", "G", "1.5G", "2GG", "2 G", "1e6")),
        ("nodes", 1 << 70, "at most"),
        ("nodes", "16777216T", "at most"),
        ("rank", 13, "at most 12"),
        ("nesting", 257, "at most 256"),
    ],
)
def test_a_bad_setting_changes_nothing(name, bound, words):
    with pytest.raises(tenon.Error, match=words):
        tenon.set_limit(name, bound)
    assert tenon.limits() == DEFAULTS


def test_c_takes_a_bound_that_is_too_high_as_the_highest():
    for limit in range(len(DEFAULTS)):
        assert lib.tenon_limit_set(limit, 2**64 - 1) == lib.TENON_OK
    assert tenon.limits() == dict.fromkeys(DEFAULTS, 2**62 - 1) | {"rank": 12, "nesting": 256}
    with pytest.raises(tenon.Error, match="of 256; the limit 'nesting' cannot be raised that far"):
        tenon.Model(greedy.nested(257))


def test_every_command_lists_the_limits(tenon_cli):
    for command in re.findall(r"^  (\w+)", tenon_cli("--help").stdout, re.MULTILINE):
        listed = re.findall(r"([a-z_]+)=(\d+)([KMGT]?)[,.]", tenon_cli(command, "--help").stdout)
        found = {name: int(n) << 10 * " KMGT".index(unit or " ") for name, n, unit in listed}
        assert found.items() >= DEFAULTS.items()


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        (["nodes=1K", "file-bytes=1M"], 0, ""),
        (["nodes=1K", "file_bytes=10"], 1, "over the limit of 10; raise 'file_bytes' with --limit"),
        (["nodes"], 2, "--limit takes NAME=VALUE"),
        (["nodes=many"], 2, "whole number"),
        (["nods=3"], 2, "did you mean 'nodes'"),
    ],
)
def test_the_flag(settings, status, words, tenon_cli, tmp_path):
    onnx.save(greedy.chain(3), tmp_path / "m.onnx")
    done = tenon_cli("info", tmp_path / "m.onnx", *(f"--limit={each}" for each in settings))
    assert done.returncode == status
    assert words in done.stderr


# ---- Models


def test_model_size(tmp_path):
    data = greedy.chain(3).SerializeToString()
    (tmp_path / "m.onnx").write_bytes(data)
    check_bound("file_bytes", len(data), lambda: tenon.Model(data))
    check_bound("file_bytes", len(data), lambda: tenon.Model(tmp_path / "m.onnx"))


def test_model_size_counts_all_external_data(tmp_path):
    model = model_of([node("Sum", ["x", "a", "b"], ["y"])], {"a": X, "b": X})
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    sizes = [file.stat().st_size for file in tmp_path.iterdir()]
    assert len(sizes) == 3
    check_bound("file_bytes", sum(sizes), lambda: tenon.Model(tmp_path / "m.onnx"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_nodes(backend):
    check_bound("nodes", 50, runner(greedy.chain(50), backend))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("levels", [5, 256])
def test_nesting(levels, backend):
    check_bound("nesting", levels, runner(greedy.nested(levels), backend))
    check_bound("nesting", levels, runner(greedy.calling(levels, 1), backend))


def test_rank():
    five = np.ones((1,) * 5, np.float32)
    check_bound("rank", 5, runner(model_of([node("Add", ["x", "w"], ["y"])], {"w": five})))
    grows = model_of([node("Unsqueeze", ["x", "axes"], ["y"])], {"axes": np.arange(4)})
    check_bound("rank", 5, runner(grows))
    session = open_session(make_model([node("Sin", ["x"], ["y"])], {"x": five}, ["y"]))
    check_bound("rank", 5, lambda: session.run({"x": five}))


@pytest.mark.parametrize("backend", BACKENDS)
def test_tensor_bytes(backend):
    tiled = model_of([node("Tile", ["x", "times"], ["y"])], {"times": np.int64([100])})
    check_bound("tensor_bytes", 1600, runner(tiled, backend))
    check_bound("tensor_bytes", 1600, runner(greedy.stacking_loop(100), backend))
    check_bound("tensor_bytes", X.nbytes, runner(greedy.chain(1), backend, X))


@pytest.mark.parametrize("backend", BACKENDS)
def test_loop_trips(backend):
    check_bound("loop_trips", 30, runner(greedy.stacking_loop(30), backend))


# ---- Memory

GREEDY = [greedy.many_outputs, greedy.many_stages, greedy.stacking_loop, greedy.growing_sequence]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("make", GREEDY)
def test_memory_counts_every_tensor_that_is_held(make, backend):
    work = runner(make(8), backend, X[:5000])
    bound = least_bound("session_bytes", work)
    # Eight tensors are alive at once. The rest is copies of them, and the session's own records.
    assert 8 * 20_000 < bound < 8 * 20_000 * 3 + 300_000
    check_bound("session_bytes", bound, work)


def test_plan_bytes_bounds_only_the_planned_block():
    """A value between two products is planned. Outputs are not, and `reference` has no plan."""
    rows, weights = np.ones((5000, 16), np.float32), np.ones((16, 16), np.float32)
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("Softmax", ["a"], ["b"], axis=0)]
    nodes.append(node("MatMul", ["b", "w"], ["y"]))
    model = make_model(nodes, {"x": rows}, ["y"], {"w": weights})
    bound = least_bound("plan_bytes", runner(model, "cpu", rows))
    assert rows.nbytes <= bound < 3 * rows.nbytes
    check_bound("plan_bytes", bound, runner(model, "cpu", rows))
    assert not refusal("plan_bytes", 1, runner(model, "reference", rows))
    assert not refusal("plan_bytes", X.nbytes, runner(greedy.many_outputs(8), "cpu", X))


@pytest.mark.parametrize("backend", BACKENDS)
def test_runs_do_not_use_up_the_bound(backend):
    """Not by outputs that the caller keeps, by new shapes and their plans, or by failing."""
    session = open_session(greedy.many_stages(2), backend)
    tenon.set_limit("session_bytes", "3M")
    kept = [session.run({"x": X[i:]})["y"] for i in range(200)]
    for _ in range(10):
        with pytest.raises(tenon.Error, match="session_bytes"):
            session.run({"x": np.tile(X, 20)})
    np.testing.assert_array_equal(session.run({"x": X})["y"], X + 2)
    np.testing.assert_array_equal(kept[-1], X[199:] + 2)


def test_refused_runs_leave_nothing_charged_to_the_session():
    session = open_session(greedy.many_stages(8))
    said = [refusal("session_bytes", "500K", lambda: session.run({"x": X})) for _ in range(3)]
    assert "bytes in one session" in said[1]
    assert said[1] == said[2]


def test_a_lowered_bound_holds_for_memory_that_a_session_has_already():
    session = open_session(greedy.many_stages(4))
    session.run({"x": X})
    assert refusal("session_bytes", 500_000, lambda: session.run({"x": X}))
    assert not refusal("session_bytes", 500_000, lambda: session.run({"x": X[:100]}))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_run_that_is_under_way_counts_for_its_session(backend):
    """A second run starts from the first one's last step."""
    session = open_session(greedy.many_outputs(8), backend)
    tenon.set_limit("session_bytes", "1200K")
    for _ in range(2):
        session.run({"x": X})
    steps, messages = [], []

    @ffi.callback("void(void *, const tenon_step_report *)")
    def on_step(_user, _report):
        steps.append(None)
        if len(steps) == 8:
            messages.append(refusal("session_bytes", "1200K", lambda: session.run({"x": X})))

    options, name = default_options("tenon_run_options"), ffi.new("char[]", b"x")
    options.on_step, tensor = on_step, borrow(X, "x")
    feeds, outputs = ffi.new("tenon_feed[]", [(name, tensor)]), ffi.new("tenon_tensor *[8]")
    check(lib.tenon_session_run(session._session, feeds, 1, outputs, options))
    for output in outputs:
        lib.tenon_tensor_free(output)
    assert "bytes in one session is over the limit" in messages[0]


def test_what_an_earlier_run_left_does_not_refuse_a_later_one():
    def branch(op):
        steps = [node(op, ["x"], [f"{op}1"]), node("NonZero", [f"{op}1"], [f"{op}2"])]
        return greedy.graph_of(steps, [], [f"{op}2"])

    nodes = [
        node("Gather", ["x", "first"], ["head"]),
        node("Cast", ["head"], ["which"], to=onnx.TensorProto.BOOL),
        node("If", ["which"], ["y"], then_branch=branch("Exp"), else_branch=branch("Cos")),
    ]
    model = model_of(nodes, {"first": np.int64(0)})
    # Room for the other branch's plans, but not for one of its tensors.
    bound = least_bound("session_bytes", runner(model, "cpu", X)) + X.nbytes * 3 // 4
    tenon.set_limit("session_bytes", bound)
    session = open_session(model)
    for x in X, X + 1, X:
        assert session.run({"x": x})["y"].shape == (1, X.size)


def test_a_session_counts_folded_and_packed_weights():
    folded = greedy.folded_constants(8, 250_000)
    assert "session_bytes" in refusal("session_bytes", 7_000_000, lambda: open_session(folded))
    assert not refusal("session_bytes", 9_000_000, lambda: open_session(folded))
    rows, weights = np.ones((64, 1000), np.float32), np.ones((1000, 1000), np.float32)
    product = make_model([node("MatMul", ["x", "w"], ["y"])], {"x": rows}, ["y"], {"w": weights})
    assert "session_bytes" in refusal("session_bytes", 3_900_000, runner(product, "cpu", rows))
    assert not refusal("session_bytes", 6_000_000, runner(product, "cpu", rows))


# ---- Images and clouds


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_pixels_of_files(suffix, tmp_path):
    path = tmp_path / f"photo.{suffix}"
    Image.new("RGB", (70, 37)).save(path)
    check_bound("image_pixels", 70 * 37, lambda: tenon.load_image(path))
    check_bound("image_pixels", 70 * 37, lambda: tenon.load_image(path.read_bytes()))


def test_pixels_of_arrays(tmp_path):
    pipeline = tenon.Pipeline(red_matte_model(tmp_path), task="matte", std=255)
    check_bound("image_pixels", 80 * 90, lambda: pipeline(np.zeros((80, 90, 3), np.uint8)))


def test_pixels_of_frames_even_if_they_grow(tenon_cli, tmp_path):
    video, model = tmp_path / "in.mjpeg", red_matte_model(tmp_path)
    pattern = ["-f", "lavfi", "-i", "testsrc2=size=128x96", "-frames:v", 1, "-f", "mjpeg"]
    ffmpeg(*pattern, video)
    large = video.read_bytes()
    Image.new("RGB", (64, 48)).save(video, "JPEG")
    for frames in [large], [video.read_bytes()] * 40 + [large]:
        video.write_bytes(b"".join(frames))
        ffmpeg("-i", video, "-c", "copy", tmp_path / "in.avi")
        at, past = (
            tenon_cli("run", model, tmp_path / "in.avi", *MATTE, "--json", "--limit", setting)
            for setting in ("image_pixels=12288", "image_pixels=12287")
        )
        assert (at.returncode, len(at.stdout.splitlines())) == (0, len(frames))
        assert (past.returncode, len(past.stdout.splitlines())) == (1, len(frames) - 1)
        assert "12288 pixels is over the limit of 12287" in past.stderr


POINTS = np.arange(40, dtype=np.float32).reshape(10, 4)
ROWS = "".join(" ".join(map(str, row)) + "\n" for row in POINTS).encode()
PLY = "ply\nformat {} 1.0\nelement vertex 10\n{}end_header\n".format(
    "{}", "".join(f"property float {name}\n" for name in "xyzi")
)
PCD = "FIELDS x y z i\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 5\nHEIGHT 2\nPOINTS 10\nDATA {}\n"
LZF = b"".join(b"\x1f" + POINTS.T.tobytes()[i : i + 32] for i in range(0, 160, 32))
CLOUDS = {
    "scan.bin": POINTS.tobytes(),
    "scan.pcd.bin": bytes(200),
    "text.ply": PLY.format("ascii").encode() + ROWS,
    "binary.ply": PLY.format("binary_little_endian").encode() + POINTS.tobytes(),
    "text.pcd": PCD.format("ascii").encode() + ROWS,
    "binary.pcd": PCD.format("binary").encode() + POINTS.tobytes(),
    "packed.pcd": PCD.format("binary_compressed").encode() + np.uint32([165, 160]).tobytes() + LZF,
    "rows.npy": POINTS,
    "grid.npy": POINTS.reshape(2, 5, 4),
    "records.npy": np.zeros(10, [(name, "f8") for name in "xyz"]),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_points_of_files(name, tmp_path):
    if name.endswith(".npy"):
        np.save(tmp_path / name, CLOUDS[name])
    else:
        (tmp_path / name).write_bytes(CLOUDS[name])
    check_bound("points", 10, lambda: tenon.read_points(tmp_path / name))


@pytest.mark.parametrize(
    "work",
    [
        tenon.draw_points,
        tenon.voxelize_pillars,
        tenon.PointTree,
        lambda points: tenon.subsample_points(points, 1),
    ],
)
def test_points_of_arrays(work):
    check_bound("points", 10, lambda: work(POINTS))
