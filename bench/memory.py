"""Checks that `tenon run` holds its memory level over a long video with sound."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from onnx import helper

from .graphs import make_model

SIZE = 160, 120
MOST_GROWTH_KB = 512


def save_model(path: Path) -> None:
    """A matting model of one convolution."""
    weights = np.random.default_rng(0).normal(size=(1, 3, 3, 3)).astype(np.float32)
    nodes = [
        helper.make_node("Conv", ["image", "weights"], ["logits"], pads=[1] * 4),
        helper.make_node("Sigmoid", ["logits"], ["matte"]),
    ]
    image, matte = {"image": [1, 3, 64, 64]}, {"matte": [1, 1, 64, 64]}
    path.write_bytes(make_model(nodes, image, matte, {"weights": weights}))


def save_video(path: Path, frames: int) -> None:
    pattern = f"testsrc2=size={SIZE[0]}x{SIZE[1]}:rate=25"
    sources = ["-f", "lavfi", "-i", pattern, "-f", "lavfi", "-i", "sine"]
    ending = ["-t", str(frames / 25), "-preset", "ultrafast", str(path)]
    subprocess.run(["ffmpeg", "-v", "error", *sources, *ending], check=True)


def resident_kb(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Rss:"))


def measure(command: list[str], folder: str, marks: list[int]) -> list[int]:
    """The resident memory as each of the marked frames' results arrives."""
    # With so small a pipe, the job is never far ahead of this loop.
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, pipesize=4096) as job:
        assert job.stdout
        found = [resident_kb(job.pid) for count, _ in enumerate(job.stdout, 1) if count in marks]
    if job.returncode or len(found) < len(marks):
        sys.exit("tenon run failed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/bin/tenon"))
    parser.add_argument("--frames", type=int, default=5000)
    arguments = parser.parse_args()
    marks = [arguments.frames * tenths // 10 for tenths in (1, 2, 4, 6, 8, 10)]
    print("| Resident MB at frame | " + " | ".join(map(str, marks)) + " |")
    print("|---" * (len(marks) + 1) + "|")
    growths = []
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder, "matte.onnx"))
        save_video(Path(folder, "in.ts"), arguments.frames + 200)
        save_video(Path(folder, "behind.mp4"), 100)
        command = [str(arguments.tenon.resolve()), "run", "matte.onnx", "in.ts", "--json"]
        command += ["--task", "matte", "--std", "255", "--smooth", "0.5", "--threads", "1"]
        for output in ["--background behind.mp4 -o out.ts", "--background blur -o out.mp4"]:
            sizes = measure(command + output.split(), folder, marks)
            print(f"| `{output}` | " + " | ".join(f"{kb / 1024:.1f}" for kb in sizes) + " |")
            if output.endswith(".ts"):  # An MP4's index must be held until the end.
                growths.append(sizes[-1] - sizes[0])
    if max(growths) > MOST_GROWTH_KB:
        sys.exit(f"memory grew by {max(growths)} kB")


if __name__ == "__main__":
    main()
