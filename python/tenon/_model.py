"""A model: loading and saving it, its metadata, and its edits."""

import os
import warnings
from collections.abc import Iterator, Mapping, MutableMapping
from types import MappingProxyType
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from . import _edit, _nms, _recipe, _verify
from ._convert import converter
from ._cut import Names, cutter
from ._edit import EditCall, EditReport, EditWarning, Inputs
from ._file_stamp import FileStamp, data_files
from ._graph import Graph
from ._library import (
    CData,
    Error,
    StrPath,
    check,
    default_options,
    ffi,
    lib,
    listed,
    make,
    make_bytes,
    path_c,
    required_c,
    to_c,
    to_str,
)
from ._rules import Rules, rewriting
from ._simplify import Shapes, simplifier
from ._view import View

ModelSource: TypeAlias = StrPath | bytes | bytearray | memoryview


def _load(source: ModelSource, options: CData) -> CData:
    if isinstance(source, str | os.PathLike):
        return make("model", lib.tenon_model_load, path_c(source), options)
    if isinstance(source, bytes | bytearray | memoryview):
        data = ffi.from_buffer(source)
        return make("model", lib.tenon_model_parse, data, len(data), options)
    raise TypeError(
        f"the model must be a path or the bytes of an ONNX file, not {type(source).__name__}"
    )


class _Metadata(MutableMapping[str, str]):
    def __init__(self, model: CData) -> None:
        self._model = model

    def __getitem__(self, key: str) -> str:
        if isinstance(key, str):
            value = lib.tenon_model_metadata(self._model, to_c(key, "a key"))
            if value:
                return to_str(value)
        raise KeyError(key)

    def __setitem__(self, key: str, value: str) -> None:
        text = required_c(value, f"the value of {key!r}")
        check(lib.tenon_model_set_metadata(self._model, required_c(key, "a key"), text))

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        check(lib.tenon_model_set_metadata(self._model, to_c(key, "a key"), ffi.NULL))

    def __iter__(self) -> Iterator[str]:
        return map(to_str, listed(lambda index: lib.tenon_model_metadata_key(self._model, index)))

    def __len__(self) -> int:
        return int(lib.tenon_model_metadata_count(self._model))

    def __repr__(self) -> str:
        return repr(dict(self))


class Model:
    """An ONNX model, from the path of a file or from its bytes.

    External data is looked for in `data_folder`, or else beside the file. Links that lead out of
    that folder are followed only with `allow_outside_links`. Changes through `graph` are made in
    place, and need the model to themselves. Edits such as `convert` return a new model.
    """

    __module__ = "tenon"

    _files: tuple[FileStamp, ...] = ()  # Those that its weights may be mapped from.

    def __init__(
        self,
        source: ModelSource,
        *,
        data_folder: StrPath | None = None,
        allow_outside_links: bool = False,
    ) -> None:
        options = default_options("tenon_load_options")
        folder = ffi.NULL if data_folder is None else path_c(data_folder)
        options.data_folder, options.allow_outside_links = folder, bool(allow_outside_links)
        if isinstance(source, str | os.PathLike):
            self._files = (FileStamp(source),)
        self._handle = _load(source, options)
        self._files += tuple(map(FileStamp, data_files(self._handle)))
        self._report: EditReport | None = None

    @classmethod
    def _adopt(cls, handle: CData, report: EditReport | None = None) -> "Model":
        model = cls.__new__(cls)
        model._handle, model._report = handle, report
        return model

    def _derive(self, handle: CData, report: EditReport | None = None) -> "Model":
        """A model that may share this one's weights."""
        model = self._adopt(handle, report)
        model._files = self._files
        return model

    def _clone(self) -> "Model":
        """A copy that only reads this model, as any number of threads may."""
        return self._derive(make("model", lib.tenon_model_clone, self._handle))

    @classmethod
    def create(cls, opset: int) -> "Model":
        """An empty model whose standard operators have the meaning of ONNX opset `opset`."""
        return cls._adopt(make("model", lib.tenon_model_create, opset))

    @property
    def graph(self) -> Graph:
        """The main graph."""
        return Graph(lib.tenon_model_graph(self._handle), self._handle)

    @property
    def metadata(self) -> MutableMapping[str, str]:
        """The model's keys and values. Changing it changes the model."""
        return _Metadata(self._handle)

    @property
    def recipe(self) -> Mapping[str, str]:
        """The recipe that was packed, or that Ultralytics' metadata gives. It may be empty."""
        return MappingProxyType(_recipe.read(self._handle))

    @property
    def opsets(self) -> Mapping[str, int]:
        """The version of each imported domain. Standard ONNX is ""."""
        domains = listed(lambda index: lib.tenon_model_domain(self._handle, index))
        return MappingProxyType(
            {to_str(domain): lib.tenon_model_opset(self._handle, domain) for domain in domains}
        )

    @property
    def report(self) -> EditReport | None:
        """The report of the edit that returned this model, if one did."""
        return self._report

    def import_opset(self, domain: str, version: int = 1) -> None:
        """Imports a domain, so that its operators can be added."""
        check(lib.tenon_model_import_opset(self._handle, required_c(domain, "domain"), version))

    def copy(self) -> "Model":
        """A copy that can be changed by itself. Weights are shared, so it is cheap."""
        self.graph.sort()
        return self._clone()

    def __copy__(self) -> "Model":
        return self.copy()

    def __deepcopy__(self, _memo: object) -> "Model":
        return self.copy()

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes]]:
        return type(self), (self._checked_bytes(),)

    def _checked_bytes(self) -> bytes:
        for file in self._files:
            file.check_not_rewritten()
        return self._clone().to_bytes()

    def save(self, path: StrPath, *, external_data: bool = False) -> None:
        """Sorts the nodes and writes the file. A failure leaves what was at `path` as it was.

        `external_data` puts the weights in "<path>.data". A model over 2 GB gets that regardless.
        """
        self.graph.sort()
        options = default_options("tenon_save_options")
        options.external_data = bool(external_data)
        check(lib.tenon_model_save(self._handle, path_c(path), options))

    def to_bytes(self) -> bytes:
        """Sorts the nodes, and returns the contents of an ONNX file."""
        self.graph.sort()
        return make_bytes(lib.tenon_model_serialize, self._handle)

    def __repr__(self) -> str:
        return f"<tenon.Model, opset {self.opsets.get('')}: {self.graph._summary()}>"

    def view(self, other: "Model | None" = None) -> View:
        """The graph as a page or a picture. With `other`, what changed from this model to that."""
        if not isinstance(other, Model | None):
            raise TypeError(f"other must be a tenon.Model, not {type(other).__name__}")
        return View(self.copy()._handle, ffi.NULL if other is None else other.copy()._handle)

    def _repr_svg_(self) -> str | None:
        """Where nothing can be drawn, as without Graphviz, Jupyter falls back on the text."""
        try:
            return self.view().svg()
        except Error:
            return None

    def verify(
        self,
        other: "Model | None" = None,
        *,
        inputs: Inputs = None,
        shapes: Shapes = None,
        backends: tuple[str, str] | None = None,
        threads: int = 0,
        tolerance: float | None = None,
    ) -> _verify.Verification:
        """Compares `other` with this model, or this model on two backends.

        Inputs that are not given are seeded. The result is true only if the two sides agree.
        """
        if not isinstance(other, Model | None):
            raise TypeError(f"other must be a tenon.Model, not {type(other).__name__}")
        return _verify.verify(self, other, inputs, shapes, backends, threads, tolerance)

    # ---- Edits. Each takes `verify`, and `inputs` to verify with, and returns a new model.

    def _edit(self, call: EditCall, verify: bool, inputs: Inputs) -> "Model":
        """Call it straight from the public method, so that warnings point at the user's line."""
        handle, report = _edit.apply(call, self._handle, verify, inputs)
        for warning in report.warnings:
            warnings.warn(warning, EditWarning, stacklevel=3)
        return self._derive(handle, report)

    def rewrite(
        self,
        rules: Rules | StrPath,
        *,
        target: str | None = None,
        verify: bool = True,
        inputs: Inputs = None,
    ) -> "Model":
        """Applies rules until none matches. `target` is a backend that they may be limited to.

        `rules` may also be what `Rules` takes: a built-in rule's name, or a file's path.
        """
        with rewriting(rules, target) as call:
            return self._edit(call, verify, inputs)

    def convert(
        self,
        *,
        precision: str | None = None,
        fp16_io: bool = False,
        target: str | None = None,
        batch: int | str | None = None,
        verify: bool = True,
        inputs: Inputs = None,
    ) -> "Model":
        """The model in "fp16" or "fp32", for a backend, or for a batch of a size or "dynamic".

        With "fp16" the inputs and outputs stay float32, unless `fp16_io` is set.
        """
        return self._edit(converter(precision, fp16_io, target, batch), verify, inputs)

    def simplify(
        self, *, shapes: Shapes = None, verify: bool = True, inputs: Inputs = None
    ) -> "Model":
        """A smaller graph with the same results. `shapes` first fixes inputs, by name."""
        return self._edit(simplifier(shapes), verify, inputs)

    def nms(
        self,
        *,
        head: str | None = None,
        form: str = "standard",
        score: float = 0.25,
        iou: float = 0.45,
        max: int = 100,
        agnostic: bool = False,
        pairs: str = "all",
        indices: bool = False,
        background_class: int = -1,
        box_coding: str | None = None,
        anchors: ArrayLike | None = None,
        verify: bool = True,
        inputs: Inputs = None,
    ) -> "Model":
        """A detector with decoding and non-maximum suppression appended, as by `tenon nms`."""
        choices = {"head": head, "form": form, "pairs": pairs, "box_coding": box_coding}
        numbers = {"score": score, "iou": iou, "max": max, "background_class": background_class}
        numbers |= {"agnostic": bool(agnostic), "indices": bool(indices)}
        return self._edit(_nms.attach(choices, numbers, anchors), verify, inputs)

    def remove_nms(self) -> "Model":
        """The detector without its non-maximum suppression, as by `tenon nms --remove`."""
        return self._edit(lib.tenon_model_remove_nms, False, None)

    def cut(self, *, start: Names = (), end: Names = ()) -> "Model":
        """The part between tensors, nodes or PyTorch modules. Each is a name, or several."""
        return self._edit(cutter(start, end), False, None)

    def join_encoder(self, encoder: "Model | ModelSource", **recipe: Any) -> "Model":
        """One model of PointPillars' pillar encoder and this, its backbone.

        The recipe's keys give the grid, if the backbone leaves its size open.
        """
        front = encoder if isinstance(encoder, Model) else Model(encoder)
        keys = _recipe.create(recipe)
        handle = make("model", lib.tenon_model_join_encoder, self._handle, front._handle, keys)
        joined = self._adopt(handle)
        joined._files = self._files + front._files
        return joined

    def pack(
        self,
        *,
        bake: bool = False,
        verify: bool = True,
        encoder: "Model | ModelSource | None" = None,
        **recipe: Any,
    ) -> "Model":
        """The model with a recipe stored in it, as by `tenon pack`. The keys are a Pipeline's.

        `bake` also moves the pre-processing into the graph, behind a uint8 [1,H,W,3] RGB input.
        An `encoder` is joined to the model first.
        """
        whole = self if encoder is None else self.join_encoder(encoder, **recipe)
        return whole._edit(_recipe.packer(recipe, bake), verify, None)

    def remove_recipe(self) -> "Model":
        """The model without its packed recipe, as by `tenon pack --remove`."""
        return self._edit(lib.tenon_model_remove_recipe, False, None)
