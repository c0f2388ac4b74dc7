"""The engines that are compared. Each is set up for its lowest latency in float32.

A peer is imported only when it is used, so that the others need not be installed.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .agreement import Arrays

RUNTIMES = ("onnxruntime", "openvino")  # The peers that read ONNX files.


@dataclass(frozen=True)
class Runner:
    """One engine with a model and its inputs. A run may overwrite the last one's outputs."""

    version: str
    run: Callable[[], Arrays]


def import_tenon() -> Any:
    import tenon

    return tenon


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


@cache
def import_openvino() -> Any:
    """Its Core and ONNX reader, whose libraries would otherwise load with the first model."""
    # OpenVINO reports its own import over the network, unless it cannot find this module.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")
    return core, openvino.frontend.FrontEndManager().load_by_framework("onnx")


def load_tenon(model: Path, inputs: Arrays, threads: int) -> Runner:
    tenon = import_tenon()
    session = tenon.Session(model, backend="cpu", threads=threads)
    return Runner(tenon.__version__, lambda: session.run(inputs))


def open_onnxruntime(model: Path, threads: int) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_onnxruntime(model: Path, inputs: Arrays, threads: int) -> Runner:
    session = open_onnxruntime(model, threads)
    names = [output.name for output in session.get_outputs()]
    outputs: Arrays = {}
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)

    def run() -> Arrays:
        if outputs:
            session.run_with_iobinding(binding)
            return outputs
        # The first run's outputs become the buffers that later runs write in place.
        outputs.update(zip(names, session.run(names, inputs), strict=True))
        for name, array in outputs.items():
            binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        return outputs

    return Runner(sys.modules["onnxruntime"].__version__, run)


def open_openvino(model: Path, threads: int) -> Any:
    core, _ = import_openvino()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bfloat16 where the CPU has it.
    }
    return core.compile_model(model, "CPU", settings)


def load_openvino(model: Path, inputs: Arrays, threads: int) -> Runner:
    compiled = open_openvino(model, threads)
    openvino = sys.modules["openvino"]
    request = compiled.create_infer_request()
    for port in compiled.inputs:
        (name,) = port.names & inputs.keys()
        request.set_tensor(port, openvino.Tensor(inputs[name], shared_memory=True))

    def run() -> Arrays:
        results = request.infer(share_outputs=True)
        return {name: array for port, array in results.items() for name in port.names}

    return Runner(openvino.__version__.partition("-")[0], run)


IMPORTS: dict[str, Callable[[], Any]] = {
    "tenon": import_tenon,
    "onnxruntime": import_onnxruntime,
    "openvino": import_openvino,
}
ENGINES = {"tenon": load_tenon, "onnxruntime": load_onnxruntime, "openvino": load_openvino}
