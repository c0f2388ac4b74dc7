"""Times modules eagerly and through `tenon.torch.accelerate`, and checks that they agree."""

import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torchvision

import tenon
import tenon.torch

from .agreement import agree
from .report import make_parser, print_row, processor_name
from .timing import median_seconds

BACKENDS = ("cpu", "openvino")


class Neighbourhoods(torch.nn.Module):
    """Pools features over each point's neighbours, level by level, as point-cloud networks do."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = torch.nn.ModuleList(
            torch.nn.Sequential(
                torch.nn.Linear(before, after), torch.nn.BatchNorm1d(after), torch.nn.LeakyReLU()
            )
            for before, after in itertools.pairwise((3, 32, 64, 128))
        )

    def forward(self, batch: dict[str, Any]) -> torch.Tensor:
        features = batch["points"]
        for level, neighbours in zip(self.levels, batch["neighbours"], strict=True):
            features = level(features)[neighbours].amax(1)
        return features


def cloud(count: int) -> dict[str, Any]:
    sizes = itertools.pairwise((count, count, count // 4, count // 16))
    neighbours = [torch.randint(before, (after, 16)) for before, after in sizes]
    return {"points": torch.randn(count, 3), "neighbours": neighbours}


def workloads() -> dict[str, tuple[torch.nn.Module, list[Any]]]:
    """Each model, with seeded weights, and the inputs that it takes in turn."""
    torch.manual_seed(0)
    image = [torch.randn(1, 3, 224, 224)]
    return {
        "resnet18": (torchvision.models.resnet18(), image),
        "mobilenet_v2": (torchvision.models.mobilenet_v2(), image),
        "changing clouds": (Neighbourhoods(), [cloud(20000 + 97 * step) for step in range(50)]),
    }


def calibrate(model: torch.nn.Module, example: Any) -> None:
    """Gives BatchNorm real statistics, without which a seeded model's answer fades to nothing."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            module.momentum = 1.0
    model.train()(example)
    model.eval()


def in_turn(model: torch.nn.Module, inputs: list[Any]) -> Callable[[], object]:
    endless = itertools.cycle(inputs)
    return lambda: model(next(endless))


def measure(name: str, model: torch.nn.Module, inputs: list[Any], seconds: float) -> None:
    calibrate(model, inputs[0])
    models, waits = {"eager": model}, []
    for backend in BACKENDS:
        fast = tenon.torch.accelerate(model, backend, threads=torch.get_num_threads())
        start = time.perf_counter()
        fast(inputs[0])
        waits.append(time.perf_counter() - start)
        if not all(agree(fast(given).numpy(), model(given).numpy()) for given in inputs):
            sys.exit(f"{name}: {backend} differs from eager PyTorch")
        models[backend] = fast
    times = median_seconds({key: in_turn(each, inputs) for key, each in models.items()}, seconds)
    cells = [f"{1000 * each:.2f}" for each in times.values()]
    cells += [f"{times['eager'] / times[backend]:.2f}x" for backend in BACKENDS]
    print_row(name, [*cells, f"{max(waits):.1f}"], 16)


def main() -> None:
    arguments = make_parser("accelerate", __doc__, "--seconds").parse_args()
    torch.set_num_threads(arguments.threads)
    print(f"\n{processor_name()}, {arguments.threads} threads, PyTorch {torch.__version__}")
    print("Median milliseconds a call, in float32. 'gain' is eager's time over the backend's.\n")
    gains = [f"{backend} gain" for backend in BACKENDS]
    print_row("model", ["eager", *BACKENDS, *gains, "first call, s"], 16)
    with torch.no_grad():
        for name, (model, inputs) in workloads().items():
            measure(name, model, inputs, arguments.seconds)


if __name__ == "__main__":
    main()
