"""pip's ways to install, each into a fresh environment that is used from outside the checkout."""

import json
import sys
import venv
from pathlib import Path

import pytest

import tenon
from support.installed import no_packages, run, write_detector

ROOT = Path(__file__).resolve().parents[2]

CORE_SCRIPT = """
import importlib.metadata, sys, numpy, tenon
assert tenon.__file__.startswith(sys.prefix)
assert importlib.metadata.version("tenon-onnx") == tenon.__version__
print(*tenon.Pipeline("detector.onnx")(numpy.uint8([[[0, 0, 255]]])).labels)
"""

PHOTO_SCRIPT = """
import json, tenon
found = tenon.Pipeline("detector.onnx")("photo.jpg")
print(json.dumps([found.scores.item(), found.boxes[0].tolist(), *found.labels]))
"""

# PyTorch is not installed here, so the modules are only found.
TORCH_SCRIPT = """
import importlib.metadata, pathlib, tenon
(entry,) = importlib.metadata.entry_points(group="torch_dynamo_backends", name="tenon")
package = pathlib.Path(tenon.__file__).parent
assert f"def {entry.attr}(" in (package.parent / f"{entry.module.replace('.', '/')}.py").read_text()
print(*sorted(path.name for path in package.glob("torch/*.py")))
"""


def install(source, folder, **variables):
    """Installs and tries the library, and returns a function that runs an installed program."""

    def run_installed(program, *arguments, status=0):
        return run(folder / "env" / "bin" / program, *arguments, cwd=folder, status=status)

    venv.create(folder / "env", with_pip=True)
    run(folder / "env" / "bin" / "pip", "install", source, cwd=folder, **variables)
    write_detector(folder)
    assert run_installed("python", "-c", CORE_SCRIPT).stdout == "blue\n"
    return run_installed


def check_whole(source, folder):
    installed = install(source, folder)
    wanted = write_detector(folder)
    assert tuple(json.loads(installed("python", "-c", PHOTO_SCRIPT).stdout)) == wanted
    done = installed("tenon", "run", "detector.onnx", "photo.jpg", "--json", "-o", "found.png")
    (found,) = json.loads(done.stdout)["instances"]
    assert (found["score"], found["box"], found["label"]) == wanted
    assert (folder / "found.png").read_bytes().startswith(b"\x89PNG")
    installed("tenon", "view", "detector.onnx", "-o", "graph.svg")
    assert tenon.__version__ in installed("tenon", "--version").stdout
    installed("tenon", "info", "absent.onnx", status=1)
    assert (folder / "env/share/man/man1/tenon.1").is_file()
    modules = sorted(path.name for path in ROOT.glob("python/tenon/torch/*.py"))
    assert installed("python", "-c", TORCH_SCRIPT).stdout.split() == modules


@pytest.mark.full
def test_a_wheel(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("tenon_onnx-*-py3-none-linux_*.whl")
    check_whole(wheel, tmp_path)


@pytest.mark.release
def test_the_last_commit_from_git(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    check_whole(f"git+{ROOT.as_uri()}@{commit}", tmp_path)


@pytest.mark.full
def test_without_the_image_libraries_the_command_says_so(tmp_path):
    installed = install(ROOT, tmp_path, **no_packages(tmp_path))
    assert "need libtenon-media" in installed("python", "-c", PHOTO_SCRIPT, status=1).stderr
    assert "libjpeg-dev" in installed("tenon", "--version", status=1).stderr
