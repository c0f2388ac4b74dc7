"""Fixtures for every test. They run against build/, or the folder that TENON_BUILD names."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build")).resolve()

# Both this process and those that it starts import the package from the build.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")

# The command uses the runtimes of this environment, which need not be the active one.
os.environ["TENON_PACKAGE_PATH"] = sysconfig.get_path("platlib")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def build_dir():
    """The folder that CMake built into."""
    return BUILD


@pytest.fixture(scope="session")
def corpus():
    """The folder of real models and photos. Without it, the test is skipped."""
    folder = os.environ.get("TENON_CORPUS")
    if not folder:
        pytest.skip("TENON_CORPUS is not set")
    assert Path(folder).is_dir(), f"TENON_CORPUS names {folder}, which is not a folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tenon_cli():
    """Runs the command with the given arguments. Keywords go to subprocess.run."""

    def run(*arguments, **options):
        defaults = {"capture_output": True, "text": True, "timeout": 300}
        command = [BUILD / "bin" / "tenon", *map(str, arguments)]
        return subprocess.run(command, **defaults | options, check=False)

    return run


@pytest.fixture
def profile(tenon_cli, tmp_path):
    """The steps that the `cpu` backend runs a ModelProto as, each with its `op` and `kernel`."""

    def run(model, *flags):
        path = tmp_path / "profiled.onnx"
        path.write_bytes(model.SerializeToString())
        done = tenon_cli("bench", path, "--profile", "--json", "--runs", 1, *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["results"][0]["steps"]

    return run
