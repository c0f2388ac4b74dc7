"""The engines that are compared. Each is set up for its lowest latency in float32.

A peer is imported only when it is used, so that the others need not be installed.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Runner:
    """One engine with a model and its inputs. A run may overwrite the last one's outputs."""

    version: str
    run: Callable[[], Arrays]


def load_tenon(model: Path, inputs: Arrays, threads: int) -> Runner:
    import tenon

    session = tenon.Session(model, backend="cpu", threads=threads)
    return Runner(tenon.__version__, lambda: session.run(inputs))


def open_onnxruntime(model: Path, threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_onnxruntime(model: Path, inputs: Arrays, threads: int) -> Runner:
    session = open_onnxruntime(model, threads)
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
    # Bound buffers are read and written in place.
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for name, array in outputs.items():
        binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run() -> Arrays:
        session.run_with_iobinding(binding)
        return outputs

    return Runner(sys.modules["onnxruntime"].__version__, run)


def open_openvino(model: Path, threads: int) -> Any:
    # OpenVINO reports its own import over the network, unless it cannot find this module.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bfloat16 where the CPU has it.
    }
    return openvino.Core().compile_model(model, "CPU", settings)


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


ENGINES = {"tenon": load_tenon, "onnxruntime": load_onnxruntime, "openvino": load_openvino}
