"""Time and peak memory for ten times the nodes, pixels, frames and points."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import tenon

from . import growth_inputs as inputs
from .fresh import megabytes
from .memory import save_model, save_video
from .report import Figure, Table, machine, make_parser, positive
from .targets import GROWTH
from .timing import in_turns

SIZES = {"nodes": 10_000, "pixels": 1_000_000, "frames": 300, "points": 100_000}
COLUMNS = ["ms", "ms at 10x", "time", "MB", "MB at 10x", "memory"]
LEAST_MB = 1  # Less than this is the noise of pages and allocators.

Work = Callable[[], object]
Cost = tuple[float, float]  # CPU seconds and megabytes.


@dataclass(frozen=True)
class Job:
    name: str
    # Does what is not measured, and gives what is. Or the words of a `tenon` command.
    prepare: Callable[[], Work] | list[str]


def made(path: Path, save: Callable[[Path], object]) -> Path:
    if not path.exists():
        save(path)
    return path


def node_jobs(folder: Path, count: int) -> Iterator[Job]:
    def run_once(model: tenon.Model) -> object:
        return tenon.Session(model, threads=1).run({"v0": np.ones((1, inputs.WIDTH), np.float32)})

    def after_loading(path: Path, step: Callable[[tenon.Model], object]) -> Work:
        return partial(step, tenon.Model(path))

    steps: dict[str, Callable[[tenon.Model], object]] = {
        "simplify": lambda model: model.simplify(verify=False),
        "first run": run_once,
        "view": lambda model: model.view().save(folder / "view.html"),
        "save": lambda model: model.save(folder / "saved.onnx"),
    }
    for graph, save in inputs.GRAPHS.items():
        path = made(folder / f"{graph}.onnx", partial(save, count=count))
        yield Job(f"{graph}, load", partial(partial, tenon.Model, path))
        for name, step in steps.items():
            yield Job(f"{graph}, {name}", partial(after_loading, path, step))


def pixel_jobs(folder: Path, count: int) -> Iterator[Job]:
    def matting() -> Callable[[], tenon.Result]:
        pipeline = tenon.Pipeline(model, threads=1, task="matte", std=255)
        return partial(pipeline, inputs.photo(count))

    def drawing() -> Work:
        return partial(matting()().draw, inputs.photo(count))

    for kind in ["jpg", "png", "webp"]:
        path = made(folder / f"photo.{kind}", lambda to: tenon.save_image(to, inputs.photo(count)))
        yield Job(f"decode {kind}", partial(partial, tenon.load_image, path))
    model = made(folder / "matte.onnx", save_model)
    yield Job("pipeline", matting)
    yield Job("draw", drawing)


def frame_jobs(folder: Path, count: int) -> Iterator[Job]:
    model = made(folder / "matte.onnx", save_model)
    video = made(folder / "in.ts", partial(save_video, frames=count))
    flags = ["--task", "matte", "--std", "255", "--background", "blur", "--threads", "1"]
    yield Job("video to video", ["run", str(model), str(video), *flags, "-o", f"{folder}/out.ts"])


def point_jobs(folder: Path, count: int) -> Iterator[Job]:
    def pillars() -> Work:
        points = inputs.ground(count)
        side = float(points[:, :2].max())
        grid = (0, 0, -1, side, side, 1)
        return lambda: tenon.voxelize_pillars(points, range=grid, max_pillars=count, threads=1)

    def segmenting() -> Work:
        pipeline = tenon.Pipeline(model, threads=1, preset="randlanet", ratios=4, patch_points=4096)
        return partial(pipeline, inputs.ground(count))

    for kind in ["ply", "pcd", "bin"]:
        path = made(folder / f"scan.{kind}", partial(inputs.save_cloud, count=count))
        yield Job(f"read {kind}", partial(partial, tenon.read_points, path))
    model = made(folder / "segmenter.onnx", inputs.save_segmenter)
    yield Job("pillars", pillars)
    yield Job("segment", segmenting)


JOBS = {"nodes": node_jobs, "pixels": pixel_jobs, "frames": frame_jobs, "points": point_jobs}


def measure(work: Work) -> Cost:
    ctypes.CDLL(None).malloc_trim(0)  # Or the work could reuse memory without showing it.
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = megabytes("VmRSS"), time.process_time()
    _kept = work()
    return time.process_time() - start, megabytes("VmHWM") - before


def sample_work(prepare: Callable[[], Work], warm_up: Callable[[], Work]) -> Cost:
    """In a forked process, so that no sample finds another's memory."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            warm_up()()  # What is paid once, such as loading code, would hide growth.
            os.write(writing, json.dumps(measure(prepare())).encode())
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    _, status = os.waitpid(child, 0)
    if not text:
        sys.exit(f"a job failed, with the exit code {os.waitstatus_to_exitcode(status)}")
    seconds, peak_mb = json.loads(text)
    return seconds, peak_mb


def sample_command(words: list[str]) -> Cost:
    """The peak is read while it runs, since getrusage() starts with the peak of its parent."""
    before, peak_mb = os.times(), 0.0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(ValueError):  # It has just ended.
                peak_mb = megabytes("VmHWM", process.pid)
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{' '.join(words)} failed")
    after = os.times()
    spent = after.children_user + after.children_system
    return spent - before.children_user - before.children_system, peak_mb


def cells(small: Cost, large: Cost) -> dict[str, Figure | float]:
    found: dict[str, Figure | float] = {
        "ms": 1000 * small[0],
        "ms at 10x": 1000 * large[0],
        "time": Figure(large[0] / small[0], GROWTH),
        "MB": small[1],
        "MB at 10x": large[1],
    }
    return found | ({"memory": Figure(large[1] / small[1], GROWTH)} if small[1] >= LEAST_MB else {})


def least_costs(tiny: Job, small: Job, large: Job, command: Path, samples: int) -> list[Cost]:
    jobs = {"small": small.prepare, "large": large.prepare}
    costs: dict[str, list[Cost]] = {name: [] for name in jobs}
    for name in in_turns(jobs, samples):
        job = jobs[name]
        if isinstance(job, list):
            costs[name].append(sample_command([str(command), *job]))
        else:
            assert callable(tiny.prepare)
            costs[name].append(sample_work(job, tiny.prepare))
    return [(min(c[0] for c in each), min(c[1] for c in each)) for each in costs.values()]


def compare(kind: str, count: int, command: Path, samples: int) -> Table:
    with tempfile.TemporaryDirectory() as root:
        sizes = max(count // 100, 10), count, 10 * count
        jobs = [JOBS[kind](Path(tempfile.mkdtemp(dir=root)), size) for size in sizes]
        rows = list(zip(*jobs, strict=True))
        heading = f"{count:,} {kind} and ten times as many: CPU time and peak memory. {machine(1)}"
        table = Table(heading, [row[0].name for row in rows], COLUMNS, ["time", "memory"])
        for tiny, small, large in rows:
            table.add(small.name, cells(*least_costs(tiny, small, large, command, samples)))
    return table


def main() -> None:
    parser = make_parser("growth", __doc__, "--results")
    parser.add_argument("--samples", type=positive, default=3, help="for each figure; default: 3")
    parser.add_argument("--kinds", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--tenon", type=Path, default=Path("build/bin/tenon"))
    arguments = parser.parse_args()
    tenon.set_limit("session_bytes", "2G")  # So that a fault in growth cannot fill the machine.
    for kind in arguments.kinds:
        count = round(SIZES[kind] * arguments.scale)
        table = compare(kind, count, arguments.tenon, arguments.samples)
        table.finish(f"growth of {kind}", arguments.results)


if __name__ == "__main__":
    main()
