"""KITTI's labels through a calibration, both ways, and from above."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tenon
from support.kitti import (
    LABELS,
    calibration_text,
    camera_corners,
    inside,
    lidar_corners,
    matrices_of,
    moved,
    numbers_of,
)
from support.pillars import RECIPE, Network, scan

CALIBRATION = calibration_text().encode()


def written(folder, result, calibration=CALIBRATION, **options):
    tenon.write_kitti_labels(folder / "labels.txt", result, calibration, **options)
    return (folder / "labels.txt").read_text()


@pytest.fixture(scope="module")
def detected():
    return tenon.Pipeline(Network().whole().SerializeToString(), **RECIPE)(scan(400))


def as_detections(detected, boxes):
    """A detector's result that holds these boxes."""
    found = detected[[0] * len(boxes)]
    found.boxes3d = np.float32(boxes)
    return found


@pytest.mark.parametrize("turn", [0, 1, 3])
def test_labels_reach_the_lidars_frame_and_return_unchanged(tmp_path, turn):
    calibration = calibration_text(turn)
    found = tenon.read_kitti_labels(LABELS.encode(), calibration.encode())
    assert found.labels == ["Car", "Pedestrian", "Forklift", "Van", "DontCare"]
    assert found.classes.tolist() == [2, 0, 9, 3, 8]
    assert repr(found).startswith("<tenon.Result, box")
    numbers, to_camera = numbers_of(LABELS), matrices_of(calibration)[0]
    stated = np.column_stack([found.truncation, found.occlusion, found.alpha, found.boxes])
    assert_allclose(stated, numbers[:, :7], atol=1e-6)
    for box, line in zip(found.boxes3d[:4], numbers, strict=False):
        ours, theirs = moved(to_camera, lidar_corners(*box)), camera_corners(*line[7:])
        assert_allclose(ours[::2].mean(0), line[10:13], atol=2e-3)
        assert_allclose(ours, theirs, atol=0.06)  # The frames lean by 0.02 radians.
    assert np.isnan(found.boxes3d[4]).all()
    assert written(tmp_path, found, calibration.encode()) == LABELS


def test_scores_selections_and_empty_files(tmp_path):
    lines = LABELS.replace("-1.50\n", "-1.50 0.9125\n")
    found = tenon.read_kitti_labels(lines.encode(), CALIBRATION)
    assert written(tmp_path, found) == lines
    assert written(tmp_path, found[found.scores > 0.5]) == lines.splitlines(keepends=True)[0]
    first, *_, last = json.loads(found.to_json())["instances"]
    assert (first["score"], first["label"], last["box3d"]) == (0.9125, "Car", None)
    assert written(tmp_path, tenon.read_kitti_labels(b"\n", CALIBRATION)) == ""


def test_the_tracking_and_odometry_benchmarks_calibrations():
    text = calibration_text()
    to_camera, to_pixels = matrices_of(text)
    tracking = text.replace("R0_rect:", "R_rect").replace("Tr_velo_to_cam:", "Tr_velo_cam")
    odometry = "P2:{}\nTr: {}".format(
        *(" ".join(map(str, m[:3].flat)) for m in (to_pixels, to_camera))
    )
    wanted = tenon.read_kitti_labels(LABELS.encode(), CALIBRATION).boxes3d
    for other in tracking, odometry:
        assert_allclose(tenon.read_kitti_labels(LABELS.encode(), other.encode()).boxes3d, wanted)


def test_detections_get_alpha_and_a_box_in_the_image(tmp_path, detected):
    low, high = (8, -6, -2, 1, 0.5, 1, -np.pi), (40, 6, 0, 5, 2, 2, np.pi)
    boxes = np.random.default_rng(0).uniform(low, high, (40, 7))
    text = written(tmp_path, as_detections(detected, boxes), camera_size=(900, 300))
    assert text.startswith(f"class_{detected.classes[0]} -1 -1 ")
    to_camera, to_pixels = matrices_of(CALIBRATION.decode())
    for box, line in zip(boxes, numbers_of(text), strict=True):
        corners = camera_corners(*line[7:14])
        assert_allclose(corners, moved(to_camera, lidar_corners(*box)), atol=0.08)
        seen = moved(to_pixels, corners)
        pixels = (seen[:, :2] / seen[:, 2:]).clip(0, (899, 299))
        # The line's own numbers are rounded to a centimetre and a hundredth of a radian.
        assert_allclose(line[3:7], [*pixels.min(0), *pixels.max(0)], atol=2)
        turn = line[13] - np.arctan2(line[10], line[12])
        assert abs(np.exp(1j * line[2]) - np.exp(1j * turn)) < 0.012
        assert abs(line[2]) <= np.pi
        assert line[14] == pytest.approx(detected.scores[0], abs=1e-4)


def test_boxes_that_pass_the_camera_or_are_out_of_its_sight(tmp_path, detected):
    boxes = [(x, y, -1, 10, 2, 1.5, 0) for x, y in [(2, -3), (-20, 0), (6, 40)]]
    passing, behind, beside = numbers_of(written(tmp_path, as_detections(detected, boxes)))
    seen = moved(matrices_of(CALIBRATION.decode())[1], camera_corners(*passing[7:14])[4:])
    assert_allclose(passing[3], (seen[:, 0] / seen[:, 2]).min(), atol=2)
    assert passing[5:7].tolist() == [1241, 374]
    assert behind[3:7].tolist() == beside[3:7].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (" 20.50 3.14", " 20.50", "line 2: it has 14 values"),
        ("12.00", "12,00", "line 1: '12,00' is not a number; write decimal points"),
        ("12.00", "nan", "line 1: value 14 is not finite"),
        ("0.25 2 ", "0.25 2.5 ", "line 2: .*occlusion"),
        ("Van", "V\xe4n", "line 4: the type is not UTF-8"),
        ("P2:", "P3:", "no line for P2"),
        ("R0_rect:", "R1_rect:", "no line for R0_rect"),
        ("P0:", "P2:", "line 2: P2 is given twice"),
        ("R0_rect:", "R0_rect: 1", "line 3: R0_rect has 10 numbers, not 9"),
        ("R0_rect:", "R0_rect: 1 2 3 2 4 6 0 0 1\nunused:", "do not make a rotation"),
    ],
)
def test_what_is_wrong_is_named(old, new, words):
    texts = [text.replace(old, new).encode("latin-1") for text in (LABELS, calibration_text())]
    with pytest.raises(tenon.Error, match=words) as caught:
        tenon.read_kitti_labels(*texts)
    assert caught.value.status == "format"


# ---- Pictures


def drawn_on(points, found, area, pixels):
    """The x and y of each pixel that boxes change, below the legend."""
    options = {"area": area, "pixels": pixels}
    plain = tenon.draw_points(points, **options)
    rows, columns = np.nonzero((tenon.draw_points(points, found, **options) != plain).any(2))
    places = area[2:] - (np.column_stack([rows, columns]) + 0.5) * (area[2] - area[0]) / len(plain)
    return places[rows > 100]


def assert_boxes_are_drawn(points, found, area, pixels):
    """Each outline and heading is drawn, and nothing else is."""
    strokes = []
    for box in found.boxes3d[~np.isnan(found.boxes3d[:, 0])]:
        ring = lidar_corners(*box)[[0, 4, 6, 2, 0], :2]
        strokes += [*np.linspace(ring[:-1], ring[1:], 25).reshape(-1, 2)]
        strokes += [*np.linspace(box[:2], ring[1:3].mean(0), 13)]
    gaps = np.linalg.norm(drawn_on(points, found, area, pixels)[:, None] - strokes, axis=2)
    assert gaps.min(0).max() < 0.1
    assert gaps.min(1).max() < 0.2


def test_boxes_are_drawn_with_their_heading():
    found = tenon.read_kitti_labels(LABELS.encode(), calibration_text(0.4).encode())[[0, 1, 4]]
    assert_boxes_are_drawn(scan(50), found, (0, -5, 30, 15), 500)


def test_the_highest_point_shows_in_its_place():
    points = np.float32([[8.01, 0.99, z, 255 * (z == 2), 0, 90] for z in (1, 2, 0, np.nan)])
    picture = tenon.draw_points(points, area=(0, -3, 10, 3), pixels=100)
    assert picture.shape == (100, 60, 3)
    place = np.argwhere((picture == (255, 0, 90)).all(2)).mean(0)
    assert_allclose(place, (19, 20), atol=0.5)
    assert not (picture == (0, 0, 90)).all(2).any()


def test_the_frame_takes_in_all_but_strays():
    points = np.column_stack([scan(2000)[:, :3], np.tile([255, 0, 0], (2000, 1))])
    points[:2, :2] = [1e30, 0], [0, -np.inf]
    red = np.argwhere((tenon.draw_points(points, pixels=200) == (255, 0, 0)).all(2))
    assert 170 < np.ptp(red[:, 0]) < 195
    assert np.ptp(red[:, 1]) / np.ptp(red[:, 0]) == pytest.approx(9 / 10.5, abs=0.03)
    for few in points[:0], points[:1], points[1:2], points[2:3]:
        assert tenon.draw_points(few, pixels=50).shape == (50, 50, 3)
    for options in {"area": (0, 0, 0, 1)}, {"area": (0, 0, np.inf, 1)}, {"area": (0, 1)}:
        with pytest.raises(tenon.Error, match="least x and y"):
            tenon.draw_points(points, **options)


# ---- Real labels


@pytest.mark.parametrize("name", ["000134", "full"])
def test_real_labels_land_on_their_points_and_return_unchanged(corpus, tmp_path, name):
    scan_path, labels, calibration = (
        corpus / "points" / f"kitti_{name}{end}" for end in (".bin", "_label.txt", "_calib.txt")
    )
    found, points = tenon.read_kitti_labels(labels, calibration), tenon.read_points(scan_path)
    assert written(tmp_path, found, calibration) == labels.read_text()
    objects = found[np.array(found.labels) != "DontCare"]
    to_camera, to_pixels = matrices_of(calibration.read_text())
    lines, shared, either = numbers_of(labels.read_text()), 0, 0
    for box, line in zip(objects.boxes3d, lines, strict=False):
        ours = inside(points, lidar_corners(*box))
        theirs = inside(moved(to_camera, points[:, :3]), camera_corners(*line[7:]))
        shared, either = shared + (ours & theirs).sum(), either + (ours | theirs).sum()
        # The points in the box are those that the photo shows in the object's 2-D box.
        seen = moved(to_pixels, moved(to_camera, points[ours, :3]))
        assert len(seen) > 0
        if line[0] == 0:
            middle = np.median(seen[:, :2] / seen[:, 2:], axis=0)
            assert (line[3:5] < middle).all()
            assert (middle < line[5:7]).all()
    assert shared > 0.9 * either > 500
    assert_boxes_are_drawn(scan_path, objects, (0, -30, 70, 30), 1200)


def test_computed_alpha_and_2d_boxes_are_near_those_of_real_cars(corpus, tmp_path, detected):
    labels, calibration = (corpus / f"points/kitti_full_{end}.txt" for end in ("label", "calib"))
    boxes = tenon.read_kitti_labels(labels, calibration).boxes3d[:7]
    ours = numbers_of(written(tmp_path, as_detections(detected, boxes), calibration))
    theirs = numbers_of(labels.read_text())[:7]
    assert_allclose(ours[:, 3:7], theirs[:, 3:7], atol=3)
    assert_allclose(ours[:6, 2], theirs[:6, 2], atol=0.02)  # KITTI's is seen from the LiDAR.
