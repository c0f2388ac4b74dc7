"""The commands and flags that the manual shows are those of the product."""

import re
import shlex
import subprocess

import pytest

from support.manual import PAGES, command_lines, name_of, prose

# Of YOLOv7's exporter, trtexec and the examples.
OTHER_PROGRAMS_FLAGS = {"--grid", "--end2end", "--max-wh", "--include-nms", "--excludeLeanRuntime"}
OTHER_PROGRAMS_FLAGS |= {"--exporter", "--workers", "--cpus"}

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))


@pytest.fixture(scope="module")
def flags(tenon_cli):
    """Those of each command, from its help."""
    found = {}
    for command in re.findall(r"^  (\w+)", tenon_cli("--help").stdout, re.MULTILINE):
        rows = re.findall(r"^  ((?:-\w, )?--[\w-]+)", tenon_cli(command, "--help").stdout, re.M)
        found[command] = flags_in(" ".join(rows)) | {"--help"}
    return found


@each_page
def test_the_command_accepts_every_line_in_a_block(page, flags, tenon_cli, tmp_path):
    for line in command_lines(page):
        if match := re.match(r"(?:build/bin/)?tenon ([^|>]+)", line):
            words = shlex.split(match[1])
            assert flags_in(match[1]) <= flags[words[0]], line
            # The folder is empty, so a line that is right gets as far as a missing file.
            done = tenon_cli(*words, cwd=tmp_path, stdin=subprocess.DEVNULL)
            assert done.returncode == 0 or "No such file" in done.stderr, f"{line}\n{done.stderr}"


@each_page
def test_every_flag_in_the_text_exists(page, flags):
    any_commands = set().union(*flags.values())
    for span in re.findall(r"`([^`]+)`", prose(page)):
        first, *rest = span.removeprefix("tenon ").split()
        if first in flags:
            assert flags_in(" ".join(rest)) <= flags[first], span
        elif first.startswith("--"):
            assert flags_in(span) <= any_commands | OTHER_PROGRAMS_FLAGS | {"--version"}, span
        else:
            assert not span.startswith("tenon ") or first == "COMMAND", span
