"""A made-up calibration and labels in KITTI's formats, and its geometry in NumPy."""

import itertools

import cv2
import numpy as np


def calibration_text(turn=0.0):
    """A camera that leans a little, and looks `turn` radians to the left of the LiDAR's +x."""
    axes = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
    rotation = axes @ cv2.Rodrigues(np.array([0.004, -0.01, -turn]))[0]
    matrices = {
        "P0": np.eye(3, 4),
        "P2": np.array([[700, 0, 610, 45], [0, 700, 175, 0.2], [0, 0, 1, 0.003]]),
        "R0_rect": cv2.Rodrigues(np.array([0.004, -0.008, -0.01]))[0],
        "Tr_velo_to_cam": np.column_stack([rotation, [-0.02, -0.07, -0.3]]),
        "Tr_imu_to_velo": np.eye(3, 4),
    }
    lines = [f"{name}: " + " ".join(f"{v:.12e}" for v in m.flat) for name, m in matrices.items()]
    return "\n".join(lines) + "\n\n"


LABELS = """\
Car 0.00 0 -1.25 300.50 170.25 480.00 270.75 1.52 1.70 4.10 -3.10 1.50 12.00 -1.50
Pedestrian 0.25 2 0.10 560.00 150.00 590.00 220.00 1.80 0.60 0.90 0.00 -0.00 20.50 3.14
Forklift 1.00 3 -0.00 0.00 0.00 10.00 374.00 2.00 1.20 2.50 25.00 0.70 70.25 -0.00
Van 0.00 1 3.00 1.00 2.00 3.00 4.00 2.10 1.90 5.00 -40.00 2.00 55.00 -3.14
DontCare -1 -1 -10 620.00 160.00 650.00 175.00 -1 -1 -1 -1000 -1000 -1000 -10
"""


def matrices_of(text):
    """From the LiDAR to the camera [4,4], and from there to pixels [3,4]."""
    rows = dict(line.split(":") for line in text.splitlines() if line)
    given = {name: np.array(row.split(), float).reshape(3, -1) for name, row in rows.items()}
    return np.vstack([given["R0_rect"] @ given["Tr_velo_to_cam"], [0, 0, 0, 1]]), given["P2"]


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _corners(size, origin, along, across, up):
    steps = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * size
    return origin + steps @ np.array([along, across, up])


def camera_corners(height, width, length, x, y, z, rotation):
    c, s = np.cos(rotation), np.sin(rotation)
    return _corners((length, width, height), (x, y, z), (c, 0, -s), (s, 0, c), (0, -1, 0))


def lidar_corners(x, y, z, length, width, height, yaw):
    """In the order of `camera_corners`."""
    c, s = np.cos(yaw), np.sin(yaw)
    floor = x, y, z - height / 2
    return _corners((length, width, height), floor, (c, s, 0), (-s, c, 0), (0, 0, 1))


def inside(points, corners):
    """Which points are in a box."""
    edges = corners[[4, 2, 1]] - corners[0]
    shares = (points[:, :3] - corners[0]) @ edges.T / (edges**2).sum(1)
    return ((shares >= 0) & (shares <= 1)).all(1)


def numbers_of(lines):
    """[N,14], or [N,15] with scores."""
    return np.array([line.split()[1:] for line in lines.splitlines()], float)
