"""The ONNX targets share their seeds."""

from .onnx_models import MAX_BYTES, seeds

__all__ = ["MAX_BYTES", "RUNS", "seeds"]

RUNS = 4000
