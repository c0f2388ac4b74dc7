"""Telling whether a model's files have changed since it was loaded."""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from ._library import CData, Error, StrPath, ffi, lib, listed


def data_files(model: CData) -> list[Path]:
    """The files that a tenon_model's external data was read from."""
    paths = listed(lambda index: lib.tenon_model_data_file(model, index))
    return [Path(os.fsdecode(ffi.string(path))) for path in paths]


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None


def _changed(path: Path) -> Error:
    return Error(
        f"cannot pickle: {path} has changed or gone since the model was opened; open it anew, or "
        "open a tenon.Model(path), which outlasts its file",
        "io",
    )


class FileStamp:
    """A file as it was when it was loaded. Making one reads nothing of it."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(os.fsdecode(path))
        self._time = time.time_ns()
        self._status = _status(self.path)
        if self._status:
            self.path = self.path.absolute()

    def _same_file(self) -> os.stat_result | None:
        """Its status now, if the path still leads to the same plain file."""
        then, now = self._status, _status(self.path)
        same = then and now and stat.S_ISREG(now.st_mode) and os.path.samestat(then, now)
        return now if same else None

    def check_unchanged(self, data: Iterable[Path] = ()) -> None:
        """Fails unless the path, with these data files, still gives the model that it gave."""
        then, now = self._status, self._same_file()
        # Unlike the time of modification, this one cannot be set back, as `cp -p` would.
        if not (
            then and now and (then.st_size, then.st_ctime_ns) == (now.st_size, now.st_ctime_ns)
        ):
            raise _changed(self.path)
        loaded = max(self._time, then.st_ctime_ns)  # A file server's clock may be ahead.
        for path in data:
            status = _status(path)
            if not status or max(status.st_ctime_ns, path.lstat().st_ctime_ns) > loaded:
                raise _changed(path)

    def check_not_rewritten(self) -> None:
        """Fails if weights that are mapped may have changed. Replacing the file leaves them."""
        then, now = self._status, self._same_file()
        if then and now and (then.st_size, then.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
            raise Error(
                f"cannot pickle: {self.path} has been rewritten under the model that was loaded "
                "from it; load it anew",
                "io",
            )
