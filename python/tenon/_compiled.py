"""What sessions and pipelines share: how they are compiled, and how they reach another process."""

import copy
import os
import re
from typing import Any, ClassVar, NamedTuple, TypeVar

from . import _cancel, _progress
from ._file_stamp import FileStamp, data_files
from ._library import CData, default_options, lib, make, path_c, to_c
from ._model import Model, ModelSource

_Self = TypeVar("_Self", bound="Compiled")


class Settings(NamedTuple):
    """As the user gave them, so that each process fills in its own defaults."""

    backend: str | None
    threads: int | None
    device: str | None
    precision: str | None


def _workers_share() -> int:
    """The CPUs that a scheduler has granted this process without pinning it, or 0 for all."""
    # The variable may list a number for each level of nesting.
    share = re.fullmatch(r"\s*([0-9]{1,9})\s*(,.*)?", os.environ.get("OMP_NUM_THREADS", ""))
    return min(int(share[1]), lib.tenon_cpu_count()) if share else 0


class Compiled:
    """A model that is compiled in C, and that remembers what from."""

    # The attributes that unpickling makes anew. Any others, such as a subclass's, travel.
    _OWN: ClassVar[tuple[str, ...]] = ("_source", "_settings", "_runner", "_unpickled")

    _unpickled = False

    def _open(self, model: Model | ModelSource, settings: Settings) -> None:
        raise NotImplementedError

    def _threads(self, wanted: int | None) -> int:
        # People also set OMP_NUM_THREADS just to tame NumPy, so it counts only in a worker.
        if (wanted is None or wanted == 0) and (self._unpickled or "RAY_RAYLET_PID" in os.environ):
            return _workers_share()
        return 0 if wanted is None else wanted

    def _compile(
        self, kind: str, model: Model | ModelSource, settings: Settings, *arguments: CData
    ) -> CData:
        """A "session" or a "pipeline" that frees itself. `arguments` come after the model in C."""
        options = default_options("tenon_session_options")
        # The struct does not keep its strings alive; this list does.
        strings = [to_c(getattr(settings, key), key) for key in ("backend", "device", "precision")]
        options.backend, options.device, options.precision = strings
        options.threads = self._threads(settings.threads)
        options.on_progress = _progress.LISTENER
        self._settings = settings
        self._source: FileStamp | Model
        if isinstance(model, str | os.PathLike):
            verb, given = "open", path_c(model)
            self._source = FileStamp(model)
        else:
            self._source = model._clone() if isinstance(model, Model) else Model(model)
            verb, given = "create", self._source._handle
        try:
            return make(kind, getattr(lib, f"tenon_{kind}_{verb}"), given, *arguments, options)
        finally:
            _cancel.raise_deferred()

    def _model_bytes(self) -> bytes:
        if isinstance(self._source, Model):
            return self._source._checked_bytes()
        self._source.check_unchanged()
        model = Model(self._source.path)
        data = model.to_bytes()
        self._source.check_unchanged(data_files(model._handle))  # Also while they were read.
        return data

    def _attributes(self) -> dict[str, Any]:
        return {key: item for key, item in vars(self).items() if key not in self._OWN}

    def __getstate__(self) -> dict[str, Any]:
        return {
            "model": self._model_bytes(),
            "settings": self._settings._asdict(),
            "attributes": self._attributes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"], _unpickled=True)
        self._open(state["model"], Settings(**state["settings"]))

    def __copy__(self: _Self) -> _Self:
        """What is compiled never changes, so copies share it."""
        made = type(self).__new__(type(self))
        vars(made).update(vars(self))
        return made

    def __deepcopy__(self: _Self, memo: dict[int, Any]) -> _Self:
        memo[id(self)] = made = self.__copy__()
        vars(made).update(copy.deepcopy(self._attributes(), memo))
        return made
