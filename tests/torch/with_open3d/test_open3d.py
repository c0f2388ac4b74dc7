"""Tenon against Open3D-ML itself. `make zoo` runs this in an environment that has it."""

import contextlib
import functools

import numpy as np
import pytest
import torch

import tenon
from bench.points import scans
from bench.points.workloads import WORKLOADS
from examples.point_clouds import pack
from support import open3d_ml
from support.oracle import assert_agree
from tenon.torch import accelerate
from tenon.torch._structure import flatten

pytestmark = pytest.mark.zoo

BACKENDS = ["cpu", "openvino"]
SCANS = ["simulated", "kitti_000134", "kitti_full"]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    """Open3D-ML writes its logs and kernel points under the current folder."""
    made = tmp_path_factory.mktemp("open3d")
    with contextlib.chdir(made), torch.no_grad():
        yield made


@functools.cache
def seeded(preset):
    """Open3D-ML's model, with its own kernel points, and weights that give varied answers."""
    np.random.seed(0)
    torch.manual_seed(0)
    theirs, ours = open3d_ml.create(preset), pack.NETWORKS[preset]()
    ours.load_state_dict(theirs.state_dict())
    WORKLOADS[preset].seed(ours, WORKLOADS[preset].arguments(scans.street()))
    theirs.load_state_dict(ours.state_dict())
    return theirs


@functools.cache
def packed(preset):
    torch.save({"model_state_dict": seeded(preset).state_dict()}, f"{preset}.pth")
    pack.main([preset, f"{preset}.pth", "-o", f"{preset}.onnx"])
    return f"{preset}.onnx"


@functools.cache
def answer(oracle, preset, path):
    return oracle(seeded(preset), scans.read(path))


def ahead(seed, reach):
    scan = scans.street(seed)
    return scan[(scan[:, 0] > 4) & (np.hypot(scan[:, 0], scan[:, 1]) < reach)]


@pytest.fixture(params=SCANS)
def scan(request, folder):
    if request.param == "simulated":
        ahead(1, 12).tofile(folder / "simulated.bin")
        return folder / "simulated.bin"
    return request.getfixturevalue("corpus") / "points" / f"{request.param}.bin"


@pytest.mark.parametrize("preset", pack.NETWORKS)
def test_its_parameters_are_the_examples(preset):
    ours, theirs = pack.NETWORKS[preset]().state_dict(), open3d_ml.create(preset).state_dict()
    assert {k: v.shape for k, v in ours.items()} == {k: v.shape for k, v in theirs.items()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_boxes(scan, backend):
    boxes, scores, labels = answer(open3d_ml.detect, "pointpillars", scan)
    assert len(boxes) >= 12
    assert len(set(labels)) == 3
    found = tenon.Pipeline(packed("pointpillars"), backend)(scan)
    assert len(found) == len(boxes)
    # Near ties may swap, so boxes are paired first.
    apart = np.abs(found["boxes3d"][:, :6] - boxes[:, None, :6]).sum(2)
    partners = (apart + (np.array(found.labels) != np.array(labels)[:, None])).argmin(1)
    assert len(set(partners)) == len(found)
    assert [found.labels[row] for row in partners] == labels
    ours = found["boxes3d"][partners]
    np.testing.assert_allclose(ours[:, :6], boxes[:, :6], atol=1e-3)
    np.testing.assert_allclose(np.exp(1j * ours[:, 6]), np.exp(1j * boxes[:, 6]), atol=1e-3)
    np.testing.assert_allclose(found.scores[partners], scores, atol=1e-3)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("preset", ["kpconv", "randlanet"])
def test_labels(scan, preset, backend):
    labels, scores = answer(open3d_ml.segment, preset, scan)
    run = scores.any(1)
    assert run.mean() > 0.999
    assert (np.bincount(labels) > len(labels) / 100).sum() >= 5
    found = tenon.Pipeline(packed(preset), backend)(scan).point_labels
    # Its scores are summed in float16, where near ties come out either way.
    chosen = np.take_along_axis(scores, found[:, None], 1)[:, 0]
    np.testing.assert_allclose(chosen[run], scores.max(1)[run], rtol=5e-3)
    assert (found == labels)[run].mean() > 0.999


# PointPillars voxelises inside its forward, with operators of its own.
PARTS = {"pointpillars": ["voxel_encoder", "backbone", "neck", "bbox_head"]}


@pytest.mark.parametrize("preset", WORKLOADS)
def test_accelerate_takes_its_models_as_they_are(preset, sessions):
    model = seeded(preset)
    fast = accelerate(model, "openvino", submodules=PARTS.get(preset))
    for seed, reach in enumerate((7, 6, 8)):
        batch = open3d_ml.as_batch(model, ahead(seed, reach))
        for ours, theirs in zip(*(flatten(run(batch))[0] for run in (fast, model)), strict=True):
            assert_agree(ours.numpy(), theirs.numpy(), 1e-3)
    # Each part is exported once, and one whose sizes change, once more.
    assert [each.backend for each in sessions] == ["openvino"] * (
        len(PARTS.get(preset, [model])) + 1
    )
