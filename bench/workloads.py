"""The seven workloads: each a network with seeded weights, and an input like its real ones."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision import models

from examples.point_clouds import pointpillars

from .models.modnet import MODNet
from .models.vit import VisionTransformer
from .models.yolov7 import YOLOv7Tiny


def photo(height: int, width: int) -> Tensor:
    """Noise with detail at every scale, as a photo has; its mean is 0 and its deviation 1."""
    image = torch.zeros(1, 3, height, width)
    for stride in (1, 2, 4, 8, 16, 32, 64):
        octave = torch.randn(1, 3, height // stride, width // stride)
        image += nn.functional.interpolate(octave, (height, width), mode="bilinear")
    return (image - image.mean()) / image.std()


def pillars(height: int, width: int) -> Tensor:
    """A pseudo-image: features after a ReLU, in the clustered tenth of the cells with points."""
    density = photo(height, width)[:, :1]
    return torch.randn(1, 64, height, width).relu() * (density > density.quantile(0.9))


@dataclass(frozen=True)
class Workload:
    network: Callable[[], nn.Module]
    sample: Callable[[], Tensor]
    outputs: tuple[str, ...] = ("output",)

    def build(self) -> tuple[nn.Module, Tensor]:
        """The network, ready for inference, and an input. Every call gives the same."""
        torch.manual_seed(0)
        network = self.network()
        with torch.no_grad():
            draw_weights(network)
            calibrate(network, torch.cat([self.sample(), self.sample()]))
        return network.eval(), self.sample()


def draw_weights(network: nn.Module) -> None:
    """Gives each layer a gain near 1, and no scale or bias that an exporter could drop or share."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
            if layer.bias is not None:
                layer.bias.normal_(0, 0.1)
        elif isinstance(layer, nn.LayerNorm):
            layer.weight.uniform_(0.7, 1.3)
            layer.bias.normal_(0, 0.1)
        elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            # With biases around zero, a deep random network is chaotic: unlike a trained one, it
            # multiplies rounding error at every layer.
            layer.weight.uniform_(0.5, 1.0)
            layer.bias.normal_(0.4, 0.2)


def calibrate(network: nn.Module, *batch: object) -> None:
    """Sets BatchNorm's statistics to the batch's, so activations neither vanish nor explode."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
    network(*batch)


WORKLOADS = {
    "resnet18": Workload(models.resnet18, lambda: photo(224, 224)),
    "resnet50": Workload(models.resnet50, lambda: photo(224, 224)),
    "mobilenet_v2": Workload(models.mobilenet_v2, lambda: photo(224, 224)),
    "vit_s16": Workload(VisionTransformer, lambda: photo(224, 224)),
    "modnet": Workload(MODNet, lambda: (photo(480, 640) / 2).clamp(-1, 1)),
    "yolov7_tiny": Workload(YOLOv7Tiny, lambda: (photo(640, 640) / 4 + 0.5).clamp(0, 1)),
    "pointpillars": Workload(
        pointpillars.Backbone, lambda: pillars(496, 432), ("classes", "boxes", "directions")
    ),
}
