"""Attaching and removing NMS, against decoding and suppression in NumPy."""

import json

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper

import tenon
from support.graphs import Graph
from support.nms import (
    NAMES,
    assert_same_detections,
    numpy_nms,
    plugin_cases,
    plugin_model,
    random_boxes,
    run_openvino,
    sigmoid,
)
from support.oracle import assert_agree, make_model, run_onnxruntime

CASES = plugin_cases()
FORMS = ["standard", "tensorrt"]
OPTIONS = {
    "score_threshold": "score",
    "iou_threshold": "iou",
    "max_output_boxes": "max",
    "class_agnostic": "agnostic",
    "background_class": "background_class",
}


def detector(outputs, image=None, opset=13, metadata=None):
    """A model of any batch size that gives what it is fed, and its feeds."""
    feeds = {f"{name}_in": value for name, value in outputs.items()}
    if image:
        feeds["image"] = np.zeros((len(next(iter(feeds.values()))), *image), np.float32)
    nodes = [helper.make_node("Identity", [f"{name}_in"], [name]) for name in outputs]
    inputs = {name: (feed.dtype, ["batch", *feed.shape[1:]]) for name, feed in feeds.items()}
    model = make_model(nodes, inputs, list(outputs), opset=opset)
    helper.set_model_props(model, metadata or {})
    return tenon.Model(model.SerializeToString()), feeds


def checked(model):
    proto = onnx.load_from_string(model.to_bytes())
    onnx.checker.check_model(proto, full_check=True)
    return proto


def check(model, feeds, expected, openvino=False):
    proto = checked(model)
    assert_same_detections(tenon.Session(model).run(feeds), expected)
    if "TRT" not in model.opsets:
        assert_same_detections(run_onnxruntime(proto, feeds), expected)
        if openvino:
            assert_same_detections(run_openvino(proto, feeds), expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [n for n in CASES if "anchors" not in n and n != "logits"])
def test_boxes_and_scores(name, form):
    outputs, attributes = CASES[name]
    model, feeds = detector(outputs)
    options = {OPTIONS[key]: value for key, value in attributes.items() if key in OPTIONS}
    coding = "center" if attributes.get("box_coding") else None
    standard = form == "standard"
    edited = model.nms(form=form, box_coding=coding, indices=standard, **options)
    expected = numpy_nms(**outputs, **attributes, cap=None if standard else 5000, indices=standard)
    check(edited, feeds, expected, openvino=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("opset", [7, 10, 11, 12, 18, 23])
def test_best_pairs_at_every_opset(opset, form):
    outputs, _ = CASES["plain"]
    model, feeds = detector(outputs, opset=opset)
    edited = model.nms(form=form, pairs="best", background_class=0)
    assert edited.opsets[""] == max(opset, 11)
    scores = outputs["scores"] * np.float32([0, 1, 1])
    best = np.where(scores == scores.max(2, keepdims=True), scores, 0)
    check(edited, feeds, numpy_nms(outputs["boxes"], best))


def test_other_layouts_of_scores():
    rng = np.random.default_rng(1)
    boxes, scores = random_boxes(rng, 2, 30), rng.random((2, 30, 4), np.float32)
    for given, meant in [
        (scores, scores),
        (scores.swapaxes(1, 2).copy(), scores),
        (scores[..., 0].copy(), scores[..., :1]),
    ]:
        model, feeds = detector({"scores": given, "boxes": boxes})
        check(model.nms(), feeds, numpy_nms(boxes, meant))


def cells(height, width):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)


def yolo_head(head):
    """Outputs for an image of 64 by 96, with the boxes and scores that they stand for."""
    rng, strides = np.random.default_rng(2), (8, 16, 32)
    grids = [cells(64 // s, 96 // s) for s in strides]
    if head == "yolov5-raw":
        maps = [rng.standard_normal((2, 2, *grid.shape[:2], 8), np.float32) for grid in grids]
        tables = [sigmoid(raw) for raw in maps]
        for table, grid, stride, anchors in zip(tables, grids, strides, ANCHORS, strict=True):
            table[..., :2] = (table[..., :2] * 2 - 0.5 + grid) * stride
            table[..., 2:4] = (table[..., 2:4] * 2) ** 2 * anchors[:, None, None]
        table = np.concatenate([t.reshape(2, -1, 8) for t in tables], 1)
        outputs = {f"map{i}": raw for i, raw in enumerate(maps)}
        return outputs, table[..., :4], table[..., 4:5] * table[..., 5:]
    rows = 126 * (3 if head == "yolov5" else 1)
    table = rng.random((2, rows, 8), np.float32)
    if head == "yolox":
        places = np.concatenate([grid.reshape(-1, 2) for grid in grids])
        scale = np.repeat(np.float32(strides), [96, 24, 6])[:, None]
        boxes = [(table[..., :2] + places) * scale, np.exp(table[..., 2:4]) * scale]
        return {"output": table}, np.concatenate(boxes, 2), table[..., 4:5] * table[..., 5:]
    table[..., :4] = random_boxes(rng, 2, rows, centred=True)
    if head == "yolov8":
        return {"output": table.swapaxes(1, 2).copy()}, table[..., :4], table[..., 4:]
    return {"output": table}, table[..., :4], table[..., 4:5] * table[..., 5:]


ANCHORS = np.float32([10, 13, 16, 30, 30, 61, 62, 45, 116, 90, 156, 198]).reshape(3, 2, 2)
HEADS = {
    "yolov5": {},
    "yolov8": {},
    "yolox": {"head": "yolox"},
    "yolov5-raw": {"anchors": ANCHORS},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("image", [(3, 64, 96), (64, 96, 3)])
@pytest.mark.parametrize("head", HEADS)
def test_yolo_heads_on_and_off(head, image, form):
    outputs, boxes, scores = yolo_head(head)
    model, feeds = detector(outputs, image, opset=11)
    edited = model.nms(form=form, **HEADS[head])
    assert f"'{head}'" in edited.report.notes[0]
    check(edited, feeds, numpy_nms(boxes, scores, box_coding=1), openvino=image[0] == 3)
    restored = checked(tenon.Model(edited.to_bytes()).remove_nms())
    assert (len(restored.graph.node), len(restored.opset_import)) == (len(outputs), 1)
    assert not restored.metadata_props
    assert_agree(run_onnxruntime(restored, feeds), outputs, 0)


@pytest.mark.parametrize("head", HEADS)
def test_yolo_heads_with_a_dynamic_image(head):
    outputs, boxes, scores = yolo_head(head)
    model, feeds = detector(outputs, (3, 64, 96))
    proto = checked(model)
    for value in [*proto.graph.input, *proto.graph.output]:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if value.name == "image" or axis in {"yolov8": [2], "yolov5-raw": [2, 3]}.get(
                head, [1]
            ):
                dim.dim_param = f"{value.name}{axis}"
    proto.graph.input[-1].type.tensor_type.shape.dim[1].dim_value = 3
    edited = tenon.Model(proto.SerializeToString()).nms(**HEADS[head] | {"head": head})
    check(edited, feeds, numpy_nms(boxes, scores, box_coding=1))


@pytest.mark.parametrize("image", [None, (3, 32, 32)])
@pytest.mark.parametrize("sides", [(4, 2, 1), (1, 2, 4), (4, 1, 2)])
def test_usual_anchors_are_assumed_by_stride_with_a_warning(sides, image):
    maps = {f"map{s}": np.full((1, 3, s, s, 6), -9, np.float32) for s in sides}
    maps["map1"][0, 2] = [0, 0, 0, 0, 9, 9]
    model, feeds = detector(maps, image)
    with pytest.warns(tenon.EditWarning, match="--anchors"):
        found = tenon.Session(model.nms()).run(feeds)
    assert found["det_boxes"][0, 0].tolist() == [16 - 186.5, 16 - 163, 16 + 186.5, 16 + 163]


@pytest.mark.parametrize(
    ("head", "metadata", "options", "words"),
    [
        ("yolox", {}, {}, "pass --head yolov5 or --head yolox"),
        ("yolov8", {}, {"head": "yolov5"}, r"reads \[B,N,5\+C\], but .* \[batch,8,126\]"),
        ("yolov8", {"task": "pose", "imgsz": "[64, 96]"}, {}, "task as 'pose'"),
        ("yolov5", {}, {"head": "yolox"}, "a row for each cell"),
        ("yolov5", {}, {"head": "yolo"}, "is not one of boxes"),
        ("yolov5", {}, {"head": "yolov10"}, "finished detections, which need no NMS"),
        ("yolov5", {}, {"form": "tensorrt", "indices": True}, "no indices"),
        ("yolov5", {}, {"background_class": 3}, "classes are 0 to 2"),
        ("yolov5", {}, {"anchors": [1, 2]}, "does not apply"),
        ("yolov5", {}, {"iou": 0}, "over 0"),
        ("yolov5-raw", {}, {}, "9 anchors do not suit"),
    ],
)
def test_refusals(head, metadata, options, words):
    model, _ = detector(yolo_head(head)[0], (3, 64, 96), metadata=metadata)
    with pytest.raises(tenon.Error, match=words):
        model.nms(**options)


@pytest.mark.parametrize("form", FORMS)
def test_only_one_nms(form):
    model, _ = detector(CASES["plain"][0])
    with pytest.raises(tenon.Error, match="already has NMS"):
        model.nms(form=form).nms()
    with pytest.raises(tenon.Error, match="no NMS"):
        model.remove_nms()


def test_an_old_output_with_a_new_ones_name():
    outputs, _ = CASES["plain"]
    model, feeds = detector({f"det_{name}": value for name, value in outputs.items()})
    check(model.nms(), feeds, numpy_nms(**outputs))


@pytest.mark.parametrize("domain", ["", "TRT"])
def test_removing_another_tools_plugin(domain):
    feeds, _ = CASES["plain"]
    model = tenon.Model(plugin_model(feeds, domain=domain).SerializeToString())
    assert_agree(run_onnxruntime(checked(model.remove_nms()), feeds), feeds, 0)


def old_model(opset, make):
    """Scores pass through the nodes that `make` adds."""
    g = Graph(opset=opset)
    x = make(g, g.input(1, 2, 4, 6))
    scores = g.Sigmoid(g.Reshape(x, np.int64([1, -1, 2])))
    boxes = g.input(data=random_boxes(g.rng, 1, g.shape(scores)[1]))
    return g.model(g.Identity(boxes), scores), g.feeds


STATISTICS = [np.float32([0.5, 2])] * 4
SCALES = np.float32([1, 1, 2, 1.5])


@pytest.mark.parametrize(
    ("opset", "make"),
    [
        (7, lambda g, x: g.BatchNormalization(x, *STATISTICS, spatial=1)),
        (7, lambda g, x: g.Upsample(x, scales=SCALES.tolist())),
        (7, lambda g, x: g.Dropout(x, outputs=2)[0]),
        (9, lambda g, x: g.Upsample(x, SCALES, mode="linear")),
        (9, lambda g, x: g.Slice(x, starts=[1], ends=[-1], axes=[3])),
        (9, lambda g, x: g.TopK(x, k=2, outputs=2)[0]),
        (9, lambda g, x: g.Scatter(x, np.int64([[[[3]]]]), g.normal(1, 1, 1, 1), axis=3)),
        (10, lambda g, x: g.Clip(x, max=0.5)),
        (10, lambda g, x: g.Pad(x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=1.5)),
        (10, lambda g, x: g.Resize(x, SCALES)),
    ],
)
def test_old_opsets_are_raised(opset, make):
    model, feeds = old_model(opset, make)
    expected = numpy_nms(*run_onnxruntime(model, feeds).values())
    check(tenon.Model(model.SerializeToString()).nms(), feeds, expected)


def test_a_node_that_cannot_be_raised():
    model, _ = old_model(10, lambda g, x: g.Resize(x, np.float32([1, 1, 0.5, 0.5])))
    model = tenon.Model(model.SerializeToString())
    with pytest.raises(tenon.Error, match=r"from opset 10 to 11.*\(Resize\)"):
        model.nms()
    assert model.nms(form="tensorrt").opsets[""] == 10


@pytest.mark.parametrize(
    "flags", [["--remove", "--max", "5"], ["--anchors", "1,2,3"], ["--form=tensorrt", "--indices"]]
)
def test_wrong_usage(flags, tenon_cli, tmp_path):
    detector(CASES["plain"][0])[0].save(tmp_path / "in.onnx")
    assert tenon_cli("nms", tmp_path / "in.onnx", "-o", tmp_path / "out", *flags).returncode == 2
    assert not (tmp_path / "out").exists()


def test_the_command_passes_on_its_flags(tenon_cli, tmp_path):
    model, _ = detector(yolo_head("yolov5-raw")[0])
    model.save(path := tmp_path / "model.onnx")
    flags = "--score 0.3 --iou 0.6 --max 7 --agnostic --pairs best --indices --background-class 1"
    anchors = ",".join(map(str, ANCHORS.ravel()))
    assert tenon_cli("nms", path, "-o", path, *flags.split(), "--anchors", anchors).returncode == 0
    options = {"agnostic": True, "pairs": "best", "indices": True, "background_class": 1}
    expected = model.nms(score=0.3, iou=0.6, max=7, anchors=ANCHORS, **options)
    assert onnx.load(path).graph.initializer == checked(expected).graph.initializer
    assert [output.name for output in onnx.load(path).graph.output] == NAMES


DOG_BICYCLE_CAR = {16: [133, 207, 326, 543], 1: [52, 137, 572, 424], 2: [466, 78, 692, 171]}


@pytest.mark.parametrize("form", FORMS)
def test_yolox_finds_the_dog(form, corpus, tenon_cli, tmp_path):
    path, photo = tmp_path / "nms.onnx", corpus / "images/dog_bike_truck.jpg"
    flags = ["--head", "yolox", "--score", "0.5", "--form", form]
    assert tenon_cli("nms", corpus / "models/yolox_nano.onnx", "-o", path, *flags).returncode == 0
    shown = tenon_cli("run", path, photo, "--preset", "yolox", "--head", "nms", "--json").stdout
    results = [{found["class"]: found["box"] for found in json.loads(shown)["instances"]}]
    proto = checked(tenon.Model(path))
    pixels = np.full((1, 3, 416, 416), 114, np.float32)
    pixels[0, :, :312] = cv2.resize(cv2.imread(str(photo)), (416, 312)).transpose(2, 0, 1)
    for run in [run_onnxruntime, run_openvino] if form == "standard" else []:
        count, boxes, _, classes = (value[0] for value in run(proto, {"images": pixels}).values())
        assert count == 3
        results.append(dict(zip(classes[:3].tolist(), boxes[:3] * 768 / 416, strict=True)))
    for found in results:
        assert found.keys() == DOG_BICYCLE_CAR.keys()
        for label, box in DOG_BICYCLE_CAR.items():
            np.testing.assert_allclose(found[label], box, atol=2)


def test_classes_are_counted_through_constant_nodes():
    """As PyTorch writes `x.view(x.shape[0], -1, 8)`, with no lengths declared."""
    g = Graph(opset=13)
    x = g.input(2, 30, 8)
    tail = g.Constant(value=onnx.numpy_helper.from_array(np.int64([-1, 8])))
    rows = g.Reshape(x, g.Concat(g.Gather(g.Shape(x), np.int64([0])), tail, axis=0))
    model = make_model(g.nodes, {x: [None] * 3}, {rows: ["b", "n", "c"]}, g.constants, 13)
    with pytest.raises(tenon.Error, match=r"\[b,n,8\].*pass --head yolov5$"):
        tenon.Model(model.SerializeToString()).nms()
