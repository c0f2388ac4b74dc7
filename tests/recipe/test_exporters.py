"""Models that come with no recipe of Tenon's: Ultralytics' metadata, and advice from shapes."""

import ast
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tenon
from support.packing import giving, noise, yolov8_table

IMAGE = noise(32, 32)


def export(outputs, shape=(1, 3, 32, 32), **changes):
    """As Ultralytics writes it: every value through str()."""
    keys = {"stride": 32, "task": "detect", "imgsz": [32, 32], "names": {0: "cat", 1: "dog's"}}
    return giving(outputs, shape, {key: str(value) for key, value in (keys | changes).items()})


def test_a_detector_needs_no_flags():
    model = export({"output0": yolov8_table()}, (1, 3, "h", "w"), imgsz=[32, 64])
    assert model.recipe.items() >= {"size": "64x32", "iou": "0.7", "pad": "114"}.items()
    for edited in model, model.nms(), model.nms().remove_nms(), model.pack().nms():
        found = tenon.Pipeline(edited)(noise(64, 64))
        assert found.labels == ["dog's"]  # The other lies in the padding.
        np.testing.assert_allclose(found.boxes, [[0, 28, 8, 36]], atol=0.01)


@pytest.mark.parametrize(("sizing", "wanted"), [("source", (96, 192)), ("short-side", (32, 64))])
def test_a_sizing_overrules_a_size_that_the_user_did_not_give(sizing, wanted):
    def fed(model, **flags):
        return tenon.Pipeline(model, **flags).preprocess(noise(96, 192)).shape[2:]

    model = export({"output0": yolov8_table()}, (1, 3, "h", "w"), imgsz=[32, 48])
    assert fed(model, sizing=sizing) == fed(model.pack(), sizing=sizing) == wanted
    assert fed(model.pack(sizing=sizing)) == wanted
    assert fed(model, sizing=sizing, size="40x24") == (24, 40)
    assert fed(model, preset="yolov8", sizing="short-side") == (640, 1280)
    assert fed(export({"output0": yolov8_table()}), sizing=sizing) == (32, 32)


@pytest.mark.parametrize("flags", [{}, {"preset": "yolov8"}])
def test_keypoints_and_angles(flags):
    pose = export({"output0": yolov8_table([3, 4, 5, 6])}, task="pose", kpt_shape=[2, 2])
    found = tenon.Pipeline(pose, **flags)(IMAGE)
    np.testing.assert_allclose(found.keypoints[0], [[3, 4, 1], [5, 6, 1]], atol=0.01)
    found = tenon.Pipeline(export({"output0": yolov8_table([0.5])}, task="obb"), **flags)(IMAGE)
    np.testing.assert_allclose(found.rotated_boxes[0], [16, 16, 8, 4, 0.5], atol=0.01)


THREE = {"names": dict(enumerate("abc"))}


@pytest.mark.parametrize(
    ("shape", "changes", "wanted"),
    [
        ((1, 38, 21), {"task": "segment"}, {"task": "detect", "head": "yolov8"}),
        ((1, 6, 21), {"end2end": False, "args": {"nms": False}}, {"head": "yolov8"}),
        ((1, 300, 6), {}, {"head": "yolov10", "resize": "letterbox"}),
        ((1, 300, 38), {"task": "segment", "end2end": True}, {"head": "yolov10"}),
        ((1, 300, 7), {"task": "obb", "args": {"nms": True}}, {"head": "yolov10"}),
        ((1, 300, 6), {"head": "RTDETRDecoder", "end2end": True}, {"head": "rtdetr"}),
        ((1, 300, 6), {"description": "Ultralytics rtdetr-l model"}, {"head": "rtdetr"}),
        ((1, 300, 7), THREE, {"head": "rtdetr", "resize": "stretch"}),
        ((1, 2), {"task": "classify"}, {"task": "classify", "resize": "crop", "std": "255"}),
    ],
)
def test_the_kind_of_export_is_told(shape, changes, wanted):
    assert export({"output0": np.zeros(shape)}, **changes).recipe.items() >= wanted.items()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("'\"\\,:}]")), min_size=1),
    st.sampled_from([str, lambda names: str(dict(enumerate(names))), json.dumps]),
)
def test_names_are_read_as_python_writes_them(names, write):
    text = write(names)
    scores = -np.arange(len(names))[None]
    model = giving({"out": scores}, metadata={"stride": "32", "names": text})  # As YOLOv5 has it.
    found = tenon.Pipeline(model, task="classify", activation="none", max=1000)(IMAGE)
    assert found.labels == [name.translate({0: 32, 10: 32, 13: 32}) or None for name in names]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"names": "{0: 'cat', 1: 'do"}, "names: expected names"),
        ({"names": "{0: 'cat' 1: 'dog'}"}, "names: expected names"),
        ({"names": "['a\\"}, "names: expected names"),
        ({"imgsz": "[32, 32, 3]"}, "imgsz is"),
        ({"imgsz": [0, 32]}, "imgsz: size"),
        ({"task": "pose"}, "kpt_shape"),
        ({"task": "depth"}, "no pipeline for the task 'depth'"),
    ],
)
def test_metadata_that_cannot_be_read_does_not_stop_a_preset(changes, words):
    model = export({"output0": yolov8_table()}, **changes)
    with pytest.raises(tenon.Error, match=f"Ultralytics' metadata: .*{words}.*pass --preset"):
        tenon.Pipeline(model)
    assert len(tenon.Pipeline(model, preset="yolov8")(IMAGE)) == 2


def test_a_cut_outdates_the_metadata_and_keeps_it():
    cut = export({"output0": yolov8_table()}).cut(end="trace")
    assert (dict(cut.recipe), cut.metadata["task"]) == ({}, "detect")


@pytest.mark.parametrize(
    ("shapes", "advice"),
    [
        ([(1, 10)], "--preset imagenet"),
        ([(1, 10, 1, 1)], "--preset imagenet"),
        ([(1, 63, 7)], "--preset yolov5"),
        ([(1, 21, 7)], "--preset yolox"),
        ([(1, 7, 21)], "--preset yolov8"),
        ([(1, 39, 21), (1, 32, 8, 8)], "--preset yolov8"),
        ([(1, 300, 6)], "--preset yolov10"),
        ([(1, 100, 5), (1, 100, 4)], "--preset detr"),
        ([(1, 50, 2), (1, 50, 4)], "--head boxes"),
        ([(1, 1, 32, 32)], "--preset modnet"),
        ([(1, 32, 32, 2)], "--task matte"),
        ([(1, 21, 8, 8)], "--task segment"),
    ],
)
def test_shapes_suggest_flags(shapes, advice):
    model = giving({f"out{i}": np.zeros(shape) for i, shape in enumerate(shapes)})
    with pytest.raises(
        tenon.Error, match=f"no recipe for this model; going by [^|]*try {advice}[^|]*$"
    ):
        tenon.Pipeline(model)


def test_the_corpus_export_runs_with_no_flags(corpus):
    path = corpus / "models" / "yolov8n_int8.onnx"
    found = tenon.Pipeline(path)(corpus / "images" / "person_dog_horse.jpg")
    names = ast.literal_eval(tenon.Model(path).metadata["names"])
    assert found.labels == [names[index] for index in found.classes]
    assert set(found.labels) >= {"person", "dog", "horse"}
