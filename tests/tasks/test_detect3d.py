"""3-D detection from points to boxes, against NumPy."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import tenon
from support.oracle import assert_agree, make_model, run_onnxruntime
from support.pillars import (
    RECIPE,
    SLOTS,
    Network,
    assert_same_objects,
    decode,
    group,
    pillars_of,
    scan,
)

NETWORK = Network()
POINTS = scan(400)
BACKENDS = ["cpu", "openvino"]


def pipeline_of(model, backend=None, **changes):
    return tenon.Pipeline(model.SerializeToString(), backend, **RECIPE | changes)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("pillars", ["P", 500])
def test_clouds_of_every_size_through_one_pipeline(backend, pillars):
    pipeline = pipeline_of(NETWORK.whole(pillars), backend, score=0.06)
    for count in 10000, 1, 0, SLOTS - 1, 400:
        points = scan(count, seed=3)
        points[:1] = 8.1, 2.3, 0.5, 0.9
        found = pipeline(points)
        assert (found.task, found.dropped_pillars, found.warning) == ("detect3d", 0, None)
        if count:
            assert_same_objects(found, NETWORK.detect(points, RECIPE | {"score": 0.06}))
        else:
            assert (found.boxes3d.shape, found.scores.shape, found.labels) == ((0, 7), (0,), [])


def test_padding_of_a_fixed_size_network_writes_no_empty_cell():
    model = NETWORK.whole(50)
    fed = pipeline_of(model).preprocess_cloud(POINTS[:9])
    features, _, cells = pillars_of(POINTS[:9])
    wanted = NETWORK.maps(NETWORK.encode(features), cells)[0].reshape(1, 10, 12, -1)
    given = run_onnxruntime(model, fed)["three"]
    assert_agree(given, np.float32(wanted).transpose(0, 3, 1, 2), 1e-5)


def test_awkward_points():
    crowd = np.float32([5, 1, 0, 0]) + scan(3 * SLOTS) / 100
    outside = np.float32([[9.6, 0, 0, 1], [1, 4, 0, 1], [1, 0, 1, 1]])
    clean = np.vstack([crowd, POINTS, POINTS[:50]])
    broken = np.tile(POINTS[:12], (3, 1))
    broken[range(36), np.arange(36) % 4] = np.repeat([np.nan, np.inf, -np.inf], 12)
    pipeline = pipeline_of(NETWORK.whole())
    assert_same_objects(pipeline(np.vstack([broken, outside, clean])), NETWORK.detect(clean))
    assert len(pipeline(np.vstack([broken, outside]))) == 0


@pytest.mark.parametrize(
    "changes",
    [
        {"candidates": 7},
        {"candidates": 10000, "score": 0.3, "iou": 0.4},
        {"candidates": 30, "score": 0, "iou": 1},
        {"pairs": "best", "iou": 0.2},
        {"agnostic": True},
        {"max": 2},
        {"anchor_range": None},
        {"anchor_rotations": (0.3, -2), "direction_offset": 0.7854},
        {"yaw": "lidar", "direction_offset": 3.927},
        {"pillar_points": 1},
    ],
    ids=str,
)
def test_each_value_of_the_recipe(changes):
    wanted = NETWORK.detect(POINTS, RECIPE | changes)
    assert str(wanted) != str(NETWORK.detect(POINTS))
    assert_same_objects(pipeline_of(NETWORK.whole(), **changes)(POINTS), wanted)


def test_equal_scores_go_to_the_earlier_anchor():
    network = Network()
    network.back["cls_w"][:], network.back["cls_b"][:] = 0, 1
    changes = {"candidates": 20, "iou": 1, "pairs": "best"}
    wanted = network.detect(POINTS, RECIPE | changes)
    assert_same_objects(pipeline_of(network.whole(), **changes)(POINTS), wanted)


def test_features_are_found_by_name():
    names = "distance,1,z-center,intensity,y-mean,0,x,x"
    pipeline = pipeline_of(Network(features=8).whole(), features=names.replace("intensity", "ring"))
    shuffled = np.column_stack([POINTS[:, [3, 2, 0, 1]], np.full(len(POINTS), np.nan)])
    fed = pipeline.preprocess_cloud(shuffled, fields=["ring", "z", "x", "y", "intensity"])
    features, _, cells = pillars_of(POINTS, RECIPE | {"features": names})
    assert_agree(fed, {"cells": cells, "pillars": features}, 1e-6)
    with pytest.raises(
        tenon.Error, match=r"'ring' is not among .*\('x', 'y', 'z', 'intensity'\).*x-mean"
    ):
        pipeline(POINTS)


@pytest.mark.parametrize(
    ("pillars", "changes", "way_out"),
    [("P", {"max_pillars": 100}, "raise --max-pillars"), (100, {}, "the model takes no more")],
)
def test_pillars_beyond_the_cap_are_reported(pillars, changes, way_out):
    found = pipeline_of(NETWORK.whole(pillars), **changes)(POINTS)
    assert_same_objects(found, NETWORK.detect(POINTS, RECIPE | {"max_pillars": 100}))
    count = len(group(POINTS, RECIPE["range"], 0.4))
    assert found.dropped_pillars == found[:1].dropped_pillars == count - 100
    assert found.warning.startswith(f"{count - 100} of {count} pillars were dropped")
    assert way_out in found.warning
    assert repr(found).startswith("<tenon.Result of 400 points, boxes3d: float32")


@pytest.mark.parametrize(
    ("classes", "outputs", "channels_last"),
    [
        (1, {"dir": "cls", "cls": "box", "box": "dir"}, False),
        (2, {"dir": "dir_cls_preds", "box": "box_preds", "cls": "cls_preds"}, True),
        (2, {"dir": "a", "box": "c", "cls": "Scores"}, False),
        (7, {"box": "bbox_pred", "cls": "cls_score", "dir": "dir_cls_pred"}, False),
    ],
)
def test_maps_are_told_apart_by_shape_and_then_by_name(classes, outputs, channels_last):
    network = Network(classes=classes)
    found = pipeline_of(network.whole("P", outputs, channels_last))(POINTS)
    assert_same_objects(found, network.detect(POINTS))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"range": None}, "needs --range, with the lower limits"),
        ({"range": (0, 0, 9, 9)}, "--range takes .* not 4 numbers"),
        ({"range": (0, 9.6, -4, 4, -3, 1)}, "range of y, from 9.6 to -3, is empty"),
        ({"range": (0, -8, -3, 9.6, 8, 1)}, "y from -8 to 8, but the anchors go from -4 to 4"),
        ({"voxel_size": (0.4, 0.4, 0.1)}, "0.1 high, but a pillar has the range's whole height"),
        ({"voxel_size": 0.8}, r"into \[1,16,20,24\], but the recipe's grid has 10 rows and 12"),
        ({"voxel_size": 0.2}, r"into \[1,16,20,24\], but the recipe's grid has 40 rows and 48"),
        ({"anchor_sizes": (1, 2)}, "three sides for each anchor, not 2 numbers"),
        ({"anchor_bottoms": (1, 2)}, "one for each of the --anchor-sizes"),
        ({"anchor_rotations": 0}, r"3 anchors need .* 21 for boxes .* 'one' \[1,42,10,12\]"),
        ({"anchor_rotations": (0, 90)}, "outside the range"),
        ({"features": "x,y,z"}, "takes 9 features for each point, but --features lists 3"),
        ({"features": "x,,z"}, "a name is missing"),
        ({"pillar_points": 9}, "takes 8 points for each pillar"),
        ({"labels": ["car"]}, "3 classes, but the labels name 1"),
        ({"mean": 5}, "--mean does not apply to the task 'detect3d'"),
        (dict.fromkeys(RECIPE), "going by its shapes, try --preset pointpillars"),
    ],
)
def test_a_recipe_that_does_not_suit_is_refused(changes, words):
    with pytest.raises(tenon.Error, match=words):
        pipeline_of(NETWORK.whole(), **changes)(POINTS)


def test_the_maps_are_checked_where_the_graph_hides_its_grid():
    model = NETWORK.whole()
    (scatter,) = (node for node in model.graph.node if node.op_type == "ScatterND")
    scatter.input[0] = "hidden_zeros"
    model.graph.node.insert(0, onnx.helper.make_node("Relu", ["zeros"], ["hidden_zeros"]))
    assert_same_objects(pipeline_of(model)(POINTS), NETWORK.detect(POINTS))
    with pytest.raises(tenon.Error, match=r"10 rows and 12 columns, .* do not suit .* 10 and 24"):
        pipeline_of(model, voxel_size=(0.4, 0.8))(POINTS)


def test_a_model_that_does_not_suit_is_refused():
    with pytest.raises(tenon.Error, match=r"takes 'input' \[1,16,20,24\].*--encoder"):
        pipeline_of(NETWORK.backbone())
    with pytest.raises(tenon.Error, match=r"three maps .* has 2 outputs"):
        pipeline_of(NETWORK.whole(outputs={"cls": "cls", "box": "box"}))
    with pytest.raises(tenon.Error, match="cannot be told apart"):
        pipeline_of(Network(classes=2).whole())(POINTS)
    for head, name in ("cls", "three"), ("box", "one"):
        network = Network()
        network.back[f"{head}_b"][-7:] = np.nan
        with pytest.raises(tenon.Error, match=f"output '{name}' holds NaN"):
            pipeline_of(network.whole(), candidates=1000)(POINTS)


def test_images_and_clouds_are_not_taken_for_each_other():
    image = np.zeros((4, 4, 3), np.uint8)
    for_clouds = pipeline_of(NETWORK.whole())
    with pytest.raises(tenon.Error, match="'detect3d' takes a point cloud, not an image"):
        for_clouds.preprocess(image)
    with pytest.raises(tenon.Error, match=r"\[4,4,3\]"):
        for_clouds(image)
    flatten = make_model(
        [onnx.helper.make_node("Flatten", ["x"], ["y"])], {"x": [1, 3, 4, 4]}, ["y"]
    )
    for_images = tenon.Pipeline(flatten.SerializeToString(), task="classify")
    with pytest.raises(tenon.Error, match="'classify' takes an image, not a point cloud"):
        for_images.preprocess_cloud(POINTS)
    with pytest.raises(tenon.Error, match="only a point cloud has fields"):
        for_images(POINTS, fields="x,y,z,intensity")


def test_threads_share_a_pipeline():
    pipeline = pipeline_of(NETWORK.whole())
    scans = [scan(count, count) for count in (300, 9000, 500, 100)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(pipeline, scans * 3))
    for points, found in zip(scans, results[-4:], strict=True):
        assert_same_objects(found, NETWORK.detect(points))


def test_bench_verify_and_info_take_a_scan(tenon_cli, tmp_path):
    model, other, path = tmp_path / "m.onnx", tmp_path / "other.onnx", tmp_path / "scan.bin"
    tenon.Model(NETWORK.whole().SerializeToString()).pack(**RECIPE).save(model)
    np.vstack([POINTS, [[np.nan, 0, 0, 0]]]).astype(np.float32).tofile(path)

    done = tenon_cli("bench", model, path, "--runs", 1)
    assert f"[{len(pillars_of(POINTS)[0])},8,9]" in done.stdout, done.stderr
    done = tenon_cli("verify", model, path, "--json")
    assert done.returncode == 0, done.stderr
    count = len(NETWORK.detect(POINTS))
    assert f"the same {count} boxes, worst IoU 1.000" in done.stdout

    # Boxes of 1.25 times the height, about the same centres, have an IoU of 0.8.
    taller = Network()
    taller.back["box_b"][5::7] += np.log(1.25)
    tenon.Model(taller.whole().SerializeToString()).pack(**RECIPE).save(other)
    done = tenon_cli("verify", model, other, path)
    assert (done.returncode, f"the same {count} boxes, worst IoU 0.800" in done.stdout) == (1, True)

    info = json.loads(tenon_cli("info", path, "--json").stdout)
    limits = {"min": pytest.approx(POINTS[:, 0].min()), "max": pytest.approx(POINTS[:, 0].max())}
    assert (info["points"], info["fields"][0]) == (401, {"name": "x", **limits, "not_finite": 1})
    assert "(1 not finite)" in tenon_cli("info", path).stdout


# ---- A trained encoder, which takes a mask and exactly 12,000 pillars

KITTI = {
    "range": (0, -39.68, -3, 69.12, 39.68, 1),
    "voxel_size": 0.16,
    "anchor_range": (0, -39.68, 70.4, 39.68),
    "anchor_sizes": [(0.6, 0.8, 1.73), (0.6, 1.76, 1.73), (1.6, 3.9, 1.56)],
    "anchor_bottoms": (-0.6, -0.6, -1.78),
    "features": "x-center,y-center,z,intensity,x-mean,y-mean,z-mean,x-center,y-center,0",
    "max_pillars": 12000,
}


@pytest.mark.parametrize(
    "name", ["kitti_000134.bin", pytest.param("kitti_full.bin", marks=pytest.mark.full)]
)
def test_a_trained_encoder_on_real_pillars(corpus, name):
    encoder, path = corpus / "models" / "pointpillars_pfn_kitti.onnx", corpus / "points" / name
    points = np.fromfile(path, np.float32).reshape(-1, 4)
    features, mask, cells = pillars_of(points, KITTI, 32)
    padding = [(0, 12000 - len(cells)), (0, 0), (0, 0)]
    features, mask = np.pad(features, padding)[None], np.pad(mask[..., None], padding)[None]
    wanted = run_onnxruntime(encoder, {"pillar_features": features, "pillar_mask": mask})

    network, grid = Network(channels=64), (496, 432)
    backbone = network.backbone(grid).SerializeToString()
    recipe = {"preset": "pointpillars", "features": KITTI["features"]}
    pipeline = tenon.Pipeline(backbone, encoder=encoder, **recipe)
    fed = pipeline.preprocess_cloud(path)
    assert_agree(fed, {"pillars": features, "mask": mask, "cells": cells}, 1e-4)
    feeds = {"pillar_features": fed["pillars"], "pillar_mask": fed["mask"]}
    assert_agree(tenon.Session(encoder).run(feeds), wanted, 1e-4)

    found = pipeline(path)
    rows = wanted["pillar_embed"][0, : len(cells)]
    assert_same_objects(found, decode(*network.maps(rows, cells, grid), KITTI))
    assert found.labels == [("Pedestrian", "Cyclist", "Car")[index] for index in found.classes]
    assert found.dropped_pillars == len(group(points, KITTI["range"], 0.16)) - len(cells)
