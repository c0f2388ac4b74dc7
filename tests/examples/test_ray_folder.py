"""The Ray example, on a real cluster that loses a worker."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from onnx.helper import make_node
from PIL import Image

from support.oracle import make_model
from support.packing import as_model, noise

pytestmark = pytest.mark.full


def write_photos(folder):
    """Gives the names of the bad ones."""
    folder.mkdir()
    for index in range(40):
        extension, mode = [("jpg", "RGB"), ("PNG", "RGBA"), ("webp", "RGB"), ("png", "L")][
            index % 4
        ]
        image = Image.fromarray(noise(20 + index, 70 - index, index))
        image.convert(mode).save(folder / f"café {index}.{extension}")
    (folder / "notes.txt").write_text("not an image, by its name")
    bad = {"empty.jpg": b"", "page.png": b"<html>", "cut.png": b"\x89PNG\r\n\x1a\n\0\0"}
    for name, contents in bad.items():
        (folder / name).write_bytes(contents)
    Image.new("RGB", (2, 2)).save(folder / "smaller than the kernel.png")
    return {*bad, "smaller than the kernel.png"}


def write_classifier(path):
    """Its scores differ from photo to photo, and its weights lie in a file of their own."""
    nodes = [
        make_node("Conv", ["x", "w"], ["maps"]),
        make_node("GlobalAveragePool", ["maps"], ["means"]),
        make_node("Flatten", ["means"], ["y"]),
    ]
    weights = (noise(75, 4, channels=1).reshape(4, 3, 5, 5).astype("float32") - 128) / 1e5
    model = make_model(nodes, {"x": [1, 3, "h", "w"]}, ["y"], {"w": weights})
    as_model(model).save(path, external_data=True)


def kill_the_stopped_worker(driver, notes):
    deadline = time.monotonic() + 300
    while not (notes / "stopped").is_symlink():
        if driver.poll() is not None or time.monotonic() > deadline:
            pytest.fail((notes / "log").read_text())
        time.sleep(0.05)
    worker = int((notes / "stopped").readlink().name)
    os.kill(worker, signal.SIGKILL)
    return worker


def test_each_image_gets_one_row_though_a_worker_is_killed(tmp_path, tenon_cli, pytestconfig):
    from pyarrow import parquet

    photos, model, labels = tmp_path / "photos", tmp_path / "m.onnx", tmp_path / "labels.txt"
    bad = write_photos(photos)
    write_classifier(model)
    labels.write_text("a\nb\nc\nd\n")
    recipe = ["task=classify", "sizing=source", f"labels={labels}"]
    done = tenon_cli("run", model, photos, "--json", *(f"--{part}" for part in recipe))
    wanted = {json.loads(line)["source"]: line for line in done.stdout.splitlines()}
    assert len({json.dumps(json.loads(line)["classes"]) for line in wanted.values()}) == 40

    command = [sys.executable, Path(__file__).with_name("ray_driver.py"), tmp_path]
    command += [pytestconfig.rootpath / "examples/ray_folder.py", model, photos, tmp_path / "out"]
    command += ["--workers", "2", "--batch", "4", "--recipe", *recipe]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as driver,
    ):
        try:
            killed = kill_the_stopped_worker(driver, tmp_path)
            assert driver.wait(300) == 0, (tmp_path / "log").read_text()
        finally:
            driver.terminate()

    rows = parquet.read_table(tmp_path / "out").to_pylist()
    assert sorted(row["source"] for row in rows) == sorted(
        [*wanted, *(f"{photos}/{n}" for n in bad)]
    )
    for row in rows:
        assert row["result"] == wanted.get(row["source"])
        assert (row["error"] is None) == (row["source"] in wanted)
        assert row["error"] is None or row["error"] in done.stderr

    loads = list(map(int, (tmp_path / "loads").read_text().split()))
    workers, threads = loads[::2], loads[1::2]
    # The other worker may finish the job before the third has started.
    assert len(workers) == len(set(workers)) in (2, 3)
    assert (killed in workers, set(threads)) == (True, {1})
