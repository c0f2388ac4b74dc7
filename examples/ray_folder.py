"""Runs a folder of images through a model on a Ray cluster, into Parquet.

    python examples/ray_folder.py yolox.onnx photos/ found/ --workers 4 --recipe preset=yolox

Each image gets a row: its `source`, and either its `result`, which is the line that
`tenon run --json` prints, or its `error`. Every machine must see both folders, but not the model.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa  # type: ignore[import-not-found]
import ray  # type: ignore[import-not-found]

import tenon

EXTENSIONS = {".jpg", ".jpeg", ".png", ".webp"}
# Stated, since a batch with no errors would leave that column's type open.
SCHEMA = pa.schema({"source": pa.string(), "result": pa.string(), "error": pa.string()})


class Worker:
    """Ray makes one in each worker process, and another if that process dies."""

    def __init__(self, pipeline: "ray.ObjectRef[tenon.Pipeline]") -> None:
        self.pipeline = ray.get(pipeline)  # Compiles the model, for this worker's share of CPUs.

    def __call__(self, batch: pa.Table) -> pa.Table:
        return pa.Table.from_pylist(list(map(self.row, batch["path"].to_pylist())), SCHEMA)

    def row(self, path: bytes) -> dict[str, str]:
        name, source = os.fsdecode(path), path.decode(errors="backslashreplace")
        try:
            return {"source": source, "result": self.pipeline(name).to_json(source=name)}
        except tenon.Error as error:
            return {"source": source, "error": str(error)}


def list_images(folder: Path) -> list[bytes]:
    """As bytes, since a file's name need not be UTF-8."""
    return [
        bytes(path)
        for path in sorted(folder.absolute().iterdir())
        if path.suffix.lower() in EXTENSIONS and not path.name.startswith(".") and not path.is_dir()
    ]


def run(pipeline: tenon.Pipeline, paths: list[bytes], options: argparse.Namespace) -> None:
    size = options.batch
    batches = [pa.table({"path": paths[at : at + size]}) for at in range(0, len(paths), size)]
    rows = ray.data.from_arrow(batches).map_batches(
        Worker,
        fn_constructor_args=[ray.put(pipeline)],
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=options.workers),
        num_cpus=options.cpus,
    )
    # The workers may hold every CPU, and writing would then wait for one for ever.
    writer = {"ray_remote_args": {"num_cpus": 0}, "concurrency": 1}
    rows.write_parquet(str(options.output.absolute()), min_rows_per_file=10_000, **writer)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write KEY=VALUE, as in preset=yolox")
    return key, value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--recipe", type=key_and_value, nargs="+", action="extend", default=[], metavar="KEY=VALUE"
    )
    parser.add_argument("--workers", type=positive, default=2, help="default: 2")
    parser.add_argument("--cpus", type=positive, default=1, help="of each worker; default: 1")
    parser.add_argument("--batch", type=positive, default=64, help="images at a time; default: 64")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    recipe: dict[str, Any] = dict(options.recipe)
    try:
        if options.output.exists() and any(options.output.iterdir()):
            sys.exit(f"{options.output} is not empty, and rows would be added to what is there")
        if not (paths := list_images(options.folder)):
            sys.exit(f"there are no images directly in {options.folder}")
        pipeline = tenon.Pipeline(options.model, **recipe)
    except (OSError, tenon.Error) as error:
        sys.exit(str(error))
    run(pipeline, paths, options)


if __name__ == "__main__":
    main()
