"""Point segmentation from points to labels, against NumPy and ONNX Runtime."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper
from scipy.spatial import cKDTree

import tenon
from support.oracle import make_model
from support.segmenters import Procedure, erratic, kpconv, randlanet, scramble

KPCONV = Procedure("kpconv", 0.2, 120, "1,z", "xyz", patch_radius=1.2)
RANDLANET = Procedure("randlanet", 0.2, 128, "x,y,z", "xy", neighbors=16, ratios=(4, 2))
NETWORKS = {"kpconv": (kpconv(), KPCONV), "randlanet": (randlanet(), RANDLANET)}

# Open3D-ML's configurations.
PRESETS = {
    "kpconv": Procedure("kpconv", 0.06, 20000, "1,z", "xyz", 4),
    "kpconv-s3dis": Procedure("kpconv", 0.04, 20000, "1,z,r,g,b", "xyz", 1.5, field_std=255),
    "randlanet": Procedure("randlanet", 0.06, 45056, "x,y,z", "xy", neighbors=16, ratios=(4,) * 4),
    "randlanet-s3dis": Procedure(
        "randlanet", 0.04, 40960, "x,y,z,r,g,b", "xy", neighbors=16, ratios=(4, 4, 4, 4, 2)
    ),
}


def scene(count, fields=0, seed=0):
    """Rolling ground, denser in the middle, in whole centimetres."""
    random = np.random.default_rng(seed)
    x, y = random.triangular(-1.8, 0, 1.8, (2, count))
    xyz = np.stack([x + 20, y - 7, np.sin(2 * x) * np.cos(y) / 2 - 1], axis=1).round(2)
    return np.hstack([xyz, random.integers(0, 256, (count, fields))]).astype(np.float32)


def spoilt(cloud):
    """With duplicates, points that are not finite, and one that is alone."""
    cloud = np.concatenate([cloud, cloud[:40], cloud[:1] + 9])
    cloud[[0, 17, 90], [0, 1, 2]] = np.nan, np.inf, -np.inf
    return cloud


CLOUDS = [scene(0), scene(1), scene(15), scene(10_000), spoilt(scene(300)), scene(3) * np.nan]


def pipeline(model, procedure, backend="cpu", **keys):
    keys = asdict(procedure) | {"task": "segment3d"} | keys
    return tenon.Pipeline(model.SerializeToString(), backend, **keys)


def check_labels(result, scores):
    labels, kept = result.point_labels, ~np.isnan(scores[:, 0])
    assert (labels.dtype, labels.shape) == (np.int32, kept.shape)
    assert (labels[~kept] == -1).all()
    assert (labels[kept] >= 0).all()
    # Only a tie to within rounding may go either way.
    assert (scores[kept, labels[kept]] >= scores[kept].max(axis=1) * (1 - 1e-4)).all()
    classes, counts = np.unique(labels[kept], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    assert_array_equal(result.classes, classes[order])
    assert_array_equal(result.counts, counts[order])


def check_inputs(ours, theirs):
    assert list(ours) == list(theirs)
    for name in theirs:
        assert_array_equal(ours[name], theirs[name], name, strict=True)


@functools.cache
def scores_of_the_clouds(network):
    model, procedure = NETWORKS[network]
    return [procedure.scores(model, cloud) for cloud in CLOUDS]


def test_the_oracle_scrambles_as_splitmix64_does():
    assert scramble([0, 1234567]).tolist() == [0xE220A8397B1DCDAF, 6457827717110365317]


@pytest.mark.parametrize("backend", ["cpu", "openvino"])
@pytest.mark.parametrize("network", NETWORKS)
def test_clouds_of_any_size_go_through_one_pipeline(network, backend):
    segment = pipeline(*NETWORKS[network], backend)
    results = [segment(cloud) for cloud in CLOUDS]
    for result, scores in zip(results, scores_of_the_clouds(network), strict=True):
        check_labels(result, scores)
    assert len(results[3].classes) >= 5


COLOURS = {"features": "1,z,r,g,b", "field_mean": 100, "field_std": 255}
VARIANTS = {
    "int32": (kpconv(index_type=np.int32), KPCONV),
    "empty last level": (kpconv(last="empty"), KPCONV),
    "absent last level": (kpconv(last="absent"), KPCONV),
    "one level": (kpconv(levels=1), KPCONV),
    "fixed width": (kpconv(width=12), KPCONV),
    "capped neighbours": (kpconv(), replace(KPCONV, neighbors=7)),
    "rows of shadows": (kpconv(), replace(KPCONV, conv_radius=0.3)),
    "no radius": (kpconv(), replace(KPCONV, patch_radius=0, recenter="none")),
    "own softmax": (kpconv(softmax=True), KPCONV),
    "colours": (kpconv(5), replace(KPCONV, **COLOURS)),
    "erratic": (erratic(), replace(RANDLANET, patch_points=24)),
    "erratic and repeated": (erratic(), replace(RANDLANET, patch_points=300)),
    "randlanet int32": (randlanet(index_type=np.int32), RANDLANET),
    "randlanet fixed": (randlanet(sizes=[128, 32, 16], k=16), RANDLANET),
    "randlanet unbatched": (randlanet(batched=False), RANDLANET),
    "randlanet odd sizes": (
        randlanet(levels=3),
        replace(RANDLANET, patch_points=101, ratios=(3, 5, 4)),
    ),
    "randlanet colours": (randlanet(5), replace(RANDLANET, **COLOURS)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_inputs_and_labels_follow_the_model_and_the_recipe(variant):
    model, procedure = VARIANTS[variant]
    cloud = spoilt(scene(250, fields=3 * ("r" in procedure.features)))
    cloud[5, -1] = np.nan
    segment = pipeline(model, procedure)
    check_inputs(segment.preprocess_cloud(cloud), procedure.first_inputs(model, cloud))
    check_labels(segment(cloud), procedure.scores(model, cloud))


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_have_open3d_mls_values_and_class_names(preset):
    procedure, indoors = PRESETS[preset], preset.endswith("s3dis")
    features, classes = procedure.features.count(",") + 1, 13 if indoors else 19
    build = kpconv if procedure.network == "kpconv" else randlanet
    model = build(features, len(procedure.ratios or range(5)), classes)
    packed = tenon.Model(model.SerializeToString()).pack(preset=preset, verify=preset == "kpconv")
    recipe = packed.recipe
    assert int(recipe["patch-points"]) == procedure.patch_points
    assert float(recipe["patch-radius"]) == procedure.patch_radius
    # Brute force cannot afford a whole patch.
    segment, procedure = (
        tenon.Pipeline(packed, patch_points=512),
        replace(procedure, patch_points=512),
    )
    cloud = scene(700, fields=3 * indoors) * np.float32(0.4)
    check_inputs(segment.preprocess_cloud(cloud), procedure.first_inputs(model, cloud))
    result = segment(cloud[:1])[[0, 0, 0]]
    result.classes = np.array([0, 8, classes - 1])
    names = result.labels
    assert names == (
        ["ceiling", "chair", "clutter"] if indoors else ["car", "road", "traffic-sign"]
    )


def test_a_presets_sizes_and_names_yield_to_the_model():
    model, cloud = randlanet(classes=4, sizes=[90, 30, 6], k=5), scene(400)
    segment = tenon.Pipeline(model.SerializeToString(), preset="randlanet", cell=0.2)
    procedure = replace(RANDLANET, patch_points=90, neighbors=5, ratios=(3, 5))
    result = segment(cloud)
    check_labels(result, procedure.scores(model, cloud))
    assert set(result.labels) == {None}


def test_fields_are_found_by_name_and_unused_ones_may_be_anything():
    model, procedure = VARIANTS["colours"]
    segment, cloud = pipeline(model, procedure), scene(200, fields=3)
    mixed = np.column_stack([cloud[:, ::-1], np.full(len(cloud), np.nan)])
    labels = segment(mixed, fields=[*"bgrzyx", "time"]).point_labels
    assert_array_equal(labels, segment(cloud).point_labels)
    with pytest.raises(
        tenon.Error, match=r"'r' is not among .*\('x', 'y', 'z', 'intensity'\); check"
    ):
        segment(cloud[:, :4])


@pytest.mark.parametrize("network", NETWORKS)
def test_labels_depend_on_neither_threads_nor_the_order_of_points(network):
    cloud, order = CLOUDS[3], np.random.default_rng(0).permutation(10_000)
    labels = pipeline(*NETWORKS[network], threads=1)(cloud).point_labels
    with ThreadPoolExecutor(2) as pool:
        same, shuffled = pool.map(pipeline(*NETWORKS[network], threads=3), [cloud, cloud[order]])
    assert_array_equal(same.point_labels, labels)
    assert_array_equal(shuffled.point_labels, labels[order])


def test_a_patch_that_is_blended_by_several_threads_matches():
    """Each point's logits are its own features, so only the patches and the blending count."""
    model = make_model(
        [helper.make_node("Sin", ["features"], ["y"])], {"features": ["n", 3]}, ["y"]
    )
    procedure, cloud = replace(RANDLANET, cell=0.03, patch_points=2500), scene(4000)
    points = procedure.subsampled(cloud)
    scores = np.zeros((len(points), 3))
    for rows in procedure.patches(points):
        fresh = np.exp(np.sin(points[rows] - points[rows].mean(axis=0, dtype=float) * [1, 1, 0]))
        scores[rows] = 0.95 * scores[rows] + 0.05 * fresh / fresh.sum(axis=1, keepdims=True)
    nearest = cKDTree(points).query(cloud, 2)
    clear = np.diff(nearest[0])[:, 0] > 0
    labels = pipeline(model, procedure, threads=3)(cloud).point_labels
    assert_array_equal(labels[clear], scores.argmax(axis=1)[nearest[1][clear, 0]])


def test_huge_coordinates_stay_finite_in_the_inputs():
    cloud = np.float32([[3e38, 0, 0], [3e38, 1, 0], [3e38, 2, 0], [-3e38, 0, 0]])
    inputs = pipeline(randlanet(), RANDLANET).preprocess_cloud(cloud)
    assert inputs["coords0"].min() == np.finfo(np.float32).min
    assert inputs["neighbor_indices0"].max() < 128


def bare(inputs, op="Identity"):
    return make_model([helper.make_node(op, [next(iter(inputs))], ["y"])], inputs, ["y"])


FEATURES = {"features": ["n", 2]}


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        (kpconv(), {}, "try --preset kpconv or kpconv-s3dis"),
        (randlanet(), {}, "try --preset randlanet or randlanet-s3dis"),
        (kpconv(), {"task": "segment3d"}, "needs --network"),
        (kpconv(), {"task": "segment3d", "network": "kpconv"}, "needs --cell"),
        (kpconv(), {"preset": "randlanet"}, "one of KPConv's, so try --preset kpconv"),
        (kpconv(5), {"preset": "kpconv"}, "takes 5 features, but the recipe names 2"),
        (kpconv(width=9), {"preset": "kpconv", "neighbors": 8}, "takes 9 neighbours, not 8"),
        (kpconv(), {"preset": "kpconv", "cell": 0}, "cell: '0' is outside the range"),
        (kpconv(), {"preset": "kpconv", "ratios": [4, 4]}, "is for RandLA-Net"),
        (kpconv(), {"preset": "pointpillars"}, "'segment3d', not 'detect3d'; try --preset kpconv"),
        (randlanet(), {"preset": "yolox"}, "'segment3d', not 'detect'; try --preset randlanet"),
        (bare({"pillars": ["p", 8, 9]}), {"preset": "kpconv"}, "try --preset pointpillars"),
        (kpconv(), {"preset": "kpconv", "size": 64}, "--size does not apply"),
        (kpconv(), {"preset": "kpconv", "labels": ["a", "b"]}, "19 classes, but the labels name 2"),
        (bare({"image": [1, 3, 8, 8]}), {"preset": "kpconv"}, "'image' .* named features, points0"),
        (bare({"features": [500, 2]}), {"preset": "kpconv"}, "export the model with dynamic axes"),
        (bare({"features": [2, "n", 2]}), {"preset": "kpconv"}, "its batch is fixed"),
        (bare({"features": ["n"]}), {"preset": "kpconv"}, "a row for each point"),
        (bare(FEATURES | {"points0": ["n", 4]}), {"preset": "kpconv"}, "must be x, y and z"),
        (bare(FEATURES | {"pools0": ["m", 4]}), {"preset": "kpconv"}, "must be int64 or int32"),
        (bare(FEATURES, "Transpose"), {"preset": "kpconv"}, r"output 'y' is \[2,\d+\], but"),
        (bare(FEATURES, "Log"), {"preset": "kpconv"}, "NaN or infinity for the patch around"),
        (randlanet(levels=5), {"preset": "randlanet"}, "more levels than the recipe's 4 ratios"),
        (randlanet(), {"preset": "randlanet", "patch_points": 15}, "leaves none for level 2"),
        (randlanet(), {"preset": "randlanet", "neighbors": 0}, "pass --neighbors K"),
        (randlanet(), {"preset": "randlanet", "patch_radius": 2}, "is for KPConv"),
        (randlanet(sizes=[8, 4, 2]), {"preset": "randlanet", "patch_points": 9}, "8 points, not 9"),
        (randlanet(sizes=[8, 4, 2]), {"preset": "randlanet", "ratios": [2, 4]}, "2 of 4 points"),
        (randlanet(sizes=[8, 9, 2]), {"preset": "randlanet"}, "level 1 has 9 points, more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_explained(model, keys, words):
    with pytest.raises(tenon.Error, match=words):
        tenon.Pipeline(model.SerializeToString(), **keys)(scene(30))


def test_an_empty_cloud_has_no_first_patch():
    with pytest.raises(tenon.Error, match="no finite points"):
        pipeline(*NETWORKS["kpconv"]).preprocess_cloud(scene(0))
