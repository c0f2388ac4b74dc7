"""ncnn as a peer. pnnx converts each model once, and the result is held to ONNX Runtime's outputs.

Run as a program, this tries one conversion, since a wrong one can crash ncnn.
"""

import hashlib
import json
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

from .agreement import Arrays, agree
from .engines import Runner, open_onnxruntime

ROOT = Path(__file__).resolve().parents[1]
CONVERSIONS = ROOT / "build" / "bench" / "ncnn"
KEPT = ("model.ncnn.param", "model.ncnn.bin", "ports.json")
NARROW_TYPES = ("fp16_storage", "fp16_packed", "fp16_arithmetic", "bf16_storage", "bf16_packed")


class ConversionError(Exception):
    pass


def open_conversion(folder: Path, inputs: Arrays, threads: int) -> Runner:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    for option in NARROW_TYPES:
        setattr(net.opt, f"use_{option}", False)
    graph, weights, ports = (folder / name for name in KEPT)
    if net.load_param(str(graph)) or net.load_model(str(weights)):
        raise ConversionError("ncnn cannot load it")
    ins, outs = json.loads(ports.read_text())
    mats = [ncnn.Mat(inputs[name], batch_index=axis).clone() for name, axis in ins.items()]

    def run() -> Arrays:
        outputs = {}
        with net.create_extractor() as extractor:
            for index, mat in enumerate(mats):
                extractor.input(f"in{index}", mat)
            for index, (name, (axis, shape)) in enumerate(outs.items()):
                status, mat = extractor.extract(f"out{index}")
                if status:
                    raise ConversionError(f"ncnn cannot compute {name!r}")
                # Only a batch needs gathering, which copies it.
                array = mat.numpy(batch_index=axis) if mat.n > 1 else np.asarray(mat)
                outputs[name] = array.reshape(shape)
        return outputs

    return Runner(ncnn.__version__, run)


def run_program(command: list[str], folder: Path, failure: str, line: int) -> None:
    """If it fails, the given line of what it complained of says why."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[line]
        raise ConversionError(f"{failure} ({reason})")


def convert(model: Path, inputs: Arrays, folder: Path) -> None:
    """Leaves the files of KEPT in an empty folder, among pnnx's others."""
    oracle = open_onnxruntime(model, 1)
    ins, outs = ([p.name for p in ports] for ports in (oracle.get_inputs(), oracle.get_outputs()))
    if any(array.dtype != np.float32 for array in inputs.values()):
        raise ConversionError("not every input is float32")
    shapes = ",".join(str(list(inputs[name].shape)).replace(" ", "") for name in ins)
    # pnnx writes beside its input. Its Python package is passed over, since it imports PyTorch.
    (folder / "model.onnx").symlink_to(model.resolve())
    pnnx = str(metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
    run_program([pnnx, "model.onnx", f"inputshape={shapes}", "fp16=0"], folder, "pnnx fails", -1)

    # Only the example that pnnx writes says which axis of each input and output is the batch.
    axes = [*map(int, re.findall(r"batch_index=(\d+)", (folder / "model_ncnn.py").read_text()))]
    if len(axes) != len(ins + outs):
        raise ConversionError("pnnx changes the number of inputs or outputs")
    expected = dict(zip(outs, oracle.run(outs, inputs), strict=True))
    ports = [
        {name: axes.pop(0) for name in ins},
        {name: (axes.pop(0), array.shape) for name, array in expected.items()},
    ]
    (folder / "ports.json").write_text(json.dumps(ports))
    (folder / "trial.pickle").write_bytes(pickle.dumps((inputs, expected)))
    run_program([sys.executable, "-m", __name__, str(folder)], ROOT, "pnnx converts it wrongly", 0)


def conversion(model: Path, inputs: Arrays) -> Path:
    """The folder of a sound conversion, which is kept for this file, shapes and versions."""
    settings = [metadata.version("pnnx"), metadata.version("ncnn"), *map(np.shape, inputs.values())]
    digest = hashlib.sha256(model.read_bytes() + repr(settings).encode()).hexdigest()
    folder = CONVERSIONS / f"{model.stem}-{digest[:12]}"
    if not folder.exists():
        CONVERSIONS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CONVERSIONS) as scratch:
            convert(model, inputs, Path(scratch))
            Path(scratch, "kept").mkdir()
            for name in KEPT:
                shutil.move(Path(scratch, name), Path(scratch, "kept"))
            Path(scratch, "kept").rename(folder)
    return folder


def load_ncnn(model: Path, inputs: Arrays, threads: int) -> Runner:
    """Where pnnx fails on a workload, it tries the same network from PyTorch's other exporter."""
    try:
        folder = conversion(model, inputs)
    except ConversionError:
        other = model.parent / "torchscript" / model.name
        if not other.exists():
            raise
        folder = conversion(other, inputs)
    return open_conversion(folder, inputs, threads)


def try_conversion(folder: Path) -> None:
    inputs, expected = pickle.loads((folder / "trial.pickle").read_bytes())
    try:
        outputs = open_conversion(folder, inputs, 1).run()
    except (ConversionError, ValueError) as error:  # The latter is for an output of another size.
        sys.exit(str(error))
    for name, array in expected.items():
        if not agree(outputs[name], array):
            sys.exit(f"output {name!r} differs from ONNX Runtime's")


if __name__ == "__main__":
    try_conversion(Path(sys.argv[1]))
