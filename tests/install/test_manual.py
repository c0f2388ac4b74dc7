"""The manual page and the completions, against what --help lists."""

import re
import subprocess

import pytest

# Stands in for readline: splits no words, and shows where files would be offered.
COMPLETE = """
source "$1"; shift
compopt() { files=FILES; }
COMP_WORDS=(tenon "$@") COMP_CWORD=$#
_tenon tenon "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]:-$files}"
"""


@pytest.fixture(scope="module")
def flags(tenon_cli):
    """The names of each command's flags."""
    commands = re.findall(r"^  (\w+)", tenon_cli("--help").stdout, re.MULTILINE)
    helps = {command: tenon_cli(command, "--help").stdout for command in commands}
    found = {c: re.findall(r"^  (?:-\w, )?--([\w-]+)", helps[c], re.MULTILINE) for c in commands}
    assert {"output", "preset", "backend"} < set(found["run"])
    return found


@pytest.fixture
def complete(build_dir):
    def offered(*words):
        command = ["bash", "-c", COMPLETE, "bash", build_dir / "manual" / "tenon.bash", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return offered


def test_bash_offers_every_command_and_flag(flags, complete):
    assert complete("help", "") == list(flags)
    for command, names in flags.items():
        assert command in complete("")
        assert complete(command, "--") == [f"--{name}" for name in ["help", *names]]


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["run", "--preset", "yolox"], ["yolox"]),
        (["run", "--head", "yolov5"], ["yolov5", "yolov5-raw"]),
        (["run", "--color", "=", "b"], ["bgr"]),
        (["bench", "--backend", "o"], ["openvino", "onnxruntime"]),
        (["convert", "--batch", ""], ["dynamic"]),
        (["info", "--limit", "n"], ["nodes=", "nesting="]),
        (["run", "--threads", ""], []),
        (["run", "-o", ""], ["FILES"]),
        (["run", "--json", ""], ["FILES"]),
        (["backends", ""], []),
    ],
)
def test_bash_offers_values(words, offered, complete):
    assert sorted(complete(*words)) == sorted(offered)


def test_the_other_forms_have_every_flag(flags, build_dir):
    man, zsh, fish = (
        (build_dir / "manual" / f"tenon.{form}").read_text() for form in ("man", "zsh", "fish")
    )
    man = man.replace("\\-", "-").replace("\\&", "")
    for command, names in flags.items():
        assert f".SS tenon {command} " in man
        assert re.findall(rf"runs {command}' -l (\S+)", fish) == names
        case = zsh.partition(f"    {command})\n")[2].partition(";;")[0]
        assert re.findall(r"--([\w-]+)=?(?:}')?\[", case) == ["help", *names]
        assert all(f"\\fB--{name}\\fR" in man for name in names)
