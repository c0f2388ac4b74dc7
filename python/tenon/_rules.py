"""Sets of rewrite rules, and what their callbacks see."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._attributes import Attributes
from ._edit import EditCall
from ._graph import Axis, Value
from ._library import CData, Error, check, ffi, lib, listed, make, required_c, to_c, to_str

Callback: TypeAlias = Callable[["Match"], "Operand | None"]

# Carries an exception from a callback, past the C frames, to this thread's `rewriting`.
_raised = threading.local()


class Operand:
    """A value in a match. Unlike a `Value` it cannot change the graph, which is being rewritten."""

    __module__ = "tenon"

    def __init__(self, handle: CData, match: "Match") -> None:
        self._handle, self._match = handle, match
        value = Value(handle, None)
        self.name: str = value.name
        self.dtype: str = value.dtype
        self.shape: tuple[Axis, ...] | None = value.shape

    def __repr__(self) -> str:
        return f"<tenon.Operand {self.name!r}: {self.dtype} {self.shape}>"


class Match:
    """A place where a pattern matched. It can be used until the callback returns."""

    __module__ = "tenon"

    def __init__(self, handle: CData) -> None:
        self._handle = handle
        self.output = Operand(lib.tenon_node_output(lib.tenon_match_node(handle), 0), self)

    def _live(self) -> CData:
        if self._handle is None:
            raise Error("a match cannot be used once its callback has returned")
        return self._handle

    def __getitem__(self, name: str) -> Operand:
        """The value that a name in the pattern stands for."""
        value = self.get(name)
        if value is None:
            raise KeyError(name)
        return value

    def get(self, name: str) -> Operand | None:
        """The same, or None, as for an optional input that is omitted."""
        value = lib.tenon_match_value(self._live(), required_c(name, "a name"))
        return Operand(value, self) if value else None

    def constant(self, name: str) -> NDArray[Any] | None:
        """A copy of the numbers that a name stands for, a constant's or an attribute's, or None."""
        made = ffi.new("tenon_tensor **")
        check(lib.tenon_match_copy_constant(self._live(), required_c(name, "a name"), made))
        return _tensor.view(_tensor.own(made[0]), repr(name)) if made[0] else None

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of the attributes of the pattern's outermost node. A subgraph is None."""
        return dict(_attributes(lib.tenon_match_node(self._live())))

    def add_node(
        self,
        op: str,
        inputs: Sequence[Operand | ArrayLike | None] = (),
        attributes: Mapping[str, Any] | None = None,
    ) -> Operand:
        """Adds a node, and returns its output. `op` is "Conv" or "domain::Name".

        An array among the inputs becomes a constant; a Python float takes the matched value's type.
        """
        values, made = [self._input(item) for item in inputs], ffi.new("tenon_node **")
        name = required_c(op, "op")
        check(lib.tenon_match_add_node(self._live(), name, values, len(values), 1, made))
        _attributes(made[0]).update(attributes or {})
        return Operand(lib.tenon_node_output(made[0], 0), self)

    def _input(self, item: Operand | ArrayLike | None) -> CData:
        if item is None:
            return ffi.NULL
        if isinstance(item, Operand):
            if item._match is not self:
                raise Error(f"{item!r} belongs to another match")
            return item._handle
        takes_type = type(item) is float and "float" in self.output.dtype
        array = np.asarray(item, self.output.dtype if takes_type else None)
        made, tensor = ffi.new("tenon_value **"), _tensor.borrow(array, "the constant")
        check(lib.tenon_match_add_constant(self._live(), tensor, made))
        return made[0]


def _attributes(node: CData) -> Attributes:
    return Attributes(node, lambda _subgraph: None)


def _wrap(callback: Callback) -> CData:
    def call(_context: CData, handle: CData, replacement: CData) -> int:
        match = Match(handle)
        try:
            result = callback(match)
            if not isinstance(result, Operand | None):
                kind = type(result).__name__
                raise TypeError(f"a callback returns a tenon.Operand or None, not {kind}")
            replacement[0] = match._input(result)
        finally:
            match._handle = None
        return int(lib.TENON_OK)

    def failed(_kind: object, error: BaseException, _traceback: object) -> None:
        _raised.error = error
        text = f"the callback raised {error!r}".encode(errors="backslashreplace")
        lib.tenon_error_set(b"%s", ffi.new("char[]", text))

    return ffi.callback("tenon_rule_callback", call, lib.TENON_ERROR_ARGUMENT, failed)


def _add_named(rules: CData, source: str | os.PathLike[str]) -> None:
    name = os.fsdecode(source)
    if "\n" in name:
        raise Error("Rules() takes names and paths; give the text of rules to Rules.parse()")
    add = lib.tenon_rules_add_named if isinstance(source, str) else lib.tenon_rules_add_file
    check(add(rules, to_c(name, "the path")))


class Rules:
    """A set of rewrite rules, which never changes.

    Each source is the name of a built-in rule, the path of a rule file, or another set.
    """

    __module__ = "tenon"

    def __init__(self, *sources: "str | os.PathLike[str] | Rules") -> None:
        self._handle = make("rules", lib.tenon_rules_create)
        self._kept: list[object] = []  # The callbacks that the handle points to.
        for source in sources:
            if isinstance(source, Rules):
                check(lib.tenon_rules_add_rules(self._handle, source._handle))
                self._kept += source._kept
            else:
                _add_named(self._handle, source)

    @classmethod
    def parse(cls, text: str, callback: Callback | None = None) -> "Rules":
        """The rules in `text`. With a `callback`, that stands in for each one's `replace`.

        It is given a `Match`, and returns the replacement, or None to decline.
        """
        rules, source = cls(), required_c(text, "the text")
        if callback is None:
            check(lib.tenon_rules_add_text(rules._handle, source))
            return rules
        rules._kept.append(wrapped := _wrap(callback))
        check(lib.tenon_rules_add_callback(rules._handle, source, wrapped, ffi.NULL))
        return rules

    @staticmethod
    def builtin_names() -> tuple[str, ...]:
        """The names of the built-in rules."""
        return tuple(map(to_str, listed(lib.tenon_rules_builtin_name)))

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(self, other) if isinstance(other, Rules) else NotImplemented


@contextmanager
def rewriting(rules: Rules | str | os.PathLike[str], target: str | None) -> Iterator[EditCall]:
    """Gives the call behind `Model.rewrite`. What a callback raised becomes its Error's cause."""
    own, backend = rules if isinstance(rules, Rules) else Rules(rules), to_c(target, "target")
    try:
        yield lambda model, *rest: lib.tenon_model_rewrite(model, own._handle, backend, *rest)
    except Error as error:
        cause = vars(_raised).pop("error", None)
        if isinstance(cause, Exception | None):
            raise error from cause
        raise cause from None  # Ctrl-C stays what it is.
