"""The library's news of slow work, as records of the logger "tenon"."""

import logging

from . import _cancel
from ._library import CData, ffi, to_str

_LOGGER = logging.getLogger("tenon")


def _log(_user: CData, progress: CData) -> None:
    text = to_str(progress.text)
    if progress.share >= 0:
        _LOGGER.debug("%s: %.0f%%", text, 100 * progress.share)
    else:
        _LOGGER.log(logging.WARNING if progress.warning else logging.INFO, "%s", text)


def _on_error(_kind: object, error: BaseException, _traceback: object) -> None:
    if isinstance(error, Exception):
        raise error  # cffi prints it.
    _cancel.defer(error)


LISTENER: CData = ffi.callback("tenon_progress_listener *", _log, onerror=_on_error)
