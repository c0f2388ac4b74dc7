"""What a PyTorch script does around PointPillars' network, for KITTI. No step loops over points."""

import torch
from torch import Tensor

from examples.point_clouds.pointpillars import SLOTS

LOW = torch.tensor([0, -39.68, -3])
HIGH = torch.tensor([69.12, 39.68, 1])
VOXEL = torch.tensor([0.16, 0.16, 4])
ROWS, COLUMNS = 496, 432
MOST_PILLARS = 40000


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
