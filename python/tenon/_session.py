"""Running a model on NumPy arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._cancel import Cancel, Runner
from ._compiled import Compiled, Settings
from ._graph import Value
from ._library import CData, ffi, lib, listed, make, to_str
from ._model import Model, ModelSource


@dataclass(frozen=True)
class ValueInfo:
    """An input or output, as the model declares it.

    `dtype` is NumPy's name for the element type. An axis of `shape` is its length, its name if it
    is dynamic, or None if it has neither. `shape` itself is None if the rank is unknown.
    """

    name: str
    dtype: str
    shape: tuple[int | str | None, ...] | None


def _describe(handle: CData) -> ValueInfo:
    value = Value(handle, None)
    return ValueInfo(value.name, value.dtype, value.shape)


@dataclass(frozen=True)
class BackendInfo:
    """What this machine has of a backend. A string that is not known is "".

    `library` is the runtime's file. If the backend is not `available`, `problem` says why, and how
    to get it.
    """

    name: str
    available: bool
    version: str
    devices: tuple[str, ...]
    library: str
    problem: str


def _probe(name: CData) -> BackendInfo:
    info = make("backend_info", lib.tenon_backend_probe, name)
    return BackendInfo(
        to_str(info.name),
        bool(info.available),
        to_str(info.version),
        tuple(to_str(info.devices).replace(",", " ").split()),
        to_str(info.library),
        to_str(info.problem),
    )


def backends() -> dict[str, BackendInfo]:
    """Every backend by name, present or not. This opens each runtime's library."""
    return {info.name: info for info in map(_probe, listed(lib.tenon_backend_name))}


class Session(Compiled):
    """A model, compiled for one backend. Any number of threads may run it at once.

    `model` is a Model, the path of an ONNX file or a TensorRT engine, or the bytes of one. None for
    `backend` is "cpu", or "tensorrt" for an engine. `threads` is the most that one run uses; None
    is every CPU that the process may use. None for `device` or `precision` is the backend's
    default. A pickle of a session holds its whole model.
    """

    __module__ = "tenon"

    _OWN = (*Compiled._OWN, "_session", "_inputs", "_outputs", "_slots_type", "_output_names")

    def __init__(
        self,
        model: Model | ModelSource,
        backend: str | None = None,
        *,
        threads: int | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        self._open(model, Settings(backend, threads, device, precision))

    def _open(self, model: Model | ModelSource, settings: Settings) -> None:
        self._session = session = self._compile("session", model, settings)
        self._runner = Runner(self.backend)
        self._inputs = tuple(
            _describe(lib.tenon_session_input(session, index))
            for index in range(lib.tenon_session_input_count(session))
        )
        self._outputs = tuple(
            _describe(lib.tenon_session_output(session, index))
            for index in range(lib.tenon_session_output_count(session))
        )
        # A small model runs in microseconds, so `run` does not work these out each time.
        self._slots_type = ffi.typeof(f"tenon_tensor *[{len(self._outputs)}]")
        self._output_names = [(value.name, f"output {value.name!r}") for value in self._outputs]

    @property
    def backend(self) -> str:
        """The backend's name."""
        return to_str(lib.tenon_session_backend(self._session))

    @property
    def device(self) -> str:
        """What the model runs on, such as "cpu"."""
        return to_str(lib.tenon_session_device(self._session))

    @property
    def precision(self) -> str:
        """What it computes in, such as "fp32". A device may lack the one that was asked for."""
        return to_str(lib.tenon_session_precision(self._session))

    @property
    def threads(self) -> int:
        """The most threads that one run uses."""
        return int(lib.tenon_session_threads(self._session))

    @property
    def inputs(self) -> tuple[ValueInfo, ...]:
        """The inputs that `run` needs."""
        return self._inputs

    @property
    def outputs(self) -> tuple[ValueInfo, ...]:
        """The outputs, in the graph's order."""
        return self._outputs

    def run(
        self, inputs: Mapping[str, ArrayLike], *, cancel: Cancel | None = None
    ) -> dict[str, NDArray[Any]]:
        """Runs the model, with the GIL released, and returns its outputs in the graph's order.

        Contiguous inputs are read in place, so no thread may change them meanwhile. Element types
        are never converted. The outputs are the caller's: later runs do not touch them.
        `cancel` stops the run, and so does Ctrl-C in the main thread.
        """
        if type(inputs) is not dict and not isinstance(inputs, Mapping):
            names = ", ".join(f"{value.name!r}: array" for value in self._inputs)
            raise TypeError(f"run takes a dict, {{{names}}}, not {type(inputs).__name__}")
        feeds = _tensor.feeds(inputs)
        slots = ffi.new(self._slots_type)
        try:
            self._runner.run(cancel, lib.tenon_session_run, self._session, feeds, len(feeds), slots)
        finally:  # A failed run may leave tensors too.
            tensors = [_tensor.own(slot) for slot in slots]
        return {
            name: _tensor.view(tensor, what)
            for (name, what), tensor in zip(self._output_names, tensors, strict=True)
        }

    def __repr__(self) -> str:
        inputs = [value.name for value in self._inputs]
        outputs = [value.name for value in self._outputs]
        return f"<tenon.Session on {self.backend}: {inputs} -> {outputs}>"
