"""Telling whether a model's files have changed since it was loaded."""

import itertools
import mmap
import os
import re
import stat
import time
from pathlib import Path

from ._library import Error, StrPath

# The entry of a tensor's `external_data` whose key is "location", up to its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None


def _locations(path: Path) -> set[str]:
    """The data files that an ONNX file names."""
    found = set()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        for entry in _LOCATION.finditer(data):
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
            found.add(os.fsdecode(data[entry.end() : entry.end() + length]))
    return found


class FileStamp:
    """A file as it was just before it was loaded. Making one reads nothing of it."""

    def __init__(self, path: StrPath, data_folder: StrPath | None = None) -> None:
        self.path = Path(os.fsdecode(path))
        self._folder = None if data_folder is None else Path(os.fsdecode(data_folder)).absolute()
        self._time = time.time_ns()
        self._status = _status(self.path)
        if self._status:
            self.path = self.path.absolute()

    def _compare(self) -> tuple[os.stat_result, os.stat_result] | None:
        """Its status then and now, if the path still leads to the same plain file."""
        then, now = self._status, _status(self.path)
        if then and now and stat.S_ISREG(now.st_mode) and os.path.samestat(then, now):
            return then, now
        return None

    def _changed_file(self, then: os.stat_result, now: os.stat_result, clock: str) -> Path | None:
        if (then.st_size, getattr(then, clock)) != (now.st_size, getattr(now, clock)):
            return self.path
        loaded = max(self._time, then.st_ctime_ns)  # A file server's clock may be ahead.
        folders = [self._folder] if self._folder else [self.path.parent, self.path.resolve().parent]
        for folder, name in itertools.product(folders, _locations(self.path)):
            path = folder / name
            status = _status(path)
            if status and max(getattr(status, clock), getattr(path.lstat(), clock)) > loaded:
                return path
        return None

    def check_unchanged(self) -> None:
        """Fails unless loading the path again gives the same model."""
        statuses = self._compare()
        # Unlike the time of modification, this one cannot be set back, as `cp -p` would.
        if changed := self._changed_file(*statuses, "st_ctime_ns") if statuses else self.path:
            raise Error(
                f"cannot pickle: {changed} has changed or gone since the model was opened; open "
                "it anew, or open a tenon.Model(path), which outlasts its file",
                "io",
            )

    def check_not_rewritten(self) -> None:
        """Fails if weights that are mapped may have changed. Replacing the file leaves them."""
        statuses = self._compare()
        if statuses and (changed := self._changed_file(*statuses, "st_mtime_ns")):
            raise Error(
                f"cannot pickle: {changed} has been rewritten under the model that was loaded "
                "from it; load it anew",
                "io",
            )
