"""Draws how many times as fast as each peer Tenon is, from the benchmark's JSON file, as SVG."""

import argparse
import json
import math
from html import escape
from pathlib import Path
from typing import Any

# Each colour has a contrast of 3 or more on both white and near-black pages.
INK = "#768390"
PEERS = {
    "onnxruntime": ("ONNX Runtime", "#3584e4"),
    "openvino": ("OpenVINO", "#d9730d"),
    "ncnn": ("ncnn", "#21a078"),
}
NAMES = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "mobilenet_v2": "MobileNetV2",
    "vit_s16": "ViT-S/16",
    "modnet": "MODNet",
    "yolov7_tiny": "YOLOv7-tiny",
    "pointpillars": "PointPillars",
}
WIDTH, LEFT, RIGHT, TOP = 720, 110, 660, 64
BAR, PITCH, GAP = 12, 15, 14


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR}" rx="2" fill="{colour}"/>'


def legend(versions: dict[str, str]) -> list[str]:
    shapes = []
    for index, (peer, (name, colour)) in enumerate(PEERS.items()):
        if peer in versions:
            x = LEFT + 185 * index
            shapes += [bar(x, 33, BAR, colour), text(x + 18, 44, f"{name} {versions[peer]}")]
    return shapes


def axis(most: float, scale: float, bottom: int) -> list[str]:
    """Lines at whole numbers. That at 1, where Tenon is level, is the strong one."""
    shapes = []
    for tick in sorted({1, *range(0, math.floor(most) + 1, math.ceil(most / 8))}):
        x, style = LEFT + tick * scale, 'stroke-dasharray="4 3"' if tick == 1 else 'opacity=".25"'
        shapes.append(f'<path d="M{x:.1f} {TOP - 6}V{bottom}" stroke="{INK}" {style}/>')
        shapes.append(text(x, bottom + 16, f"{tick}\u00d7", 'text-anchor="middle"'))
    return shapes


def group(name: str, ratios: dict[str, float | None], y: int, scale: float) -> list[str]:
    middle = y + PITCH * len(ratios) / 2 + 3
    shapes = [text(LEFT - 10, middle, NAMES.get(name, name), 'text-anchor="end" font-weight="600"')]
    for peer, ratio in ratios.items():
        if ratio:
            shapes.append(bar(LEFT, y, ratio * scale, PEERS[peer][1]))
        # Past the line at 1, which would strike a label through.
        x = LEFT + max(ratio or 0, 1) * scale + 5
        label = f"{ratio:.2f}" if ratio else f"{PEERS[peer][0]} cannot run it"
        shapes.append(text(x, y + BAR - 2, label, 'font-size="12"'))
        y += PITCH
    return shapes


def draw(table: dict[str, Any]) -> str:
    peers = [peer for peer in PEERS if peer in table["versions"]]
    order = sorted(table["rows"].items(), key=lambda row: -row[1].get("vs faster", 0))
    rows = {name: {peer: row.get(f"vs {peer}") for peer in peers} for name, row in order}
    most = max([1, *(ratio or 0 for ratios in rows.values() for ratio in ratios.values())])
    scale, step = (RIGHT - LEFT) / most, PITCH * len(peers) + GAP
    bottom = TOP + step * len(rows) - GAP + 4
    title = "Times as fast as each peer, in float32"
    shapes = [f"<title>{title}</title>", text(LEFT, 18, title, 'font-size="15" font-weight="600"')]
    shapes += legend(table["versions"]) + axis(most, scale, bottom)
    for index, (name, ratios) in enumerate(rows.items()):
        shapes += group(name, ratios, TOP + index * step, scale)
    shapes.append(text(LEFT, bottom + 38, table["machine"], 'font-size="12"'))
    size = f'width="{WIDTH}" height="{bottom + 46}" viewBox="0 0 {WIDTH} {bottom + 46}"'
    style = f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    tables = json.loads(arguments.results.read_text())
    if "compare" not in tables:
        parser.error(f"{arguments.results} has no table from bench.compare")
    arguments.chart.write_text(draw(tables["compare"]), encoding="utf-8")


if __name__ == "__main__":
    main()
