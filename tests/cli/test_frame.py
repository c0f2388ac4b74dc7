"""What every command shares: flags, help, exit statuses, and what reaches the terminal."""

import os
import signal
import subprocess
import time
from pathlib import Path

import onnx
import pytest
from onnx import helper

import tenon
from support.oracle import make_model


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "relu.onnx"
    onnx.save(make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": [2]}, ["y"]), path)
    return path


def test_version(tenon_cli):
    assert tenon_cli("--version").stdout == f"tenon {tenon.__version__}\n"


def test_every_listed_command_has_help_that_fits_a_terminal(tenon_cli):
    overview = tenon_cli("--help").stdout
    commands = [line.split()[0] for line in overview.splitlines() if line.startswith("  ")]
    assert {"info", "infer", "bench"} <= set(commands)
    for command in commands:
        done = tenon_cli(command, "--help")
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.startswith(f"Usage: tenon {command} ")
        assert (
            done.stdout == tenon_cli("help", command).stdout == tenon_cli(command, "x", "-h").stdout
        )
        assert max(map(len, done.stdout.split("Examples:")[0].splitlines())) <= 80


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage: tenon COMMAND"),
        ("bnech m", "there is no command 'bnech'; did you mean 'bench'?"),
        ("frobnicate", "there is no command 'frobnicate'\n"),
        ("--json info", "a command must come before '--json'"),
        ("info", "info needs MODEL"),
        ("info a b", "'b' is one argument too many"),
        ("backends cpu", "backends takes only flags, so 'cpu' is one"),
        ("info m --jsno", "info has no flag '--jsno'; did you mean '--json'?"),
        ("info m -json", "did you mean '--json'?"),
        ("info m --json=1", "--json takes no value"),
        ("infer m", "infer needs --output DIR"),
        ("infer m -o", "--output needs a value"),
        ("infer m --output=", "--output needs a value"),
        ("bench m --threads --json", "--threads needs a value"),
        ("bench m --thread 2", "did you mean '--threads'?"),
        ("bench m --threads 2x", "--threads takes a whole number from 0 to 255, not '2x'"),
        ("bench m --threads -1", "not '-1'"),
        ("bench m --seconds nan", "not 'nan'"),
        ("bench m --runs 1 --runs=2", "--runs is given twice"),
        ("bench m --runs 1 --seconds 2", "not both"),
        ("bench m --backend cpu,gpu", "there is no backend 'gpu'; this build has cpu, reference"),
    ],
)
def test_wrong_usage(tenon_cli, line, words):
    done = tenon_cli(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_two_dashes_end_the_flags(tenon_cli, model):
    model.rename(model.with_name("--help"))
    assert "Relu" in tenon_cli("info", "--", "--help", cwd=model.parent).stdout


@pytest.mark.parametrize("command", [["info"], ["bench"], ["infer", "-o", "out"]])
def test_a_bad_model_is_a_failed_job(tenon_cli, tmp_path, command):
    (tmp_path / "m.onnx").touch()
    done = tenon_cli(*command, "m.onnx", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "tenon: m.onnx: the file is empty\n"


def test_names_in_errors_cannot_drive_the_terminal(tenon_cli, model):
    node = helper.make_node("Relu", ["\x1b[2J\ntenon: \x9bé"], ["y"])
    onnx.save(make_model([node], {}, {"y": [1]}), model)
    assert r"'\x1b[2J\x0atenon: \xc2\x9bé'" in tenon_cli("info", model).stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_that_cannot_be_written_is_a_failure(tenon_cli, model, flags):
    with model.open() as read_only:
        streams = {"capture_output": False, "stdout": read_only, "stderr": subprocess.PIPE}
        done = tenon_cli("info", model, *flags, **streams)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr


def catches_interrupt(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGINT - 1) & 1


def test_ctrl_c_cancels_and_ends_by_the_signal(build_dir, model):
    with subprocess.Popen(
        [build_dir / "bin" / "tenon", "bench", model, "--seconds", "600"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not catches_interrupt(process.pid):
            time.sleep(0.01)
        os.kill(process.pid, signal.SIGINT)
        assert process.stderr.read() == b"tenon: cancelled\n"
    assert process.returncode == -signal.SIGINT
