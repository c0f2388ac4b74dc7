"""The three point-cloud networks: the example that packs them, and `accelerate`."""

import numpy as np
import pytest
import torch
from torch import nn

import tenon
from bench.points import pillars, scans
from bench.points.compare import are_alike
from bench.points.workloads import WORKLOADS
from bench.workloads import calibrate, draw_weights
from examples.point_clouds import pack
from support.oracle import assert_agree
from tenon.torch import accelerate
from tenon.torch._structure import flatten


@pytest.fixture(autouse=True)
def _inference():
    with torch.no_grad():
        yield


def sector(seed, count):
    """The points of a simulated scan that are nearest to a place beside the road."""
    scan = scans.street(seed, turns=400)
    return scan[np.linalg.norm(scan[:, :2] - [10, 5], axis=1).argsort()[:count]]


def packed(network, preset, folder):
    checkpoint, path = folder / "ckpt.pth", folder / "packed.onnx"
    torch.save({"epoch": 1, "model_state_dict": network.state_dict()}, checkpoint)
    pack.main([preset, str(checkpoint), "-o", str(path), "--exporter", "torchscript"])
    return path


def test_the_example_packs_a_detector(tmp_path):
    scan, workload = scans.street(), WORKLOADS["pointpillars"]
    arguments = workload.arguments(scan)
    network = workload.build(arguments)
    boxes, classes = pillars.suppress(*pillars.decode(*network(**arguments)))
    assert len(boxes) >= 12
    assert are_alike(
        tenon.Pipeline(packed(network, "pointpillars", tmp_path))(scan), boxes, classes
    )


@pytest.mark.parametrize(
    "preset",
    ["kpconv", "randlanet"]
    + [pytest.param(f"{name}-s3dis", marks=pytest.mark.zoo) for name in ("kpconv", "randlanet")],
)
def test_the_example_packs_a_segmenter(preset, tmp_path):
    network = pack.NETWORKS[preset]().eval()
    draw_weights(network)
    calibrate(network, *network.example().values())
    path = packed(network.eval(), preset, tmp_path)
    cloud = np.random.default_rng(0).random((2048, 6), np.float32) / 4  # As it was calibrated.
    feeds = tenon.Pipeline(path, patch_points=2048).preprocess_cloud(cloud)
    arguments = {
        name: [torch.tensor(feeds.get(f"{name}{level}", [])) for level in range(len(levels))]
        if isinstance(levels, list)
        else torch.tensor(feeds[name])
        for name, levels in network.signature().items()
    }
    assert_agree(tenon.Session(path).run(feeds)["logits"], network(**arguments).numpy(), 1e-3)


def test_the_example_refuses_another_networks_checkpoint(tmp_path):
    with pytest.raises(SystemExit, match=r"(?s)does not load as randlanet-s3dis.*fc0\.weight"):
        packed(pack.NETWORKS["randlanet"](), "randlanet-s3dis", tmp_path)
    assert not (tmp_path / "packed.onnx").exists()


class FromPoints(nn.Module):
    def __init__(self, workload, scan):
        super().__init__()
        self.prepare = workload.arguments
        self.network = workload.build(self.prepare(scan), narrow=True)

    def forward(self, scan):
        return self.network(**self.prepare(scan))


@pytest.mark.zoo
@pytest.mark.parametrize("name", WORKLOADS)
def test_accelerate_on_openvino(name, sessions):
    clouds = [sector(seed, count) for seed, count in enumerate((3000, 2000, 4500))]
    model = FromPoints(WORKLOADS[name], clouds[0]).eval()
    fast = accelerate(model, "openvino", submodules=["network"])
    for cloud in clouds:
        for ours, theirs in zip(*(flatten(run(cloud))[0] for run in (fast, model)), strict=True):
            assert_agree(ours.numpy(), theirs.numpy(), 1e-3)
    # One export for the first size, and one for every other.
    assert [session.backend for session in sessions] == ["openvino"] * 2
