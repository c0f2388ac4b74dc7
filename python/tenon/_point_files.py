"""Results on point clouds, in files and in pictures."""

import os
from collections.abc import Sequence

from . import _cloud, _image
from ._cloud import CloudSource
from ._image import Pixels
from ._library import CData, Error, StrPath, check, ffi, make, media, media_options, path_c
from ._result import Result


def _result(result: Result) -> CData:
    if not isinstance(result, Result):
        raise TypeError(f"the result must be a tenon.Result, not {type(result).__name__}")
    return result._current()


def _calibration(source: StrPath | bytes) -> CData:
    library = media()
    made = ffi.new("tenon_calibration **")
    if isinstance(source, bytes):
        check(library.tenon_calibration_parse(source, len(source), made))
    elif isinstance(source, str | os.PathLike):
        check(library.tenon_calibration_load(path_c(source), made))
    else:
        raise TypeError(f"a calibration is a path or bytes, not {type(source).__name__}")
    return ffi.gc(made[0], library.tenon_calibration_free)


def write_points(
    path: StrPath,
    points: CloudSource,
    result: Result | None = None,
    *,
    fields: Sequence[str] | None = None,
) -> None:
    """Writes a cloud as .ply, with any segmentation's classes and colours; or those as .label."""
    found = ffi.NULL if result is None else _result(result)
    check(media().tenon_cloud_save(_cloud.borrow(points, fields), found, path_c(path)))


def draw_points(
    points: CloudSource,
    result: Result | None = None,
    *,
    fields: Sequence[str] | None = None,
    area: Sequence[float] | None = None,
    pixels: int | None = None,
    color: str = "rgb",
) -> Pixels:
    """A cloud from above, [H,W,3], with any result's boxes or classes. +x is up, and +y is left.

    `area` is the least x and y that it shows, and then the greatest. `pixels` is its longer side.
    """
    options = media_options("tenon_cloud_draw_options")
    if area is not None:
        if len(area) != 4:
            raise Error(f"area is the least x and y, and then the greatest, not {area!r}")
        options.area = [float(bound) for bound in area]
    if pixels is not None:
        options.pixels = pixels
    found = ffi.NULL if result is None else _result(result)
    picture = make("image", media().tenon_cloud_draw, _cloud.borrow(points, fields), found, options)
    return _image.to_array(picture, color, 3)


def read_kitti_labels(source: StrPath | bytes, calibration: StrPath | bytes) -> Result:
    """A file of KITTI's label lines, or its bytes, with `boxes3d` in the LiDAR's frame."""
    library, camera = media(), _calibration(calibration)
    if isinstance(source, bytes):
        return Result._adopt(make("result", library.tenon_kitti_parse, source, len(source), camera))
    return Result._adopt(make("result", library.tenon_kitti_load, path_c(source), camera))


def write_kitti_labels(
    path: StrPath,
    result: Result,
    calibration: StrPath | bytes,
    *,
    camera_size: tuple[int, int] | None = None,
) -> None:
    """Writes 3-D boxes as KITTI's label lines. 2-D boxes are cut to `camera_size`, or 1242x375."""
    options = media_options("tenon_kitti_options")
    if camera_size is not None:
        options.image_width, options.image_height = camera_size
    camera = _calibration(calibration)
    check(media().tenon_kitti_save(_result(result), camera, options, path_c(path)))
