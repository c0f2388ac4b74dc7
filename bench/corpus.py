"""Times Tenon beside ONNX Runtime and OpenVINO on the corpus's float models, with real inputs."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from . import targets
from .agreement import Arrays
from .compare import Comparison
from .engines import RUNTIMES, import_onnxruntime
from .report import Figure, Table, make_parser

MEAN, LEAST = "geometric mean", "minimum"


def import_models() -> Any:
    """The tests know how to feed each model, and how closely its outputs must agree."""
    import_onnxruntime()
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from support import corpus_models

    return corpus_models


def fix_shapes(model: Path, inputs: Arrays, copy: Path) -> None:
    """Tenon plans for the shapes that it is given. The peers do that only for declared ones."""
    proto = onnx.load(model)
    for value in proto.graph.input:
        if value.name in inputs:
            axes = value.type.tensor_type.shape.dim
            for axis, length in zip(axes, inputs[value.name].shape, strict=True):
                axis.dim_value = length
    onnx.save(proto, copy)


def differ(assert_same: Callable[[Arrays, Arrays], None], results: dict[str, Arrays]) -> list[str]:
    ours, differences = results["tenon"], []
    for peer in results.keys() - {"tenon"}:
        try:
            assert_same(ours, {name: results[peer][name] for name in ours})
        except AssertionError as error:
            differences.append(f"against {peer}, {error}")
    return differences


def add_summary(table: Table, ratios: list[float]) -> None:
    table.add(MEAN, {"vs faster": Figure(statistics.geometric_mean(ratios), targets.CORPUS_MEAN)})
    table.add(LEAST, {"vs faster": Figure(min(ratios))})


def main() -> None:
    known = import_models()
    floats = [name for name, model in known.MODELS.items() if not model.quantised]
    parser = make_parser("corpus", __doc__, "corpus", "--seconds", "--results")
    parser.add_argument("--models", nargs="+", choices=floats, default=floats, metavar="NAME")
    arguments = parser.parse_args()
    title = "The corpus's float models, with their input shapes fixed."
    comparison = Comparison(title, [*arguments.models, MEAN], RUNTIMES, arguments.threads)
    ratios = []
    for name in arguments.models:
        feeds, _ = known.oracle_runs(arguments.corpus, name)[0]
        inputs = {key: np.ascontiguousarray(array) for key, array in feeds.items()}
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, f"{name}.onnx")
            fix_shapes(known.model_file(arguments.corpus, name), inputs, model)
            check = partial(differ, known.MODELS[name].compare)
            ratios.append(
                comparison.add(name, model, inputs, arguments.seconds, targets.CORPUS_EACH, check)
            )
    add_summary(comparison.table, [ratio for ratio in ratios if ratio])
    comparison.finish("corpus", arguments.results)
    print("All outputs agree, each model's to the tolerance of its tests.")


if __name__ == "__main__":
    main()
