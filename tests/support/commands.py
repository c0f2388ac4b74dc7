"""Small inputs for every command that reads or writes a file."""

import numpy as np
import onnx
from onnx import helper
from PIL import Image

from . import pillars, videos
from .kitti import calibration_text
from .oracle import make_model
from .segmenters import randlanet

FEEDS = {"image": np.random.default_rng(0).random((1, 3, 48, 64), np.float32)}
ROWS = "--head rows --columns x1,y1,x2,y2,score,class"
MATTE = " ".join(videos.MATTE)
PILLARS = " ".join(
    f"--{key.replace('_', '-')}={','.join(map(str, np.ravel(value)))}"
    for key, value in pillars.RECIPE.items()
)
SEGMENTER = "--preset randlanet --cell 0.4 --patch-points 512 --ratios 4,2"


def network(seed):
    """Its weights are enough for a data file. Two seeds differ in the graph too."""
    weights = np.random.default_rng(seed).standard_normal((12, 3, 3, 3), np.float32)
    nodes = [
        helper.make_node("Conv", ["image", "w"], ["a"], strides=[8, 8]),
        helper.make_node(["Relu", "Abs"][seed], ["a"], ["y"]),
    ]
    return make_model(nodes, FEEDS, ["y"], {"w": weights})


def _constant(output):
    node = helper.make_node("Identity", ["c"], ["y"])
    return make_model([node], FEEDS, ["y"], {"c": np.float32(output)})


def write_inputs(folder):
    """Writes the models and their inputs."""
    frames = videos.numbered_frames(3)
    onnx.save(network(1), folder / "net.onnx")
    onnx.save(_constant([[3, 4, 40, 30, 0.9, 1]]), folder / "rows.onnx")
    onnx.save(_constant(np.random.default_rng(0).random((1, 6, 63))), folder / "yolo.onnx")
    onnx.save(pillars.Network().whole(), folder / "pillars.onnx")
    onnx.save(randlanet(), folder / "segmenter.onnx")
    videos.red_matte_model(folder)
    videos.encode(frames, "-c:v", "mpeg4", folder / "clip.mp4")
    Image.fromarray(frames[0]).save(folder / "photo.png")
    np.save(folder / "x.npy", FEEDS["image"])
    pillars.scan(400).tofile(folder / "scan.bin")
    (folder / "calib.txt").write_text(calibration_text())
    (folder / "labels.txt").write_text("cat\ndog\n")


def contents(folder):
    """The bytes of every file below, by its path from there."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
