"""Label files, as editors and spreadsheets save them."""

import json

import numpy as np
import pytest
from PIL import Image

from support.pipelines import constant_model

NAMES = ["tench, Tinca tinca", 'caf\u00e9 "noir"', "\U0001f436", "4 x 4"]
PLAIN = "".join(f"{name}\n" for name in NAMES)
INDEXED = "".join(f"{index},{name}\n" for index, name in enumerate(NAMES))
QUOTED = '"0";"tench, Tinca tinca"\n1;"caf\u00e9 ""noir"""\n2\t\U0001f436\n3, 4 x 4\n'


@pytest.fixture
def classify(tmp_path, tenon_cli):
    model = constant_model(tmp_path, {"y": np.float32([[4, 3, 2, 1]])})
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")

    def run(contents):
        labels = tmp_path / "labels.txt"
        labels.write_bytes(contents)
        flags = ["--task", "classify", "--json", "--labels", labels]
        return tenon_cli("run", model, tmp_path / "a.png", *flags)

    return run


def labels_in(done):
    assert done.returncode == 0, done.stderr
    return [entry.get("label") for entry in json.loads(done.stdout)["classes"]]


@pytest.mark.parametrize("text", [PLAIN, INDEXED, QUOTED], ids=["plain", "indexed", "quoted"])
def test_every_way_of_saving_reads_the_same(classify, text):
    for contents in [
        text.encode(),
        text.encode("utf-8-sig"),
        b"".join(line.encode("utf-8-sig") for line in text.splitlines(keepends=True)),
        text.rstrip().encode(),
        (text + "\n \n").encode(),
        text.replace("\n", " \r\n").encode(),
        text.replace("\n", "\r").encode(),
        ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + text).encode("utf-16-be"),
    ]:
        assert labels_in(classify(contents)) == NAMES, contents


def test_classes_may_be_out_of_order_nameless_or_numbers(classify):
    assert labels_in(classify(b"3,d\n\n0,a\n1,b\n")) == ["a", "b", None, "d"]
    assert labels_in(classify(b"a\n\nc\nd\n")) == ["a", None, "c", "d"]
    assert labels_in(classify(b"0E+00,a\n1.0,b\n2.000e+00,c\n3,d\n")) == ["a", "b", "c", "d"]
    assert labels_in(classify(b"0.5,a\n0x1,b\n2e,c\nd\n")) == ["0.5,a", "0x1,b", "2e,c", "d"]
    assert labels_in(classify(b"7\n8\n9\n1,000\n")) == ["7", "8", "9", "1,000"]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"a\nb\nc\n", "has 4 classes, but the labels name 3; if the model has a background"),
        (b"1,a\n2,b\n3,c\n4,d\n", "labels name 5; classes count from 0"),
        (b"index,name\n0,a\n1,b\n2,c\n3,d\n", "labels.txt: line 1, 'index,name'"),
        (b"0,a\n1,b\n1,c\n3,d\n", "line 3 names class 1 a second time"),
        (b"0,a\n99999999999999999999999,b\n", "line 2 has an index over"),
        (b"a\ncaf\xe9\nc\nd\n", "line 2 is not UTF-8"),
        ("a\nb\nc\nd\n".encode("utf-16-le"), "save it as UTF-8"),
        (b"", "there are no labels"),
    ],
)
def test_a_bad_file_is_reported(classify, contents, words):
    done = classify(contents)
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
