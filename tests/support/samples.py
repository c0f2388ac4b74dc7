"""Small models and files under the names that the manual uses, and their right answers."""

import functools
import math

import numpy as np
import onnx
from onnx.helper import make_node
from PIL import Image

import tenon

from . import kitti, pillars, videos
from .oracle import make_model

# dog.jpg is 256x128, so the letterbox of 64x64 makes it a quarter of its size.
DOG_BOX = [64, 32, 192, 96]
_DOG_RED = 230
# The sample detector's objectness is the mean red of the input, half of which is padding.
DOG_SCORE = (_DOG_RED + 114) / 2 / 200

# The preset `pointpillars`, as Open3D-ML's configuration for KITTI has it.
_KITTI = {
    "range": (0, -39.68, -3, 69.12, 39.68, 1),
    "voxel_size": 0.16,
    "anchor_range": (0, -39.68, 70.4, 39.68),
    "anchor_sizes": [(0.6, 0.8, 1.73), (0.6, 1.76, 1.73), (1.6, 3.9, 1.56)],
    "anchor_bottoms": (-0.6, -0.6, -1.78),
}
_KITTI_GRID = (496, 432)
_LIDAR = pillars.Network(channels=4)
SCAN = pillars.scan(300)


def _yolox():
    """Finds class 1 in the middle of the input's upper half, twice over."""
    table, weights = np.zeros((2, 1, 8 * 8 + 4 * 4 + 2 * 2, 5 + 3), np.float32)
    for column, share in (4, 1), (3, 0.9):
        row = 2 * 8 + column  # Of the grid with a stride of 8.
        table[0, row] = 4 - column, 0, math.log(4), math.log(2), 0, 0, share, 0
        weights[0, row, 4] = 1 / 200
    nodes = [
        make_node("Gather", ["images", "last"], ["reds"], axis=1),
        make_node("ReduceMean", ["reds"], ["red"], keepdims=0),
        make_node("Mul", ["weights", "red"], ["objectness"]),
        make_node("Add", ["table", "objectness"], ["output"]),
    ]
    constants = {"last": np.int64(2), "table": table, "weights": weights}
    return make_model(nodes, {"images": [1, 3, 64, 64]}, ["output"], constants)


def _modnet():
    """Its subject is whatever is red."""
    nodes = [
        make_node("Gather", ["image", "first"], ["red"], axis=1),
        make_node("HardSigmoid", ["red"], ["matte"], alpha=1.0),
    ]
    return make_model(nodes, {"image": [1, 3, 48, 64]}, ["matte"], {"first": np.int64([0])})


def talk_frames():
    """Bright stripes, which are red only in the left half."""
    frames = np.zeros((4, 48, 256, 3), np.uint8)
    frames[:, :, :128, 0] = 255
    frames[:, np.arange(48) % 4 < 2, :, 1] = 200
    return frames


def _classifier(source, size):
    """Has a BatchNorm to fold, a module `layer1`, and a match for each of the manual's rules."""
    random = np.random.default_rng(0)
    steps = [
        ("Conv", "conv", [source, "w"]),
        ("BatchNormalization", "norm", ["conv", "ones", "b", "b", "ones"]),
        ("Conv", "mixed", ["norm", "w2"]),
        ("Relu", "relu", ["mixed"]),
        ("Div", "scaled", ["relu", "root_of_two"]),
        ("Erf", "erf", ["scaled"]),
        ("Add", "shifted", ["erf", "one"]),
        ("Mul", "twice_gelu", ["relu", "shifted"]),
        ("Mul", "gelu", ["twice_gelu", "half"]),
        ("Softplus", "soft", ["gelu"]),
        ("Tanh", "gate", ["soft"]),
        ("Mul", "mish", ["gelu", "gate"]),
        ("Neg", "negative", ["mish"]),
        ("Neg", "positive", ["negative"]),
        ("GlobalAveragePool", "pooled", ["positive"]),
        ("Flatten", "flat", ["pooled"]),
        ("MatMul", "product", ["flat", "classes"]),
        ("Mul", "logits", ["product", "half"]),
    ]
    nodes = [
        make_node(op, inputs, [name], f"/layer{1 + (index > 3)}/{name}")
        for index, (op, name, inputs) in enumerate(steps)
    ]
    shapes = {"w": (4, 3, 1, 1), "b": 4, "w2": (4, 4, 1, 1), "classes": (4, 1000)}
    constants = {name: random.normal(size=shape) for name, shape in shapes.items()}
    constants |= {"ones": np.ones(4), "root_of_two": math.sqrt(2), "one": 1, "half": 0.5}
    constants = {name: np.float32(value) for name, value in constants.items()}
    return make_model(nodes, {source: ["batch", 3, size, size]}, ["logits"], constants, opset=20)


def _write_scans(folder):
    backbone, encoder = (
        tenon.Model(part.SerializeToString())
        for part in (_LIDAR.backbone(_KITTI_GRID), _LIDAR.encoder())
    )
    joined = backbone.join_encoder(encoder, preset="pointpillars")
    joined.save(folder / "pointpillars.onnx")
    tenon.write_points(folder / "scan.ply", SCAN)
    SCAN.tofile(folder / "scan.bin")
    SCAN.tofile(folder / "velodyne/000134.bin")
    (folder / "calib/000134.txt").write_text(kitti.calibration_text())
    (folder / "label_2/000134.txt").write_text(kitti.LABELS)


@functools.cache
def objects_in_scan():
    """What PointPillars in NumPy finds, as `pillars.decode` gives it."""
    features, _, cells = pillars.pillars_of(SCAN, _KITTI)
    return pillars.decode(*_LIDAR.maps(_LIDAR.encode(features), cells, _KITTI_GRID), _KITTI)


def write_samples(folder):
    for name in ("build/demo", "velodyne", "calib", "label_2"):
        (folder / name).mkdir(parents=True)
    models = {
        "yolox_nano": _yolox(),
        "modnet": _modnet(),
        "model": _classifier("input", 32),
        "resnet18": _classifier("image", 32),
        "build/demo/resnet18": _classifier("image", 224),
    }
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "coco.txt").write_text("cat\ndog\nhorse\n")
    Image.new("RGB", (256, 128), (_DOG_RED, 120, 40)).save(folder / "dog.jpg")
    np.save(folder / "x.npy", np.random.default_rng(0).random((1, 3, 32, 32), np.float32))
    videos.encode(talk_frames(), "-crf", 0, "-pix_fmt", "yuv444p", folder / "talk.mp4")
    _write_scans(folder)
