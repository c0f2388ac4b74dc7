"""Runs the fuzz targets that the `fuzz` preset has built, and fails if any finds a fault."""

import argparse
import hashlib
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "fuzz"
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c"))
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # Saving a file syncs it.

sys.path.append(str(HERE.parent))  # Seeds may use tests/support.


def as_bytes(data):
    return data.encode() if isinstance(data, str) else bytes(data)


def short(path):
    return os.path.relpath(path)


def prepare(target, folder):
    """Writes the seeds and the dictionary, and gives the target's module and flags."""
    module = importlib.import_module(f"seeds.{target}")
    seeds = [as_bytes(seed) for seed in module.seeds()]
    seeds += [case.read_bytes() for case in HERE.glob(f"cases/{target}/*")]
    shutil.rmtree(folder / "seeds", ignore_errors=True)
    (folder / "seeds").mkdir(parents=True)
    for seed in seeds:
        (folder / "seeds" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = [f"-max_len={max(getattr(module, 'MAX_BYTES', 4096), *map(len, seeds))}"]
    if words := getattr(module, "WORDS", None):
        escaped = ("".join(f"\\x{byte:02x}" for byte in as_bytes(word)) for word in words)
        (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        flags.append(f"-dict={folder / 'words'}")
    return module, flags


def command_for(target, options):
    folder = BUILD / "runs" / target
    module, flags = prepare(target, folder)
    corpus = folder / ("seeded" if options.seeded else "corpus")
    if options.seeded:
        shutil.rmtree(corpus, ignore_errors=True)
        flags += ["-seed=1", "-reload=0", f"-runs={getattr(module, 'RUNS', 20_000)}"]
    else:
        flags.append(f"-max_total_time={options.time}")
    corpus.mkdir(exist_ok=True)
    flags += ["-timeout=30", "-print_final_stats=1", f"-artifact_prefix={folder}/"]
    return [BUILD / "tests" / f"fuzz_{target}", *flags, corpus, folder / "seeds"]


def last(pattern, text):
    return (re.findall(pattern, text) or ["?"])[-1]


def describe_finding(target, program, log, text):
    report = re.split(r"^#\d+\s.*\n", text, flags=re.MULTILINE)[-1]
    lines = [line[:200] for line in report.splitlines() if not line.startswith("INFO:")][:25]
    lines.append(f"The whole log is {short(log)}.")
    if found := re.search(r"Test unit written to (.*)", text):
        lines += [
            f"To replay it: {short(program)} {short(found[1])}",
            f"Once it is fixed, keep the input in {short(HERE / 'cases' / target)}/.",
        ]
    return "\n".join(f"    {line}" for line in lines)


def fuzz(target, command):
    """Runs one target, prints how it went, and says whether it found nothing."""
    log = BUILD / "runs" / target / "log"
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as scratch, log.open("w") as output:
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "TMPDIR": scratch}
        done = subprocess.run(command, stdout=output, stderr=output, env=environment, check=False)
    text = log.read_text(errors="replace")
    runs, edges = last(r"executed_units: (\d+)", text), last(r"cov: (\d+)", text)
    inputs = last(r"corp: (\d+)", text)
    row = f"{target:<16}{runs:>12}{edges:>8}{inputs:>8}  "
    if done.returncode:
        print(f"{row}FAILED\n{describe_finding(target, command[0], log, text)}", flush=True)
    else:
        print(f"{row}nothing found in {last(r'runs in ([0-9]+)', text)} s", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--time", type=int, default=600, help="seconds for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--seeded", action="store_true", help="a fixed number of runs, from the seeds alone"
    )
    options = parser.parse_args()
    if options.time < 1 or options.jobs < 1:
        parser.error("--time and --jobs must be at least 1")
    targets = list(dict.fromkeys(options.targets)) or TARGETS
    for target in targets:
        if target not in TARGETS:
            parser.error(f"there is no target {target}; there are {', '.join(TARGETS)}")
        if not (BUILD / "tests" / f"fuzz_{target}").exists():
            parser.error(f"{target} is not built: cmake --preset fuzz; cmake --build --preset fuzz")
    commands = [command_for(target, options) for target in targets]
    print(f"{'Target':<16}{'Runs':>12}{'Edges':>8}{'Corpus':>8}", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(fuzz, targets, commands))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
