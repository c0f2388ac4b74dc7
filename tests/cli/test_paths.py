"""Whatever the files are called, every command writes what it writes for plain names."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

import tenon
from support import engines
from support.commands import FEEDS, MATTE, PILLARS, ROWS, SEGMENTER, contents, network
from support.oracle import assert_agree, run_onnxruntime

# `@` starts the name of every file and folder. FFmpeg takes "a:" for a protocol and "%d" for a
# frame's number, and `--input` splits at "=".
STARTS = {
    "accents": 'é 猫 l\'été, "1" ',
    "syntax": "a:b=%d%s [*]?#\\",
    "latin-1": os.fsdecode(b"caf\xe9 "),
}
COMMANDS = [
    "simplify @net.onnx -o @pair.onnx --external-data --input image=@x.npy --view @edit.svg",
    "info @pair.onnx --json",
    "infer @pair.onnx --input @x.npy -o @made/@deep",
    "cut @pair.onnx --to a -o @cut.onnx",
    "convert @pair.onnx --precision fp16 -o @half.onnx",
    "rewrite @pair.onnx --rules @own.rules -o @rewritten.onnx",
    "nms @yolo.onnx --head yolov8 -o @nms.onnx",
    "verify @net.onnx @pair.onnx @x.npy --json",
    "bench @pair.onnx @x.npy --runs 1 --json",
    "view @net.onnx @cut.onnx -o @view.html",
    "build @pair.onnx -o @net.engine",
    f"pack @rows.onnx {ROWS} --labels @labels.txt -o @packed.onnx",
    "run @packed.onnx @photos -o @found --coco @coco.json --json",
    f"run @matte.onnx @clip.mp4 {MATTE} --background @clip.mp4 -o @new.mp4 --json",
    f"run @pillars.onnx @scan.bin {PILLARS} --calib @calib.txt -o @boxes.txt",
    f"run @segmenter.onnx @scan.bin {SEGMENTER} -o @classes.ply",
]
RULE = "rule own\n  match Abs(x)\n  replace Max(x, Neg(x))\n"
NAMED_WITHIN = {"@pair.onnx", "@edit.svg", "@view.html", "@coco.json"}


@pytest.fixture(scope="module")
def run_all(tenon_cli, build_dir, inputs, tmp_path_factory):
    """Gives the folder, and what the commands printed as JSON."""

    def run(start, locale):
        folder = tmp_path_factory.mktemp("paths") / f"{start}home"
        (folder / f"{start}photos").mkdir(parents=True)
        for path in inputs.iterdir():
            shutil.copy(path, folder / f"{start}{path.name}")
        shutil.copy(inputs / "photo.png", folder / f"{start}photos" / f"{start}1.png")
        (folder / f"{start}own.rules").write_text(RULE)
        env = engines.doubles(build_dir, folder.with_name(f"{start}cache")) | {"LC_ALL": locale}
        printed = []
        for command in COMMANDS:
            words = [word.replace("@", start) for word in command.split()]
            done = tenon_cli(*words, cwd=folder, env=env, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            if "--json" in words:
                printed.append(json.JSONDecoder().raw_decode(done.stdout)[0])
        return folder, printed

    return run


@pytest.fixture(scope="module")
def plain(run_all):
    return contents(run_all("@", "C.UTF-8")[0])


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "locale"), [("accents", "C"), ("syntax", "C.UTF-8"), ("latin-1", "C.UTF-8")]
)
def test_every_command(run_all, plain, kind, locale):
    start = STARTS[kind]
    folder, (*_, photo, frame) = run_all(start, locale)
    written = {name.replace(start, "@"): data for name, data in contents(folder).items()}
    assert written.keys() == plain.keys()
    assert {name for name in plain if written[name] != plain[name]} <= NAMED_WITHIN
    shown = os.fsencode(start).decode(errors="replace")
    assert photo["source"] == f"{shown}photos/{shown}1.png"
    assert (photo["instances"][0]["label"], frame["source"]) == ("dog", f"{shown}clip.mp4")
    assert json.loads(written["@coco.json"])[0]["file_name"] == photo["source"]
    ElementTree.fromstring(written["@edit.svg"])
    written["@view.html"].decode()
    if kind == "accents":
        assert onnx.load(folder / f"{start}pair.onnx").graph.initializer[0].raw_data


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
@pytest.mark.parametrize("spell", [str, Path])
def test_python(inputs, tmp_path, start, spell):
    def named(name):
        if (inputs / name).exists():
            shutil.copy(inputs / name, tmp_path / f"{start}{name}")
        return spell(tmp_path / f"{start}{name}")

    # Bytes are a file's contents where one is read, so a path in bytes comes as an os.DirEntry.
    tenon.Model(named("net.onnx")).save(os.fsencode(named("pair.onnx")), external_data=True)
    (entry,) = (e for e in os.scandir(os.fsencode(tmp_path)) if e.name.endswith(b"pair.onnx"))
    for source in named("pair.onnx"), entry:
        assert_agree(tenon.Session(source).run(FEEDS), run_onnxruntime(network(1), FEEDS), 1e-5)
    pixels = tenon.load_image(named("photo.png"))
    tenon.save_image(named("copy.png"), pixels)
    np.testing.assert_array_equal(tenon.load_image(named("copy.png")), pixels)
    recipe = {"head": "rows", "columns": "x1,y1,x2,y2,score,class", "labels": named("labels.txt")}
    found = tenon.Pipeline(named("rows.onnx"), **recipe)(named("copy.png"))
    line = json.loads(found.to_json(source=named("copy.png")))
    assert line["source"] == os.fsencode(named("copy.png")).decode(errors="replace")
    assert found.labels == ["dog"]
    with pytest.raises(tenon.Error, match=r"absent\.onnx: cannot open it"):
        tenon.Session(named("absent.onnx"))
