"""What Tenon sets out to reach, on two threads. A ratio is the other's cost over its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    bound: float
    under: bool = False

    def holds(self, value: float) -> bool:
        return value < self.bound if self.under else value >= self.bound

    def __str__(self) -> str:
        return f"{'<' if self.under else '>='}{self.bound:.1f}"


LEVEL = Target(1)

VS_FASTER = {
    "modnet": Target(2),
    "pointpillars": Target(2),
    "yolov7_tiny": Target(1.4),
    "resnet18": Target(1.4),
    "resnet50": Target(1.1),
    "mobilenet_v2": LEVEL,
    "vit_s16": LEVEL,
}
VS_NCNN = dict.fromkeys(VS_FASTER, LEVEL) | {"pointpillars": Target(1.5)}
CORPUS_MEAN, CORPUS_EACH = Target(1.2), Target(0.8)
SCAN_TO_BOXES, SEGMENTERS = Target(2.5), Target(1.5)
SECOND_THREAD = dict.fromkeys(["pointpillars", "modnet", "yolov7_tiny", "vit_s16"], Target(1.7))
BATCH = FIRST_RESULT = dict.fromkeys(VS_FASTER, LEVEL)
WHOLE_PROCESS = Target(4)
PEAK_MEMORY = dict.fromkeys(["modnet", "pointpillars", "yolov7_tiny"], LEVEL)
GROWTH = Target(13, under=True)  # The cost of ten times the work, over the cost of the work.
LIBRARY_MB = Target(3, under=True)
