"""Stopping a run, from another thread or with Ctrl-C.

Python runs its signal handlers only between its own instructions, in the main thread. So that
thread's runs carry a flag that SIGINT raises in C, which makes them return.
"""

import importlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from signal import SIGINT
from threading import get_ident
from time import monotonic

from ._library import CData, Error, check, default_options, ffi, lib, make

# A session whose last run began less than this many seconds ago is taken to have short runs.
_BRIEF = 0.1
# The backends that need a thread to look at a flag for them.
_WATCHED = ("onnxruntime", "openvino")
_CANCELLED = lib.TENON_ERROR_CANCELLED

# signal.getsignal wraps this one, and takes microseconds.
_get_handler = importlib.import_module("_signal").getsignal


def _options_with(flag: CData) -> CData:
    options = default_options("tenon_run_options")
    options.cancel = flag
    return options


# Never freed, since a signal may come while the interpreter ends.
_INTERRUPT = make("cancel", lib.tenon_cancel_create)
ffi.gc(_INTERRUPT, None)
_INTERRUPTIBLE = _options_with(_INTERRUPT)

_main_thread = threading.main_thread().ident
_deferred: list[BaseException] = []


def _note_main_thread() -> None:
    global _main_thread
    _main_thread = get_ident()


os.register_at_fork(after_in_child=_note_main_thread)


def defer(error: BaseException) -> None:
    """Keeps what Ctrl-C raised inside a callback from C, which cannot pass it on."""
    _deferred[:] = [error]


def raise_deferred() -> None:
    """Raises that, in the main thread."""
    if _deferred and get_ident() == _main_thread:
        raise _deferred.pop()


@dataclass(eq=False)
class _Run:
    flag: CData
    stopped: bool = False  # By its Cancel, and not by Ctrl-C.


class Cancel:
    """Stops the runs that it is given to, as `cancel=`. They raise an Error, "cancelled".

    Any thread, or a signal handler, may call `request`. Runs that start later are stopped too,
    until `reset`.
    """

    __module__ = "tenon"

    def __init__(self) -> None:
        self._requested = False
        self._runs: set[_Run] = set()

    @property
    def requested(self) -> bool:
        """Whether runs are being stopped."""
        return self._requested

    def request(self) -> None:
        """Asks the runs to stop, and does not wait for them."""
        self._requested = True
        for run in self._runs.copy():
            run.stopped = True
            lib.tenon_cancel_request(run.flag)

    def reset(self) -> None:
        """Lets runs go ahead again."""
        self._requested = False


class Runner:
    """Makes one session's calls into C, so that they can be stopped."""

    def __init__(self, backend: str) -> None:
        self._brief_options = ffi.NULL if backend in _WATCHED else _INTERRUPTIBLE
        self._last_start = -_BRIEF
        self._handler: object = None

    def run(self, cancel: Cancel | None, call: Callable[..., int], *arguments: object) -> None:
        """Calls `call` with the arguments and then run options, and raises its failure."""
        options = ffi.NULL
        if get_ident() == _main_thread:
            # signal.signal takes SIGINT away from the flag, and only a system call can tell. A
            # stream of short runs is spared that.
            now, handler = monotonic(), _get_handler(SIGINT)
            if now - self._last_start < _BRIEF and handler is self._handler:
                options = self._brief_options
            else:
                lib.tenon_cancel_on_interrupt(_INTERRUPT)
                options, self._handler = _INTERRUPTIBLE, handler
            self._last_start = now
        if cancel is not None:
            check(_call_with(cancel, partial(call, *arguments)))
            return
        # Python runs its handler as the call returns. If that raises nothing, or the signal came
        # before the run, the run is still wanted.
        while status := call(*arguments, options):
            if status != _CANCELLED:
                check(status)
            raise_deferred()
            lib.tenon_cancel_reset(_INTERRUPT)


def _call_with(cancel: Cancel, call: Callable[[CData], int]) -> int:
    if not isinstance(cancel, Cancel):
        raise TypeError(f"cancel must be a tenon.Cancel, not {type(cancel).__name__}")
    in_main = get_ident() == _main_thread
    run = _Run(_INTERRUPT if in_main else make("cancel", lib.tenon_cancel_create))
    options = _options_with(run.flag)
    try:
        cancel._runs.add(run)
        while True:
            lib.tenon_cancel_reset(run.flag)
            if run.stopped or cancel.requested:
                raise Error("cancelled", "cancelled")
            if (status := call(options)) != _CANCELLED:
                return status
            raise_deferred()
    finally:
        cancel._runs.discard(run)
