"""The glue of Model.verify, and its results."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _cancel, _progress, _tensor
from ._edit import Inputs, feed_list
from ._library import CData, default_options, enum_name, ffi, lib, listed, make, required_c, to_str
from ._simplify import Shapes, shape_list

if TYPE_CHECKING:
    from ._model import Model


@dataclass(frozen=True)
class OutputCheck:
    """One output in one trial. `error` is relative to the first side's norm."""

    name: str
    verdict: str
    reason: str
    error: float
    max_difference: float


@dataclass(frozen=True)
class Trial:
    """One set of inputs. Its verdict is "skipped" if the first side rejects them."""

    inputs: str
    seeded: bool
    verdict: str
    reason: str
    outputs: tuple[OutputCheck, ...]


@dataclass(frozen=True)
class Divergence:
    """The second side's first node that differs. The parts and `inputs` reproduce it."""

    node: str
    op: str
    tensor: str
    error: float
    first_part: "Model | None"
    second_part: "Model | None"
    inputs: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Verification:
    """`verdict` is "agree", "differ" or "inconclusive". Only the first is true."""

    verdict: str
    reason: str
    tolerance: float
    trials: tuple[Trial, ...]
    divergence: Divergence | None

    def __bool__(self) -> bool:
        return self.verdict == "agree"


def _verdict(code: int) -> str:
    return enum_name("tenon_verdict", code, "TENON_VERDICT_")


def _read_trial(result: CData, index: int, trial: CData) -> Trial:
    outputs = tuple(
        OutputCheck(
            to_str(c.name), _verdict(c.verdict), to_str(c.reason), c.error, c.max_difference
        )
        for c in listed(lambda output: lib.tenon_verification_output(result, index, output))
    )
    verdict = _verdict(trial.verdict)
    return Trial(to_str(trial.inputs), trial.seeded, verdict, to_str(trial.reason), outputs)


def _read_divergence(found: CData, kind: type["Model"]) -> Divergence:
    def copy(part: CData) -> "Model | None":
        return kind._adopt(part).copy() if part else None

    feeds = [found.feeds[index] for index in range(found.feed_count)]
    return Divergence(
        to_str(found.node),
        to_str(found.op),
        to_str(found.tensor),
        found.error,
        copy(found.first_part),
        copy(found.second_part),
        {to_str(feed.name): _tensor.copy(feed.tensor, "an input") for feed in feeds},
    )


def _read(result: CData, kind: type["Model"]) -> Verification:
    trials = listed(lambda index: lib.tenon_verification_trial(result, index))
    divergence = lib.tenon_verification_divergence(result)
    return Verification(
        _verdict(lib.tenon_verification_verdict(result)),
        to_str(lib.tenon_verification_reason(result)),
        lib.tenon_verification_tolerance(result),
        tuple(_read_trial(result, index, trial) for index, trial in enumerate(trials)),
        _read_divergence(divergence, kind) if divergence else None,
    )


def verify(
    first: "Model",
    second: "Model | None",
    inputs: Inputs,
    shapes: Shapes,
    backends: tuple[str, str] | None,
    threads: int,
    tolerance: float | None,
) -> Verification:
    """Runs the comparison that Model.verify describes."""
    options = default_options("tenon_verify_options")
    feeds, sizes = feed_list(inputs), shape_list(shapes)
    feed_array, shape_array = ffi.new("tenon_feed[]", feeds), ffi.new("tenon_input_shape[]", sizes)
    options.feeds, options.feed_count = feed_array, len(feeds)
    options.shapes, options.shape_count = shape_array, len(sizes)
    options.threads, options.tolerance = threads, tolerance or 0
    options.on_progress = _progress.LISTENER
    if backends is not None:
        if isinstance(backends, str) or len(backends) != 2:
            raise TypeError(f"backends must be a pair of names, not {backends!r}")
        names = [required_c(name, "a backend") for name in backends]
        options.first_backend, options.second_backend = names
    for model in (first, second or first):
        model.graph.sort()
    other = second._handle if second else ffi.NULL
    try:
        with make("verification", lib.tenon_model_verify, first._handle, other, options) as result:
            return _read(result, type(first))
    finally:
        _cancel.raise_deferred()
