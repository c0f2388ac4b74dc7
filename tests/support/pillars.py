"""PointPillars from points to boxes in NumPy, and a small network of that kind in ONNX."""

import itertools
import math

import cv2
import numpy as np
from onnx import helper

from support.oracle import make_model

node = helper.make_node

# A grid of 20 rows and 24 columns, under maps of 10 by 12.
RECIPE = {
    "task": "detect3d",
    "range": (0, -4, -3, 9.6, 4, 1),
    "voxel_size": 0.4,
    "anchor_range": (0, -4, 9.8, 4),
    "anchor_sizes": [(0.6, 0.8, 1.73), (0.5, 1.7, 1.6), (1.6, 3.9, 1.5)],
    "anchor_bottoms": (-0.6, -0.7, -1.78),
}
FEATURES = "x,y,z,intensity,x-mean,y-mean,z-mean,x-center,y-center"
ROWS, COLUMNS, SLOTS, CHANNELS, ANCHORS = 20, 24, 8, 16, 6


def scan(count, seed=0):
    """Points over the range and a little beyond it, each with an intensity."""
    random = np.random.default_rng(seed)
    return random.uniform((-0.5, -4.5, -3.2, 0), (10, 4.5, 1.2, 1), (count, 4)).astype(np.float32)


def group(points, limits, sides):
    """The points of each (row, column) that has any, in order."""
    low, high = np.float32(limits).reshape(2, 3)
    sides = np.broadcast_to(sides, 2)
    grid = np.floor((np.array(limits[3:5]) - limits[:2]) / sides + 1e-3).tolist()
    points = points[((points[:, :3] >= low) & (points[:, :3] < high)).all(1)]
    cells = ((points[:, :2] - low[:2]) * (1 / np.float32(sides))).astype(int)
    members = {}
    for row, (x, y) in enumerate(cells.tolist()):
        if x < grid[0] and y < grid[1]:
            members.setdefault((y, x), []).append(row)
    return {cell: points[members[cell]] for cell in sorted(members)}


def pillars_of(points, recipe=RECIPE, slots=SLOTS):
    """Features [P,slots,F], the mask [P,slots] and the cells [P,2], up to the recipe's cap."""
    limits, names = recipe["range"], recipe.get("features", FEATURES).split(",")
    sides = np.broadcast_to(recipe["voxel_size"], 2)
    groups = list(group(points, limits, sides).items())[: recipe.get("max_pillars")]
    cells = np.array([cell for cell, _ in groups], np.int64).reshape(-1, 2)
    dense, mask = np.zeros((len(groups), slots, 4)), np.zeros((len(groups), slots, 1))
    for index, (_, members) in enumerate(groups):
        kept = members[: recipe.get("pillar_points", slots)]
        dense[index, : len(kept)], mask[index, : len(kept)] = kept, 1
    xyz = dense[..., :3]
    heights = np.full(len(cells), (limits[2] + limits[5]) / 2)
    centers = np.column_stack([limits[:2] + sides * (cells[:, ::-1] + 0.5), heights])[:, None]
    means = xyz.sum(1, keepdims=True) / mask.sum(1, keepdims=True)
    known = {"intensity": dense[..., 3], "distance": np.linalg.norm(xyz, axis=2), "0": 0, "1": 1}
    for suffix, offsets in ("", xyz), ("-mean", xyz - means), ("-center", xyz - centers):
        known |= {axis + suffix: offsets[..., i] for i, axis in enumerate("xyz")}
    features = np.stack([known[name] * mask[..., 0] for name in names], 2)
    return features.astype(np.float32), mask[..., 0].astype(np.float32), cells


class Network:
    """A linear encoder, one strided convolution and three heads, with seeded weights."""

    def __init__(self, features=9, classes=3, channels=CHANNELS):
        random = np.random.default_rng(1)

        def weights(scale, *shape):
            return random.normal(0, scale, shape).astype(np.float32)

        self.features, self.channels = features, channels
        # The bias is positive, so that an empty pillar which reached the map would show.
        self.front = {"w": weights(0.2, features, channels), "b": 0.3 + weights(0.1, channels)}
        self.back = {"w": weights(0.3 / channels**0.5, 12, channels, 3, 3)}
        for name, width, scale in ("cls", classes, 0.5), ("box", 7, 0.08), ("dir", 2, 0.3):
            self.back[f"{name}_w"] = weights(scale, ANCHORS * width, 12, 1, 1)
            self.back[f"{name}_b"] = weights(0.1, ANCHORS * width) - 3 * (name == "cls")

    def encode(self, features):
        return np.maximum(features @ self.front["w"] + self.front["b"], 0).max(1)

    def maps(self, rows, cells, grid=(ROWS, COLUMNS)):
        """Classes, boxes and directions, each [H,W,anchors,width]."""
        canvas = np.zeros((grid[0] + 2, grid[1] + 2, self.channels))
        canvas[cells[:, 0] + 1, cells[:, 1] + 1] = rows
        hidden = sum(
            canvas[y : y + grid[0] : 2, x : x + grid[1] : 2] @ self.back["w"][:, :, y, x].T
            for y, x in itertools.product(range(3), repeat=2)
        ).clip(0)
        return [
            (hidden @ self.back[f"{name}_w"][..., 0, 0].T + self.back[f"{name}_b"]).reshape(
                *hidden.shape[:2], ANCHORS, -1
            )
            for name in ("cls", "box", "dir")
        ]

    def detect(self, points, recipe=RECIPE):
        features, _, cells = pillars_of(points, recipe)
        return decode(*self.maps(self.encode(features), cells), recipe)

    def _encoder_nodes(self, source, axis=1):
        return [
            node("MatMul", [source, "w"], ["product"]),
            node("Add", ["product", "b"], ["sum"]),
            node("Relu", ["sum"], ["hidden"]),
            node("ReduceMax", ["hidden"], ["rows"], axes=[axis], keepdims=0),
        ]

    def encoder(self, pillars="P", opset=17):
        inputs = {"input": [pillars, SLOTS, self.features]}
        return make_model(self._encoder_nodes("input"), inputs, ["rows"], self.front, opset)

    def masked_encoder(self, pillars):
        """With a batch, the mask first, and an output of [1,C,P]."""
        nodes = [
            node("Mul", ["valid", "input"], ["masked"]),
            *self._encoder_nodes("masked", axis=2),
            node("Transpose", ["rows"], ["columns"], perm=[0, 2, 1]),
        ]
        inputs = {"valid": [1, pillars, SLOTS, 1], "input": [1, pillars, SLOTS, self.features]}
        return make_model(nodes, inputs, ["columns"], self.front)

    def _backbone_nodes(self, source, weights, outputs, channels_last):
        nodes = [
            node("Conv", [source, weights], ["strided"], strides=[2, 2], pads=[1] * 4),
            node("Relu", ["strided"], ["mask"]),  # A name that a joined model needs.
        ]
        for head, name in outputs.items():
            nodes.append(node("Conv", ["mask", f"{head}_w", f"{head}_b"], [f"{head}_map"]))
            order = [0, 2, 3, 1] if channels_last else [0, 1, 2, 3]
            nodes.append(node("Transpose", [f"{head}_map"], [name], perm=order))
        return nodes

    def backbone(self, grid=(ROWS, COLUMNS), opset=17):
        outputs = {"dir": "a", "cls": "b", "box": "c"}
        nodes = self._backbone_nodes("input", "w", outputs, False)
        return make_model(nodes, {"input": [1, self.channels, *grid]}, [*"abc"], self.back, opset)

    def whole(self, pillars="P", outputs=None, channels_last=False):
        """`outputs` maps "cls", "box" and "dir" to their names, in their order."""
        outputs = outputs or {"box": "one", "dir": "two", "cls": "three"}
        nodes = [
            *self._encoder_nodes("pillars"),
            node("ScatterND", ["zeros", "cells", "rows"], ["scattered"]),
            node("Unsqueeze", ["scattered", "first"], ["batch"]),
            node("Transpose", ["batch"], ["canvas"], perm=[0, 3, 1, 2]),
            *self._backbone_nodes("canvas", "kernel", outputs, channels_last),
        ]
        zeros = np.zeros((ROWS, COLUMNS, self.channels), np.float32)
        constants = self.back | self.front | {"kernel": self.back["w"], "zeros": zeros}
        inputs = {"cells": (np.int64, [pillars, 2]), "pillars": [pillars, SLOTS, self.features]}
        return make_model(nodes, inputs, list(outputs.values()), constants | {"first": [0]})


def _box(deltas, directions, place, shape, recipe):
    """The centre, the length, width and height, and the unit vector of the heading."""
    row, column, anchor = place
    rotations = recipe.get("anchor_rotations", (0, 1.57))
    kind, turn = divmod(anchor, len(rotations))
    size = np.array(recipe["anchor_sizes"][kind])
    if recipe["anchor_range"]:
        x0, y0, x1, y1 = recipe["anchor_range"]
        at = np.linspace(x0, x1, shape[1])[column], np.linspace(y0, y1, shape[0])[row]
    else:
        x0, y0, _, x1, y1, _ = recipe["range"]
        xs, ys = np.linspace(x0, x1, 2 * shape[1] + 1), np.linspace(y0, y1, 2 * shape[0] + 1)
        at = xs[2 * column + 1], ys[2 * row + 1]
    z = recipe["anchor_bottoms"][kind] + size[2] / 2 + deltas[2] * size[2]
    center = (*(at + deltas[:2] * np.hypot(*size[:2])), z)
    first, second, height = size * np.exp(deltas[3:6])
    offset = recipe.get("direction_offset", 0)
    r = rotations[turn] + deltas[6] - offset
    r += offset - np.pi * np.floor(r / np.pi + 1) + np.pi * directions.argmax()
    if recipe.get("yaw") == "lidar":
        return np.array([*center, first, second, height, np.cos(r), np.sin(r)])
    # KITTI's heading is (cos r, -sin r) in the camera's x and z, which are the scan's -y and x.
    return np.array([*center, second, first, height, -np.sin(r), -np.cos(r)])


def _iou(a, b):
    if math.dist(a[:2], b[:2]) > max(a[3], a[4]) + max(b[3], b[4]):
        return 0

    def corners(box):
        along, across = box[6:] * box[3] / 2, box[[7, 6]] * (-1, 1) * box[4] / 2
        steps = along + across, across - along, -along - across, along - across
        return np.float32(box[:2] - a[:2] + steps)

    shared = cv2.intersectConvexConvex(corners(a), corners(b))[0]
    return shared / (a[3] * a[4] + b[3] * b[4] - shared)


def decode(logits, deltas, directions, recipe=RECIPE):
    """(score, class, box) for each object, best first."""
    scores = 1 / (1 + np.exp(-logits))
    offers = []
    for flat in np.argsort(-scores.max(-1).ravel(), kind="stable")[: recipe.get("candidates", 100)]:
        place = np.unravel_index(flat, scores.shape[:3])
        box = _box(deltas[place], directions[place], place, scores.shape, recipe)
        for label, score in enumerate(scores[place]):
            competes = recipe.get("pairs") != "best" or label == scores[place].argmax()
            if competes and score > recipe.get("score", 0.1):
                offers.append((score, label, box))
    kept = []
    for score, label, box in sorted(offers, key=lambda offer: -offer[0]):
        rivals = [other for _, its, other in kept if its == label or recipe.get("agnostic")]
        if all(_iou(box, other) <= recipe.get("iou", 0.01) for other in rivals):
            kept.append((score, label, box))
    return kept[: recipe.get("max")]


def assert_same_objects(found, wanted):
    """Compares a tenon.Result with what `decode` gave, which must be something."""
    scores, classes, boxes = map(np.array, zip(*wanted, strict=True))
    assert found.classes.tolist() == classes.tolist()
    np.testing.assert_allclose(found.scores, scores, atol=1e-4)
    yaw = found.boxes3d[:, 6:]
    given = np.hstack([found.boxes3d[:, :6], np.cos(yaw), np.sin(yaw)])
    np.testing.assert_allclose(given, boxes, atol=1e-3)
    assert (np.abs(yaw) <= np.float32(np.pi)).all()
