"""Each file of examples/ is a program that a test runs, or a part of one."""

import re

import pytest

from support.manual import ROOT

EXAMPLES = ROOT / "examples"

TESTED_BY = {
    "detect.c": "docs/test_readme.py::test_the_c_example",
    "fetch_demo.py": "examples/test_demo.py::test_the_demo_calls_a_cat_a_cat",
    "point_clouds/pack.py": "torch/test_point_clouds.py::test_the_example_packs_a_segmenter",
    "ray_folder.py": (
        "examples/test_ray_folder.py::test_each_image_gets_one_row_though_a_worker_is_killed"
    ),
    "resnet18.c": "examples/test_demo.py::test_the_assembled_model_is_torchvisions",
    "rewrite_resnet18.py": "torch/test_export.py::test_the_resnet_example",
}


def with_its_parts(program):
    """The file, and those beside it that it imports or includes."""
    text = program.read_text()
    names = [f"{module}.py" for module in re.findall(r"^from \.(\w+) import", text, re.MULTILINE)]
    for header in re.findall(r'^#include "(\w+)\.h"', text, re.MULTILINE):
        names += [f"{header}.h", f"{header}.c"]
    return {program, *(program.with_name(name) for name in names)}


def test_no_example_is_without_a_test():
    tested = {path for name in TESTED_BY for path in with_its_parts(EXAMPLES / name)}
    files = {
        path
        for path in EXAMPLES.rglob("*")
        if path.is_file()
        and path.name not in ("CMakeLists.txt", "__init__.py")
        and "__pycache__" not in path.parts
    }
    assert files == tested, "write a test that runs the example, and list it in TESTED_BY"


@pytest.mark.parametrize(("program", "test"), TESTED_BY.items())
def test_its_test_exists_and_names_it(program, test):
    file, _, function = test.partition("::")
    text = (ROOT / "tests" / file).read_text()
    assert f"\ndef {function}(" in text
    assert re.search(rf"examples\b.*\b{(EXAMPLES / program).stem}\b", text)
