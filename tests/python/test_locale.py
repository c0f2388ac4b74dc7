"""A program that has set a locale with a decimal comma reads and writes what any other does."""

import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

from support.kitti import LABELS, calibration_text
from support.oracle import make_model

SCRIPT = """
import locale, pickle, sys
from pathlib import Path
import numpy as np
import tenon

locale.setlocale(locale.LC_NUMERIC, sys.argv[1])
found = {"point": locale.localeconv()["decimal_point"]}

found["pcd"] = tenon.read_points(b"FIELDS x y z\\nPOINTS 1\\nDATA ascii\\n1.5 -2.25 5e-1").tolist()
axes = b"property float x\\nproperty float y\\nproperty float z\\n"
ply = b"ply\\nformat ascii 1.0\\nelement vertex 1\\n" + axes + b"end_header\\n1.5 -2.25 5e-1"
found["ply"] = tenon.read_points(ply).tolist()

objects = tenon.read_kitti_labels("objects.txt", "calibration.txt")
tenon.write_kitti_labels("back.txt", objects, "calibration.txt")
found["kitti"], found["json"] = Path("back.txt").read_text(), objects.to_json()

rule = "rule r match LeakyRelu(x, alpha=0.25) replace Max(x, Mul(x, 0.25))"
model = tenon.Model("model.onnx")
found["rewritten"] = [node.op for node in model.rewrite(tenon.Rules.parse(rule)).graph.nodes]
for name in "view.html", "view.svg":
    model.view().save(name)
    found[name] = Path(name).read_text()

packed = model.pack(task="classify", mean=(0.5, 1.5, 2.5), std=0.5, activation="none")
found["recipe"] = dict(packed.recipe)
pipeline = tenon.Pipeline(packed)
image = np.full((64, 160, 3), 3, np.uint8)
found["fed"] = pipeline.preprocess(image)[0, :, 0, 0].tolist()
found["drawn"] = pipeline(image).draw(image).tobytes()
try:
    model.pack(task="classify", crop_fraction=1.5)
except tenon.Error as error:
    found["message"] = str(error)

assert locale.localeconv()["decimal_point"] == found["point"]
pickle.dump(found, sys.stdout.buffer)
"""


def define_locale(folder):
    """Makes the locale `comma`, from no file of the system's."""
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (folder / "map").write_text(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n")
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    (folder / "source").write_text(numeric)
    # It complains of the categories that are left out, so the fixture checks that it worked.
    command = ["localedef", "-c", "-f", "./map", "-i", "./source", "./comma"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """What the script finds, by locale."""
    folder = tmp_path_factory.mktemp("locale")
    define_locale(folder)
    (folder / "calibration.txt").write_text(calibration_text())
    (folder / "objects.txt").write_text(LABELS)
    nodes = [
        helper.make_node("LeakyRelu", ["image"], ["leaked"], alpha=0.25),
        helper.make_node("Mul", ["leaked", "gain"], ["scaled"]),
        helper.make_node("GlobalAveragePool", ["scaled"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["y"]),
    ]
    model = make_model(nodes, {"image": [1, 3, 8, 8]}, {"y": [1, 3]}, {"gain": np.float32(0.125)})
    onnx.save(model, folder / "model.onnx")

    def run(locale):
        command = [sys.executable, "-c", SCRIPT, locale]
        environment = os.environ | {"LOCPATH": str(folder)}
        return pickle.loads(subprocess.check_output(command, cwd=folder, env=environment))

    found = {locale: run(locale) for locale in ("C", "comma")}
    assert [each["point"] for each in found.values()] == [".", ","]
    return found


def test_numbers_are_read_with_a_point(found):
    found = found["comma"]
    assert found["pcd"] == found["ply"] == [[1.5, -2.25, 0.5]]
    assert found["rewritten"][:2] == ["Mul", "Max"]
    assert found["fed"] == [5, 3, 1]


def test_numbers_are_written_with_a_point(found):
    found = found["comma"]
    assert found["kitti"] == LABELS
    assert '"truncation": 0.25' in found["json"]
    assert found["recipe"]["mean"] == "0.5,1.5,2.5"
    assert "from 0.01 to 1" in found["message"]


@pytest.mark.parametrize("what", ["json", "view.html", "view.svg", "recipe", "drawn"])
def test_outputs_are_those_of_the_c_locale(found, what):
    is_same = found["comma"][what] == found["C"][what]  # Too long for a readable difference.
    assert is_same
