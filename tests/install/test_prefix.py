"""`cmake --install`, moved to another folder, and used from outside the checkout."""

import json
import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import tenon
from support.installed import no_packages, run, write_detector

ROOT = Path(__file__).resolve().parents[2]
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def install(build, folder):
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    return install(build_dir, tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("consumer"), tmp_path / "project")
    shutil.copy(ROOT / "examples" / "detect.c", folder)
    return folder


def libraries(prefix):
    (library,) = prefix.rglob("libtenon.so")
    return library.parent


def pkg_config(prefix, *words):
    found = run("pkg-config", *words, PKG_CONFIG_PATH=libraries(prefix) / "pkgconfig")
    return shlex.split(found.stdout)


def build_with_cmake(project, prefix, *options, **variables):
    run("cmake", "-B.", f"-DCMAKE_PREFIX_PATH={prefix}", *options, cwd=project, **variables)
    run("cmake", "--build", project, **variables)


def is_shared(program):
    return "libtenon" in " ".join(re.findall(r"NEEDED.*", run("readelf", "-d", program).stdout))


def check_detector(project, name):
    wanted = write_detector(project)
    found = run(project / name, "detector.onnx", "photo.jpg", cwd=project)
    score, *box, label = found.stdout.split()
    assert (float(score), [float(side) for side in box], label) == wanted
    # The message is set in one library and read from the other.
    failed = run(project / name, "detector.onnx", "absent.jpg", cwd=project, status=1)
    assert "absent.jpg" in failed.stderr
    assert is_shared(project / name) != name.endswith("static")


def check_core(project, name):
    write_detector(project)
    assert run(project / name, "detector.onnx", cwd=project).stdout == "found blue\n"
    assert is_shared(project / name) != name.endswith("static")


@pytest.mark.full
def test_the_cmake_package(prefix, project):
    build_with_cmake(project, prefix)
    for suffix in ("", "_static"):
        check_detector(project, f"detect{suffix}")
        check_core(project, f"core{suffix}")


@pytest.mark.full
def test_pkg_config(prefix, project):
    assert pkg_config(prefix, "--modversion", "tenon-media") == [tenon.__version__]
    for name, package, archives, check in [
        ("detect", "tenon-media", ["-ltenon-media", "-ltenon"], check_detector),
        ("core", "tenon", ["-ltenon"], check_core),
    ]:
        compiler = ["cc", *WARNINGS, f"{name}.c", *pkg_config(prefix, "--cflags", package)]
        shared = [*pkg_config(prefix, "--libs", package), f"-Wl,-rpath,{libraries(prefix)}"]
        static = ["-Wl,-Bstatic", *archives, "-Wl,-Bdynamic,--as-needed"]
        static += pkg_config(prefix, "--static", "--libs", package)
        for program, flags in {name: shared, f"{name}_static": static}.items():
            run(*compiler, *flags, "-o", program, cwd=project)
            check(project, program)


@pytest.mark.full
@pytest.mark.parametrize("compiler", [("cc", "-xc", "-std=c11"), ("c++", "-xc++", "-std=c++11")])
def test_each_header_compiles_alone(compiler, prefix, tmp_path):
    sources = []
    for header in (ROOT / "include" / "tenon").iterdir():
        sources.append(tmp_path / f"{header.stem}.c")
        sources[-1].write_text(f"#include <tenon/{header.name}>\n" * 2 + "int not_empty;\n")
    run(*compiler, *WARNINGS, "-fsyntax-only", f"-I{prefix}/include", *sources)


@pytest.mark.full
def test_cpp_links_with_every_listed_function(prefix, tmp_path):
    lines = [f"#include <tenon/{header.name}>" for header in prefix.glob("include/tenon/*.h")]
    names = (ROOT / "scripts" / "exported_symbols.txt").read_text().split()[1::2]
    lines += [f"auto *use_{name} = &{name};" for name in names]
    (tmp_path / "all.cpp").write_text("\n".join([*lines, "int main() {}\n"]))
    run("c++", "all.cpp", *pkg_config(prefix, "--cflags", "--libs", "tenon-media"), cwd=tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("name", ["libtenon", "libtenon-media"])
def test_an_archive_shows_only_what_the_shared_library_does(name, prefix):
    def symbols(suffix, flag):
        listing = run("nm", "--defined-only", flag, libraries(prefix) / f"{name}.{suffix}").stdout
        return set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))

    assert symbols("a", "--extern-only") == symbols("so", "--dynamic") != set()


@pytest.mark.full
def test_the_command_finds_its_libraries_and_modules(prefix, build_dir, tmp_path):
    command = tmp_path / "link"
    command.symlink_to(prefix / "bin" / "tenon")
    wanted = write_detector(tmp_path)
    video = cv2.VideoWriter(tmp_path / "clip.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 32))
    video.write(np.full((32, 64, 3), (0, 0, 255), np.uint8))
    video.release()

    def traced(*words):
        done = run(command, *words, cwd=tmp_path, LD_DEBUG="libs")
        assert str(build_dir) not in done.stderr
        return done

    done = traced("run", "detector.onnx", "photo.jpg", "clip.avi", "--json")
    photo, frame = (json.loads(line)["instances"][0] for line in done.stdout.splitlines())
    assert (photo["score"], photo["box"], photo["label"]) == wanted
    assert frame["label"] == "red"
    traced("view", "detector.onnx", "-o", "graph.svg")
    assert "<svg" in (tmp_path / "graph.svg").read_text()


@pytest.mark.full
def test_nothing_installed_names_the_checkout_or_the_first_prefix(prefix):
    texts = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert len(texts) >= 6
    for path in texts:
        assert not re.search(f"{re.escape(str(ROOT))}|/first|/usr/", path.read_text()), path


@pytest.mark.full
def test_the_manual_and_the_completions_are_where_they_are_looked_for(prefix):
    for path in [
        "man/man1/tenon.1",
        "bash-completion/completions/tenon",
        "zsh/site-functions/_tenon",
        "fish/vendor_completions.d/tenon.fish",
    ]:
        assert "simplify" in (prefix / "share" / path).read_text()


@pytest.mark.full
def test_missing_image_libraries_are_explained(tmp_path):
    done = run("cmake", "-S", ROOT, "-B", tmp_path, status=1, **no_packages(tmp_path))
    assert "-DTENON_MEDIA=OFF" in done.stderr


@pytest.mark.release
def test_the_core_alone(project, tmp_path):
    hidden, build = no_packages(tmp_path), tmp_path / "build"
    run("cmake", "-S", ROOT, "-B", build, "-DTENON_MEDIA=OFF", **hidden)
    run("cmake", "--build", build, **hidden)
    prefix = install(build, tmp_path)
    assert not [*prefix.rglob("*tenon-media*"), *prefix.glob("bin/*")]
    build_with_cmake(project, prefix, "-DMEDIA=OFF", **hidden)
    check_core(project, "core")
    check_core(project, "core_static")
    assert "TENON_MEDIA=OFF" in run("cmake", "-DMEDIA=ON", project, status=1).stderr
