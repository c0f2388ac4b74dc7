import http.server
import json
import os
import re
import struct
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest

from support.manual import README, command_lines
from support.oracle import assert_agree, run_onnxruntime

TORCHVISION = """
import json, struct, sys, numpy, torch, torchvision
data = open(sys.argv[1], "rb").read()
start = 8 + struct.unpack("<Q", data[:8])[0]
index, network = json.loads(data[8:start]), torchvision.models.resnet18().eval()
for name, tensor in network.state_dict().items():
    if tensor.is_floating_point():
        offset = start + index[name]["data_offsets"][0]
        values = numpy.frombuffer(data, "<f4", tensor.numel(), offset)
        tensor.copy_(torch.tensor(values).view_as(tensor))
numpy.save("y.npy", network(torch.tensor(numpy.load("x.npy"))).detach().numpy())
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def demo_output(pytestconfig):
    result = run("bash", "-c", command_lines(README)[0], cwd=pytestconfig.rootpath)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


@pytest.mark.full
def test_the_demo_calls_a_cat_a_cat(demo_output):
    answer = demo_output.partition("labels.txt\nbuild/demo/cat.png")[2]
    assert re.search("tabby|tiger cat|Egyptian cat", answer.splitlines()[1]), demo_output
    assert re.search(r"\d ms", answer)


@pytest.mark.full
def test_the_demo_cuts_after_layer1_and_draws_it(demo_output, pytestconfig):
    demo = pytestconfig.rootpath / "build/demo"
    stem = onnx.load(demo / "stem.onnx").graph
    assert [node.op_type for node in stem.node].count("Conv") == 5
    assert stem.node[-1].op_type == "Relu"
    assert re.search(r"\nConv +20 +5\n", demo_output)
    assert '"pass":"cut"' in (demo / "cut.html").read_text()
    assert (demo / "cut.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.full
@pytest.mark.usefixtures("demo_output")
def test_the_assembled_model_is_torchvisions(pytestconfig, tmp_path):
    build = pytestconfig.rootpath / "build"
    model, weights = build / "demo/resnet18.onnx", build / "demo/resnet18.safetensors"
    onnx.checker.check_model(model, full_check=True)
    x = np.random.default_rng(0).standard_normal((2, 3, 224, 224), np.float32)
    np.save(tmp_path / "x.npy", x)
    result = run(build / "env/torch/bin/python", "-c", TORCHVISION, weights, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert_agree(run_onnxruntime(model, {"image": x})["logits"], np.load(tmp_path / "y.npy"), 1e-4)


def test_the_demo_takes_the_photo_that_the_readme_gives_it(pytestconfig):
    (command,) = re.findall(r"`(make demo [^`]+)`", README.read_text())
    planned = run(*command.split(), "--dry-run", cwd=pytestconfig.rootpath).stdout
    assert re.search(r'tenon run \S+ "photo.jpg" --preset imagenet', planned)


def safetensors(data=bytes(8), name="conv1.weight", **changes):
    entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | changes
    index = json.dumps({name: entry}).encode()
    return struct.pack("<Q", len(index)) + index + data


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "not a safetensors file"),
        (b"<html>Not found</html>", "not a safetensors file"),
        (safetensors(name="other"), "'conv1.weight' is not in the file"),
        (safetensors(dtype="F16"), "not float32"),
        (safetensors(bytes(7)), "cut short"),
        (safetensors(shape=[3]), "as many elements"),
        (safetensors(shape=[1] * 13), "too many axes"),
    ],
)
def test_bad_weights_are_explained(contents, words, build_dir, tmp_path):
    (tmp_path / "weights").write_bytes(contents)
    result = run(build_dir / "examples" / "resnet18", "weights", "out.onnx", cwd=tmp_path)
    assert result.returncode == 1
    assert words in result.stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(("status", "words"), [(404, "404"), (200, "IncompleteRead")])
def test_a_failed_download_is_explained_and_leaves_nothing(status, words, pytestconfig, tmp_path):
    class BrokenHub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"too short")

    with http.server.HTTPServer(("127.0.0.1", 0), BrokenHub) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "*",
        }
        script = pytestconfig.rootpath / "examples" / "fetch_demo.py"
        result = run(sys.executable, script, tmp_path, env=env)
    assert result.returncode == 1
    assert result.stderr.startswith("Could not download")
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == []
