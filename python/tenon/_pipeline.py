"""A model with the code around it."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _cloud, _image, _recipe, _tensor
from ._cancel import Cancel, Runner
from ._compiled import Compiled, Settings
from ._image import ImageSource
from ._library import Error, StrPath, check, ffi, lib, make, to_str
from ._model import Model, ModelSource
from ._result import Result, task_name


class Pipeline(Compiled):
    """Takes an image or a point cloud, and gives a Result. Any number of threads may call it.

    The first five arguments are those of a Session. `encoder` is PointPillars' pillar encoder, if
    the model is only its backbone. The others are the recipe's keys, with underscores for dashes,
    such as `preset="yolox"` and `score=0.5`. A packed model needs none.

    A pickle of a pipeline holds its whole model and recipe, with the encoder and the labels.
    """

    __module__ = "tenon"

    _OWN = (*Compiled._OWN, "_pipeline", "_recipe")

    def __init__(
        self,
        model: Model | ModelSource,
        backend: str | None = None,
        *,
        threads: int | None = None,
        device: str | None = None,
        precision: str | None = None,
        encoder: Model | ModelSource | None = None,
        **recipe: Any,
    ) -> None:
        if encoder is not None:
            backbone = model if isinstance(model, Model) else Model(model)
            model = backbone.join_encoder(encoder, **recipe)
        self._recipe = _recipe.create(recipe)
        self._open(model, Settings(backend, threads, device, precision))

    def _open(self, model: Model | ModelSource, settings: Settings) -> None:
        self._pipeline = self._compile("pipeline", model, settings, self._recipe)
        self._runner = Runner(self.backend)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"recipe": _recipe.to_text(self._recipe)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._recipe = _recipe.from_text(state["recipe"])
        super().__setstate__(state)

    @property
    def task(self) -> str:
        """The recipe's task, such as "detect"."""
        return task_name(lib.tenon_pipeline_task(self._pipeline))

    @property
    def backend(self) -> str:
        """The backend's name."""
        return to_str(lib.tenon_session_backend(lib.tenon_pipeline_session(self._pipeline)))

    @property
    def threads(self) -> int:
        """The most threads that one run uses."""
        return int(lib.tenon_session_threads(lib.tenon_pipeline_session(self._pipeline)))

    def __call__(
        self,
        image: ImageSource | ArrayLike,
        *,
        color: str = "rgb",
        fields: Sequence[str] | None = None,
        cancel: Cancel | None = None,
    ) -> Result:
        """Runs on an image or a point cloud, as the task needs, with the GIL released.

        An image is a file, its bytes, or a uint8 array: [H,W], or [H,W,C] with 1, 3 or 4 channels
        in the order that `color` names. It is read in place, so no thread may change it meanwhile.

        A cloud is a file, or an array [N,F] whose columns `fields` names. Without names they are
        x, y and z, and then intensity (4 or 5 columns), r, g and b (6), or all four (7).

        `cancel` stops the run, and so does Ctrl-C in the main thread.
        """
        given: Any = image
        if lib.tenon_task_takes_clouds(lib.tenon_pipeline_task(self._pipeline)):
            run, source = lib.tenon_pipeline_run_cloud, _cloud.borrow(given, fields)
        elif fields is not None:
            raise Error(f"the task '{self.task}' takes an image, and only a point cloud has fields")
        else:
            run, source = lib.tenon_pipeline_run, _image.borrow(given, color)
        slot = ffi.new("tenon_result **")
        try:
            self._runner.run(cancel, lambda options: run(self._pipeline, source, options, slot))
        finally:  # Ctrl-C may come just as the run succeeds.
            result = ffi.gc(slot[0], lib.tenon_result_free)
        return Result._adopt(result)

    def preprocess(self, image: ImageSource, *, color: str = "rgb") -> NDArray[Any]:
        """The tensor that a call would feed the model, for comparing with the training side's."""
        source = _image.borrow(image, color)
        tensor = make("tensor", lib.tenon_pipeline_preprocess, self._pipeline, source)
        return _tensor.view(tensor, "the input")

    def preprocess_cloud(
        self, points: StrPath | ArrayLike, *, fields: Sequence[str] | None = None
    ) -> dict[str, NDArray[Any]]:
        """The inputs that a call would feed the model: for its first patch, if it takes several."""
        session = lib.tenon_pipeline_session(self._pipeline)
        slots = ffi.new("tenon_tensor *[]", lib.tenon_session_input_count(session))
        check(
            lib.tenon_pipeline_preprocess_cloud(
                self._pipeline, _cloud.borrow(points, fields), slots
            )
        )
        tensors = [_tensor.own(slot) for slot in slots]
        values = [lib.tenon_session_input(session, index) for index in range(len(tensors))]
        return {
            to_str(lib.tenon_value_name(value)): _tensor.view(tensor, "an input")
            for value, tensor in zip(values, tensors, strict=True)
        }

    def __repr__(self) -> str:
        return f"<tenon.Pipeline for the task '{self.task}', on {self.backend}>"
