"""Runs blocks of docs/python/pytorch.md. Those that download weights are left out."""

import pytest
import torch
import torchvision
from torch import nn

import tenon.torch
from support.manual import ROOT, blocks
from support.oracle import assert_agree
from tenon.torch import Boxes, Instances

CORNERS = torch.tensor([[0.0, 0, 4, 4], [0, 0, 4, 5], [6, 6, 9, 9]])
SCORES = torch.tensor([0.75, 0.25, 0.625])


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the blocks that have these texts, one each, and returns the names that they leave."""
    monkeypatch.chdir(tmp_path)

    def run_blocks(*texts, **names):
        names |= {"tenon": tenon, "torch": torch}
        for text in texts:
            (block,) = (b for b in blocks(ROOT / "docs/python/pytorch.md") if text in b.text)
            exec(block.text, names)
        return names

    return run_blocks


def test_rewriters_tried_eagerly(run):
    model, image = torchvision.models.resnet18().eval(), torch.rand(1, 3, 32, 32)
    made = run("def stop_after_layer1", "rewriting(", model=model, image=image)
    assert made["result"].shape == (1, 64, 8, 8)
    assert (len(made["active"].ran), len(made["active"].unused)) == (1, 1)


def test_the_plugin_in_place_of_nms(run):
    class Suppress(nn.Module):
        def forward(self, boxes, scores):
            return torchvision.ops.nms(boxes, scores, 0.5)

    run("def plugin_nms")
    options = {"backend": "tensorrt", "exporter": "torchscript"}
    model = tenon.torch.export(Suppress().eval(), (CORNERS, SCORES), None, **options).model
    assert model.graph.find("TRT::EfficientNMS_TRT")
    kept = tenon.Session(model).run({"boxes": CORNERS.numpy(), "scores": SCORES.numpy()})
    assert kept["output"].tolist() == [0, 2]


def test_marks(run):
    run("def marked")
    pyramid = torchvision.ops.FeaturePyramidNetwork([2, 2], 3).eval()

    class Network(nn.Sequential):
        def forward(self, x):
            return sum(level.mean() for level in self[0]({"0": x, "1": x[..., ::2, ::2]}).values())

    x = torch.rand(1, 2, 8, 8)
    model = tenon.torch.export(Network(pyramid).eval(), x, None, exporter="torchscript").model
    outputs = model.cut(end=["neck.0", "neck.1"]).graph.outputs
    assert [output.shape for output in outputs] == [(1, 3, 8, 8), (1, 3, 4, 4)]


@pytest.mark.zoo
def test_accelerate_and_compile(run):
    model, images = nn.Conv2d(3, 2, 1).eval(), torch.rand(1, 3, 4, 4)
    wanted = model(images).detach().numpy()
    accelerated = run("tenon.torch.accelerate(", model=model, images=images)
    assert_agree(accelerated["scores"].numpy(), wanted, 1e-4)
    with torch.no_grad():
        assert_agree(run("torch.compile(", model=model)["model"](images).numpy(), wanted, 1e-4)


class Detector(nn.Module):
    def forward(self, image: torch.Tensor) -> Instances:
        found = Instances((10, 10))
        found.boxes = Boxes(image)
        found.scores = image.mean(1)
        return found


def test_instances(run):
    given = {"height": 9, "width": 9, "corners": CORNERS, "classes": torch.arange(3)}
    assert run("Boxes(corners)", scores=SCORES, **given)["found"].classes.tolist() == [0, 2]
    loaded = run("script_with_instances(", "torch.jit.load(", model=Detector(), image=CORNERS)
    assert loaded["found"].get("scores").tolist() == [2, 2.25, 7.5]
