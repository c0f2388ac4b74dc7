"""Loads and runs a model in a process of its own, which imports no engine but the one asked for."""

import pickle
import re
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from .agreement import Arrays
from .engines import ENGINES, IMPORTS


@dataclass(frozen=True)
class Sample:
    seconds: float  # From the file to the last run's result.
    imports_mb: float
    peak_mb: float
    outputs: Arrays


def sample(engine: str, model: Path, inputs: Arrays, threads: int, runs: int) -> Sample:
    command = [sys.executable, "-m", __name__, engine, str(model), str(threads), str(runs)]
    # With this protocol, an array is read straight into its place and leaves no peak of its own.
    done = subprocess.run(command, input=pickle.dumps(inputs, protocol=5), capture_output=True)
    if done.returncode:
        sys.exit(f"{model}: {engine} failed\n{done.stderr.decode(errors='replace')}")
    return Sample(**pickle.loads(done.stdout))


def megabytes(field: str, process: int | str = "self") -> float:
    """From the process's status, since getrusage() starts with the peak of its parent."""
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure(engine: str, model: Path, threads: int, runs: int) -> Sample:
    IMPORTS[engine]()
    imports_mb = megabytes("VmRSS")
    inputs = pickle.load(sys.stdin.buffer)
    start = time.perf_counter()
    runner = ENGINES[engine](model, inputs, threads)
    for _ in range(runs - 1):
        runner.run()
    outputs = runner.run()
    seconds, peak_mb = time.perf_counter() - start, megabytes("VmHWM")
    return Sample(seconds, imports_mb, peak_mb, {name: x.copy() for name, x in outputs.items()})


if __name__ == "__main__":
    found = measure(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    pickle.dump(asdict(found), sys.stdout.buffer)
