"""Tenon edits and runs ONNX vision models. This package is a thin layer over its C library."""

from ._cancel import Cancel
from ._cloud import read_points
from ._edit import EditReport, EditWarning
from ._graph import Graph, Node, Value
from ._image import load_image, save_image
from ._instances import Instances
from ._library import Error, lib, to_str
from ._limits import limits, set_limit
from ._model import Model
from ._pillars import Pillars, voxelize_pillars
from ._pipeline import Pipeline
from ._point_files import draw_points, read_kitti_labels, write_kitti_labels, write_points
from ._points import PointTree, subsample_points
from ._result import Result
from ._rules import Match, Operand, Rules
from ._session import BackendInfo, Session, ValueInfo, backends
from ._verify import Divergence, OutputCheck, Trial, Verification
from ._view import View

__all__ = [
    "BackendInfo",
    "Cancel",
    "Divergence",
    "EditReport",
    "EditWarning",
    "Error",
    "Graph",
    "Instances",
    "Match",
    "Model",
    "Node",
    "Operand",
    "OutputCheck",
    "Pillars",
    "Pipeline",
    "PointTree",
    "Result",
    "Rules",
    "Session",
    "Trial",
    "Value",
    "ValueInfo",
    "Verification",
    "View",
    "__version__",
    "backends",
    "draw_points",
    "limits",
    "load_image",
    "read_kitti_labels",
    "read_points",
    "save_image",
    "set_limit",
    "subsample_points",
    "voxelize_pillars",
    "write_kitti_labels",
    "write_points",
]

__version__: str = to_str(lib.tenon_version())
