"""A full disk or a kill, at each step of writing each kind of file."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import onnx
import pytest

import tenon
from support import engines
from support.commands import FEEDS, MATTE, PILLARS, ROWS, SEGMENTER, contents, network
from support.oracle import assert_agree, run_onnxruntime

# Each file, and the command that writes it. Its inputs are in `@`.
WRITERS = {
    "m.onnx": "simplify @/net.onnx -o m.onnx",
    "packed.onnx": f"pack @/rows.onnx {ROWS} -o packed.onnx",
    "output_0.npy": "infer @/net.onnx --input @/x.npy -o ./",
    "coco.json": f"run @/rows.onnx @/photo.png {ROWS} --coco coco.json",
    "boxes.txt": f"run @/pillars.onnx @/scan.bin {PILLARS} --calib @/calib.txt -o boxes.txt",
    "m.engine": "build @/net.onnx -o m.engine",
    **{n: f"run @/matte.onnx @/photo.png {MATTE} -o {n}" for n in ("a.png", "a.jpg", "a.webp")},
    **{n: f"run @/matte.onnx @/clip.mp4 {MATTE} -o {n}" for n in ("a.mp4", "a.mkv")},
    **{n: f"run @/segmenter.onnx @/scan.bin {SEGMENTER} -o {n}" for n in ("a.ply", "a.label")},
    **{n: f"view @/net.onnx -o {n}" for n in ("view.html", "view.svg", "view.png")},
}
QUICK = {"m.onnx", "output_0.npy", "a.png"}
PAIR = "simplify @/net.onnx -o m.onnx --external-data"


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "disk.so"
    source = Path(__file__).with_name("preload") / "disk.c"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True
    )
    return library


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def run(tenon_cli, build_dir, inputs, preload, out):
    """Runs a command in `out`. `room` is the most bytes in a file, and the other keywords are
    disk.c's variables. The result has the `calls` that it logged, each a name and an inode."""

    def run(command, room=None, cache="/dev/null", **disk):
        log = out.with_name("log")
        log.write_text("")
        env = engines.doubles(build_dir, cache) | {"LD_PRELOAD": str(preload)}
        env |= {f"DISK_{key.upper()}": str(value) for key, value in disk.items()}
        if room is None:
            env["DISK_LOG"] = str(log)
        done = tenon_cli(
            *(word.replace("@", str(inputs)) for word in command.split()),
            cwd=out,
            env=env,
            preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
        )
        done.calls = [tuple(line.split()) for line in log.read_text().splitlines()]
        return done

    return run


@pytest.fixture
def unnamed_files(out):
    """Whether the file system has them."""
    try:
        os.close(os.open(out, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def assert_fails_on(done, name, cause):
    assert done.returncode == 1, done.stderr
    assert any(name in line and cause in line for line in done.stderr.splitlines()), done.stderr


def assert_synced_before_renaming(calls):
    renames = [i for i, (name, _) in enumerate(calls) if name == "rename"]
    assert renames
    assert all(("sync", calls[i][1]) in calls[:i] for i in renames)


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.full) for n in WRITERS]
)
def test_the_old_file_stays_until_the_new_one_is_whole(run, out, unnamed_files, name):
    command, path = WRITERS[name], out / name
    path.write_bytes(b"old")
    path.chmod(0o640)
    assert_fails_on(run(command, room=40), name, "File too large")
    assert contents(out) == {name: b"old"}
    assert run(command, kill=0).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert list(out.iterdir()) == [path] or not unnamed_files
    done = run(command)
    assert done.returncode == 0, done.stderr
    assert_synced_before_renaming(done.calls)
    assert (str(path.stat().st_ino), path.stat().st_mode & 0o777) == (done.calls[-1][1], 0o640)


@pytest.mark.parametrize("disk", [{}, {"plain": 1}])
def test_any_step_of_a_replacement_may_fail(run, out, disk):
    command = WRITERS["m.onnx"]
    steps = len(run(command, **disk).calls)
    assert steps >= 2
    (out / "m.onnx").write_bytes(b"old")
    for step in range(steps):
        assert_fails_on(run(command, full=step, **disk), "m.onnx", "No space left on device")
        assert contents(out) == {"m.onnx": b"old"}
    for step in range(steps):
        assert run(command, kill=step, **disk).returncode == -signal.SIGKILL
        assert (out / "m.onnx").read_bytes() == b"old"


def save_old_pair(folder):
    for path in folder.iterdir():
        path.unlink()
    onnx.save(network(0), folder / "m.onnx", save_as_external_data=True, location="m.onnx.data")
    assert (folder / "m.onnx.data").exists()
    return contents(folder)


def version_at(path):
    """0 for the old network and 1 for the new. It fails on one's graph with the other's weights."""
    last = onnx.load(path, load_external_data=False).graph.node[-1]
    version = ["Relu", "Abs"].index(last.op_type)
    assert_agree(run_onnxruntime(path, FEEDS), run_onnxruntime(network(version), FEEDS), 1e-5)
    return version


def test_a_model_and_its_data_change_together(run, out):
    save_old_pair(out)
    calls = run(PAIR).calls
    assert_synced_before_renaming(calls)
    assert (version_at(out / "m.onnx"), sorted(contents(out))) == (1, ["m.onnx", "m.onnx.data"])
    assert (out / "m.onnx.data").stat().st_nlink == 1  # The onnx package insists.
    point_of_no_return = [name for name, _ in calls].index("rename")
    for step, (name, _) in enumerate(calls):
        is_new = step > point_of_no_return
        save_old_pair(out)
        assert run(PAIR, kill=step).returncode == -signal.SIGKILL
        assert version_at(out / "m.onnx") == is_new
        old = save_old_pair(out)
        done = run(PAIR, full=step)
        if name == "sync-folder":  # Not every file system can.
            assert done.returncode == 0
            continue
        assert_fails_on(done, "m.onnx", "No space left on device")
        assert version_at(out / "m.onnx") == is_new
        assert "has the new model all the same" in done.stderr if is_new else contents(out) == old


@pytest.mark.parametrize("disk", [{}, {"plain": 1}])
def test_data_that_does_not_fit_leaves_the_old_pair(run, out, disk):
    old = save_old_pair(out)
    assert_fails_on(run(PAIR, room=1000, **disk), "m.onnx.data", "File too large")
    assert contents(out) == old
    assert run(PAIR, **disk).returncode == 0
    assert (version_at(out / "m.onnx"), contents(out).keys()) == (1, old.keys())


def test_a_model_that_a_kill_left_on_spare_data_can_be_saved_again(run, out):
    save_old_pair(out)
    calls = run(PAIR).calls
    assert run(PAIR, kill=len(calls) - 2).returncode == -signal.SIGKILL
    spare = (out / "m.onnx.data.1").read_bytes()
    assert run("simplify m.onnx -o m.onnx --external-data").returncode == 0
    assert (version_at(out / "m.onnx"), (out / "m.onnx.data.1").read_bytes()) == (1, spare)


def test_links_are_written_through(run, out):
    store = out / "store"
    store.mkdir()
    save_old_pair(store)
    (out / "m.onnx").symlink_to("store/m.onnx")
    assert run(PAIR).returncode == 0
    assert ((out / "m.onnx").is_symlink(), version_at(store / "m.onnx")) == (True, 1)
    assert_agree(tenon.Session(out / "m.onnx").run(FEEDS), run_onnxruntime(network(1), FEEDS), 1e-5)
    (out / "a.png").symlink_to("next.png")
    (out / "next.png").symlink_to(store / "to be.png")
    assert run(WRITERS["a.png"]).returncode == 0
    assert (store / "to be.png").read_bytes().startswith(b"\x89PNG")
    (out / "a.jpg").symlink_to("a.jpg")
    assert_fails_on(run(WRITERS["a.jpg"]), "a.jpg", "Too many levels of symbolic links")


def test_a_new_file_obeys_the_umask_and_an_old_one_keeps_its_owner(run, out):
    before = os.umask(0o027)
    try:
        run(WRITERS["m.onnx"])
    finally:
        os.umask(before)
    assert (out / "m.onnx").stat().st_mode & 0o777 == 0o640
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(out / "m.onnx", *owner)
    assert run(WRITERS["m.onnx"]).returncode == 0
    assert ((out / "m.onnx").stat().st_uid, (out / "m.onnx").stat().st_gid) == owner


@pytest.mark.full
def test_the_engine_cache_is_whole_or_absent(run, out):
    command, cache = "bench @/net.onnx --backend tensorrt --runs 1", out / "cache"
    done = run(command, cache=cache, room=8)
    assert (done.returncode, contents(cache)) == (0, {})
    assert "could not be kept" in done.stderr
    assert "File too large" in done.stderr
    steps = len(run(command, cache=cache).calls)
    whole = contents(cache)
    for step in range(steps):
        for name in contents(cache):
            (cache / name).unlink()
        assert run(command, cache=cache, kill=step).returncode == -signal.SIGKILL
        named = {name: data for name, data in contents(cache).items() if name in whole}
        assert named.items() < whole.items()


@pytest.mark.full
@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "info @/net.onnx --json",
        "verify @/net.onnx",
        "bench @/net.onnx --runs 1",
        "simplify @/net.onnx -o m.onnx",
        "infer @/net.onnx --input @/x.npy -o .",
        f"run @/rows.onnx @/photo.png {ROWS}",
        f"run @/rows.onnx @/photo.png {ROWS} --json -o a.png",
        f"run @/matte.onnx @/clip.mp4 {MATTE} -o -",
    ],
)
def test_lost_standard_output_is_a_failure(tenon_cli, inputs, out, command):
    words = [word.replace("@", str(inputs)) for word in command.split()]
    options = {"cwd": out, "capture_output": False, "stderr": subprocess.PIPE}
    with Path("/dev/full").open("wb") as full:
        assert_fails_on(tenon_cli(*words, stdout=full, **options), "standard output", "No space")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert tenon_cli(*words, stdout=pipe, **options).returncode in {1, -signal.SIGPIPE}
