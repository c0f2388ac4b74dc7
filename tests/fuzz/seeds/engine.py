"""The headers of engine files."""

import json
import struct

WORDS = ["null", "true", "\\u0000", "\\ud83d", "\\udc36", "[[[[[[[[", str(2**63), '"float16"']
MAX_BYTES = 1024

OWN = {"format": 1, "tensorrt": "10.1.0", "gpu": "made up", "bytes": 4, "softmax": True}
OWN["inputs"] = [{"name": "x", "type": "float32", "shape": ["n", 3, None]}]
OWN["outputs"] = [{"name": "y", "type": "int64", "shape": []}]
METADATA = {"task": "classify", "names": {"0": "caf\u00e9\n\U0001f436"}, "imgsz": [64, 32]}


def seeds():
    for header in {"tenon.engine": OWN}, {"tenon.engine": OWN, **METADATA}, METADATA:
        text = json.dumps(header).encode()
        yield text
        yield struct.pack("<I", len(text)) + text + b"ftrt"
    yield b"vtrt" + bytes(range(32))
