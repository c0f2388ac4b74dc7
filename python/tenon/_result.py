"""What a pipeline gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cloud, _image, _recipe, _tensor
from ._image import ImageSource, Pixels
from ._instances import Instances
from ._library import (
    CData,
    Error,
    StrPath,
    check,
    default_options,
    enum_name,
    ffi,
    lib,
    make,
    media,
    media_options,
    path_c,
    tied,
    to_c,
    to_str,
)

# The property that has each task's map, if it has one.
_MAPS = {"matte": "matte", "segment": "label_map", "segment3d": "point_labels"}


def task_name(task: int) -> str:
    """A tenon_task as a recipe spells it."""
    return enum_name("tenon_task", task, "TENON_TASK_")


class Result(Instances):
    """The Instances that a pipeline found, with their labels and any matte or map of classes.

    A selection of a Result is one too. Methods that make a picture take the image again, as the
    pipeline did, and return an array in the order that `color` names.
    """

    __module__ = "tenon"

    _result: CData

    def __init__(self) -> None:
        raise TypeError("a tenon.Result comes from calling a tenon.Pipeline")

    @classmethod
    def _adopt(cls, result: CData) -> "Result":
        made = cls.__new__(cls)
        made._result, made._handle = result, tied(lib.tenon_result_instances(result), result)
        return made

    def __getstate__(self) -> dict[str, Any]:
        result, task = self._result, self.task
        count = lib.tenon_result_label_count(result)
        names = (lib.tenon_result_label(result, index) for index in range(count))
        return super().__getstate__() | {
            "task": task,
            "map": getattr(self, _MAPS[task]) if task in _MAPS else None,
            "labels": [to_str(name) if name else "" for name in names],
            "point_count": lib.tenon_result_point_count(result),
            "dropped_pillars": self.dropped_pillars,
            "warning": self.warning,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        parts = default_options("tenon_result_parts")
        parts.task = getattr(lib, f"TENON_TASK_{state['task'].upper()}")
        parts.instances = self._handle
        parts.point_count, parts.dropped_pillars = state["point_count"], state["dropped_pillars"]
        # The struct does not keep these alive; the tuple does.
        held = (
            ffi.NULL if state["map"] is None else _tensor.borrow(state["map"], "the map"),
            to_c(_recipe.label_text(state["labels"]) or None, "the labels"),
            to_c(state["warning"], "the warning"),
        )
        parts.map, parts.labels, parts.warning = held
        self._result = make("result", lib.tenon_result_from_parts, parts)

    def _current(self) -> CData:
        """The C result, with the fields as they are now."""
        return make("result", lib.tenon_result_with_instances, self._result, self._handle)

    def _map(self, getter: Any, what: str) -> CData:
        tensor = getter(self._result)
        if not tensor:
            raise Error(f"the task '{self.task}' gives no {what}")
        return tied(tensor, self._result)

    def _matte(self) -> CData:
        return self._map(lib.tenon_result_matte, "matte")

    def __bool__(self) -> bool:
        """Whether anything was found. A matte has no length, and is always something."""
        return self.task == "matte" or len(self) > 0

    def __repr__(self) -> str:
        if not lib.tenon_task_takes_clouds(lib.tenon_result_task(self._result)):
            return super().__repr__()
        count = lib.tenon_result_point_count(self._result)
        # Boxes that were read from a file have no cloud.
        source = f" of {count:,} points" if count or self.task != "detect3d" else ""
        return super().__repr__().replace(" of a 0x0 image", source, 1)

    @property
    def task(self) -> str:
        """The recipe's task, such as "detect"."""
        return task_name(lib.tenon_result_task(self._result))

    @property
    def labels(self) -> list[str | None]:
        """The name of each object's class, or None where it has none."""
        names = (lib.tenon_result_label(self._result, index) for index in self["classes"].tolist())
        return [to_str(name) if name else None for name in names]

    @property
    def matte(self) -> NDArray[np.float32]:
        """float32 [H,W], from 0 to 1. It is not a copy."""
        return _tensor.view(self._matte(), "the matte")

    @property
    def label_map(self) -> NDArray[np.int32]:
        """int32 [H,W], with each pixel's class, or -1 where a crop hid it. It is not a copy."""
        return _tensor.view(self._map(lib.tenon_result_label_map, "label map"), "the label map")

    @property
    def point_labels(self) -> NDArray[np.int32]:
        """int32 [N], with each point's class, or -1 where it was left out. It is not a copy."""
        labels = self._map(lib.tenon_result_point_labels, "point labels")
        return _tensor.view(labels, "the point labels")

    @property
    def dropped_pillars(self) -> int:
        """How many pillars a 3-D detector never saw, because the cloud has more than its cap."""
        return int(lib.tenon_result_dropped_pillars(self._result))

    @property
    def warning(self) -> str | None:
        """Why the result may lack something, as when pillars were dropped."""
        text = lib.tenon_result_warning(self._result)
        return to_str(text) if text else None

    def smooth(self, previous: "Result", strength: float = 0.5) -> None:
        """Steadies a video's matte in place, by moving it towards the last frame's."""
        if not isinstance(previous, Result):
            raise TypeError(f"smooth takes the last tenon.Result, not {type(previous).__name__}")
        check(lib.tenon_result_smooth(self._result, previous._result, strength))

    def to_json(
        self, *, source: StrPath | None = None, frame: int | None = None, time: float = 0.0
    ) -> str:
        """The line that `tenon run --json` prints. `time` is written only with a `frame`."""
        options = media_options("tenon_json_options")
        name = ffi.NULL if source is None else path_c(source)
        options.source, options.frame, options.time = name, -1 if frame is None else frame, time
        text = ffi.new("char **")
        check(media().tenon_result_to_json(self._current(), options, text))
        with ffi.gc(text[0], lib.tenon_memory_free) as owned:
            return to_str(owned)

    def draw(self, image: ImageSource, *, color: str = "rgb") -> Pixels:
        """A copy of the image, [H,W,3], with the result drawn on it; or a cloud from above."""
        if lib.tenon_task_takes_clouds(lib.tenon_result_task(self._result)):
            cloud = _cloud.borrow(image, None)
            picture = make("image", media().tenon_cloud_draw, cloud, self._current(), ffi.NULL)
        else:
            source = _image.borrow(image, color)
            picture = make("image", media().tenon_result_draw, self._current(), source)
        return _image.to_array(picture, color, 3)

    def cut_out(self, image: ImageSource, *, color: str = "rgb") -> Pixels:
        """A copy of the image, [H,W,4], whose alpha is the matte."""
        picture = make("image", lib.tenon_matte_cut_out, self._matte(), _image.borrow(image, color))
        return _image.to_array(picture, color, 4)

    def composite(
        self,
        image: ImageSource,
        background: ImageSource | Sequence[int] | None = None,
        *,
        blur: float = 0.0,
        color: str = "rgb",
    ) -> Pixels:
        """The subject, [H,W,3], over three levels of a colour, or over an image made to cover it.

        `blur` is the deviation in pixels of a blur of the background, which may then be left out
        for the image's own.
        """
        matte, source = self._matte(), _image.borrow(image, color)
        if background is None and not blur:
            raise Error("give a background, or a blur for the image's own")
        behind = source if background is None else self._cover(background, color)
        if blur:
            behind = make("image", lib.tenon_image_blur, behind, blur)
        picture = make("image", lib.tenon_matte_composite, matte, source, behind)
        return _image.to_array(picture, color, 3)

    def _cover(self, background: Any, color: str) -> CData:
        if np.ndim(background) == 1 and not isinstance(background, bytearray):
            if len(background) != 3 or not all(level in range(256) for level in background):
                raise Error(f"a colour is three whole levels from 0 to 255, not {background!r}")
            background = np.array([[background]], np.uint8)
        image = _image.borrow(background, color)
        size = lib.tenon_image_width(image), lib.tenon_image_height(image)
        if size == (self.width, self.height):
            return image
        return make("image", lib.tenon_image_cover, image, self.width, self.height)
