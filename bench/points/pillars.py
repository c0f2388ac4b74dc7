"""What a PyTorch script does around PointPillars' network, for KITTI. No step loops over points."""

import math

import torch
from torch import Tensor

from examples.point_clouds.pointpillars import SLOTS

LOW = torch.tensor([0, -39.68, -3])
HIGH = torch.tensor([69.12, 39.68, 1])
VOXEL = torch.tensor([0.16, 0.16, 4])
ROWS, COLUMNS = 496, 432
MOST_PILLARS = 40000

# For each class: the bottom's z, and the width, length and height.
ANCHORS = torch.tensor([[-0.6, 0.6, 0.8, 1.73], [-0.6, 0.6, 1.76, 1.73], [-1.78, 1.6, 3.9, 1.56]])
ANCHOR_X = torch.linspace(0, 70.4, COLUMNS // 2)
ANCHOR_Y = torch.linspace(-39.68, 39.68, ROWS // 2)
CANDIDATES, SCORE, IOU = 100, 0.1, 0.01
CORNERS = torch.tensor([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2


def voxelise(scan: Tensor) -> tuple[Tensor, Tensor]:
    """The pillars' features [P,32,9], and their cells [P,2] as y and x."""
    scan = scan[((scan[:, :3] >= LOW) & (scan[:, :3] < HIGH)).all(1)]
    x, y = ((scan[:, :2] - LOW[:2]) * (1 / VOXEL[:2])).long().T
    inside = (x < COLUMNS) & (y < ROWS)  # Rounding can carry a point over the edge.
    keys, order = (y * COLUMNS + x)[inside].sort(stable=True)
    keys, pillar, counts = keys.unique_consecutive(return_inverse=True, return_counts=True)
    slot = torch.arange(len(order)) - (counts.cumsum(0) - counts)[pillar]
    kept = (slot < SLOTS) & (pillar < MOST_PILLARS)
    points, pillar, slot = scan[inside][order[kept]], pillar[kept], slot[kept]
    keys, counts = keys[:MOST_PILLARS], counts[:MOST_PILLARS].clamp(max=SLOTS)
    cells = torch.stack([keys // COLUMNS, keys % COLUMNS], 1)
    means = torch.zeros(len(keys), 3).index_add_(0, pillar, points[:, :3]) / counts[:, None]
    centres = cells.flip(1) * VOXEL[:2] + (VOXEL[:2] / 2 + LOW[:2])
    features = torch.zeros(len(keys), SLOTS, 9)
    features[pillar, slot] = torch.cat(
        [points, points[:, :3] - means[pillar], points[:, :2] - centres[pillar]], 1
    )
    return features, cells


def decode(classes: Tensor, deltas: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
    """The best anchors' boxes [K,7], as Tenon gives them, and their scores [K,classes]."""
    kinds, cells = 2 * len(ANCHORS), classes[0, 0].numel()
    best = classes.view(kinds, -1, cells).amax(1).flatten().topk(CANDIDATES).indices
    kind, cell = best // cells, best % cells
    logits, delta, direction = (
        m.view(kinds, -1, cells)[kind, :, cell] for m in (classes, deltas, directions)
    )
    bottom, size = ANCHORS[kind // 2, 0], ANCHORS[kind // 2, 1:]
    diagonal = size[:, :2].norm(dim=1)
    x = ANCHOR_X[cell % len(ANCHOR_X)] + delta[:, 0] * diagonal
    y = ANCHOR_Y[cell // len(ANCHOR_X)] + delta[:, 1] * diagonal
    z = bottom + (0.5 + delta[:, 2]) * size[:, 2]
    width, length, height = (size * delta[:, 3:6].exp()).T
    clockwise_from_y = (kind % 2 * 1.57 + delta[:, 6]) % math.pi + (
        direction.argmax(1) - 1
    ) * math.pi
    yaw = -math.pi / 2 - clockwise_from_y
    return torch.stack([x, y, z, length, width, height, yaw], 1), logits.sigmoid()


def overlaps(boxes: Tensor) -> Tensor:
    """Every pair's IoU from above. An intersection's area is a sum over the edges that bound it."""
    centre, size, yaw = boxes[:, :2].double(), boxes[:, 3:5].double(), boxes[:, 6].double()
    axes = torch.stack([yaw.cos(), yaw.sin(), -yaw.sin(), yaw.cos()], 1).view(-1, 2, 2)
    corners = centre[:, None] + (CORNERS * size[:, None]) @ axes
    # [i,j]: the corners of box i in the frame of box j, and how much of each edge lies inside j.
    starts = (corners[:, None] - centre[:, None]) @ axes.mT
    steps = starts.roll(-1, 2) - starts
    low, high = ((half * size[:, None] - starts) / steps for half in (-0.5, 0.5))
    enters, leaves = low.minimum(high).amax(3), low.maximum(high).amin(3)
    inside = (leaves.clamp(max=1) - enters.clamp(min=0)).clamp(min=0)
    (x, y), (next_x, next_y) = corners.unbind(2), corners.roll(-1, 1).unbind(2)
    swept = (inside * (x * next_y - y * next_x)[:, None]).sum(2) / 2
    shared, area = swept + swept.T, size.prod(1)
    return shared / (area[:, None] + area - shared)


def suppress(boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes that are left after NMS within each class, and their classes."""
    clashes = (overlaps(boxes) > IOU).numpy()
    rows, classes = [], []
    for kind, column in enumerate(scores.T.numpy()):
        alive = column > SCORE
        for row in (-column).argsort():
            if alive[row]:
                alive &= ~clashes[row]
                rows.append(int(row))
                classes.append(kind)
    return boxes[rows], torch.tensor(classes)
