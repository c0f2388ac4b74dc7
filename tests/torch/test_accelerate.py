"""`accelerate` and the `torch.compile` backend, against eager PyTorch.

An export takes a second or two, so the rarer cases are left to `make zoo`.
"""

import copy
import inspect
import os
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tomllib
import torch
from torch import nn
from torch.testing import assert_close

import tenon
from tenon.torch import Boxes, Instances, _engine, accelerate

BACKENDS = ["cpu", "openvino"]


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.eval()

    def forward(self, *args):
        return self.function(*args)


class Neighbours(nn.Module):
    """Gathers and pools over levels of points, as the point-cloud networks do."""

    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 4)

    def forward(self, batch, gain=1.0):
        levels = zip(batch["points"], batch["neighbours"], strict=True)
        pooled = [self.mix(points)[near].amax(1) * gain for points, near in levels]
        return {"levels": pooled, "all": (torch.cat(pooled), pooled[0].shape[0], "done")}


def cloud(*counts):
    return {
        "points": [torch.randn(count, 3) for count in counts],
        "neighbours": [torch.randint(max(count, 1), (count, 5)) for count in counts],
        "labels": [torch.ones(count) for count in range(counts[0] % 4)],
        "meta": {"name": f"scan {counts}", "pose": np.random.default_rng(counts).random(4)},
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_lists_of_changing_tensors_are_exported_twice(backend, sessions):
    model = Neighbours().eval()
    fast = accelerate(model, backend)
    for counts in (40, 9), (33, 9), (71, 20), (6, 0), (1, 1), (0, 0), (500, 500), (40, 9):
        batch = cloud(*counts)
        found, expected = fast(batch, gain=2.0), model(batch, gain=2.0)
        assert found["all"][1:] == (counts[0], "done")
        assert_close([found["levels"], found["all"][0]], [expected["levels"], expected["all"][0]])
    assert [session.backend for session in sessions] == [backend, backend]


class Batch:
    def __init__(self, count, scale=None):
        self.point = [torch.randn(count, 3), torch.empty(0, 3)]
        self.objects = [object() for _ in range(count)]
        self.parent = self
        if scale is not None:
            self.scale = scale


@pytest.mark.zoo
def test_a_batch_object_counts_only_by_what_is_read(sessions):
    model = Function(lambda batch: torch.cat(batch.point) * getattr(batch, "scale", 1))
    fast = accelerate(model)
    for batch, exports in (Batch(4), 1), (Batch(4), 1), (Batch(4, 3), 2), (Batch(4), 2):
        assert_close(fast(batch), model(batch))
        assert len(sessions) == exports


@pytest.mark.zoo
def test_members_that_are_read_all_at_once_all_count():
    fast = accelerate(Function(lambda a, b: sum({**a}.values()) + sum(vars(b).values())))
    x = torch.ones(1)
    assert fast({"x": x}, Namespace(x=x, n=10)).item() == 12
    assert fast({"x": x, "y": 5}, Namespace(x=x, n=20)).item() == 27


def test_a_branch_on_a_size_is_kept(sessions):
    model = Function(lambda x: x * 2 if x.shape[0] > 10 else x - 1)
    fast = accelerate(model)
    for count in 3, 4, 10, 11, 50, 7:
        x = torch.randn(count)
        assert_close(fast(x), model(x))
    assert len(sessions) == 3


@pytest.mark.zoo
def test_an_axis_that_cannot_be_dynamic_leaves_the_others_so(sessions):
    model = Function(lambda x: x / len(x))
    fast = accelerate(model)
    for shape in (2, 5), (3, 6), (3, 7), (3, 8), (2, 5):
        x = torch.randn(shape)
        assert_close(fast(x), model(x))
    assert len(sessions) == 2


@pytest.mark.zoo
def test_a_length_of_one_is_not_taken_for_many(sessions):
    model = Function(lambda x: x.squeeze() + 1)
    fast = accelerate(model, "openvino")
    for count in 3, 4, 1, 5, 6:
        x = torch.randn(count, 2, 1)
        assert_close(fast(x), model(x))
    assert len(sessions) == 3


@pytest.mark.zoo
def test_instances_go_in_and_come_out():
    def keep(given):
        return given[given.scores > 0.5]

    fast = accelerate(Function(keep))
    for scores in [0.9, 0.1, 0.7], [0.1, 0.2, 0.3]:
        given = Instances((4, 5), scores=torch.tensor(scores), boxes=Boxes(torch.rand(3, 4)))
        found = fast(given)
        assert (type(found), type(found.boxes), found.image_size) == (Instances, Boxes, (4, 5))
        assert_close(found.boxes.tensor, keep(given).boxes.tensor)


def test_tensors_are_not_copied_and_writes_reach_the_caller(monkeypatch):
    fast = accelerate(Function(lambda x, y: x + y.relu_()))
    x, y = torch.ones(2), torch.tensor([-1.0, 2.0])
    seen, run = [], tenon.Session.run

    def noted(session, inputs):
        seen[:] = inputs, run(session, inputs)
        return seen[1]

    monkeypatch.setattr(tenon.Session, "run", noted)
    with torch.inference_mode():
        found = fast(x, y)
    assert (found.tolist(), y.tolist()) == ([1, 3], [0, 2])
    for tensor, arrays in zip((x, found), seen, strict=True):
        assert tensor.data_ptr() in [array.ctypes.data for array in arrays.values()]


class Pipeline(nn.Module):
    def __init__(self):
        super().__init__()
        self.cfg, self.offset = {"head": SimpleNamespace(gain=1.0)}, 1.0
        self.body = nn.Sequential(nn.Linear(3, 2), nn.Tanh())

    def forward(self, points):
        return self.body(points) * self.cfg["head"].gain + self.offset

    def predict(self, points):
        self.last = points
        return self(points).argmax(1)


def test_the_stand_in_is_used_as_the_model_is(sessions):
    model, x = Pipeline().eval(), torch.randn(5, 3)
    fast = accelerate(model, threads=1)
    assert isinstance(fast, Pipeline)
    assert fast.cfg is model.cfg
    assert list(fast.state_dict()) == list(model.state_dict())
    assert list(inspect.signature(fast.forward).parameters) == ["points"]
    assert not sessions
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(fast.predict, [x.clone() for _ in range(6)]):
            assert_close(found, Pipeline.forward(model, x).argmax(1))
    assert fast.to("cpu").eval() is fast
    fast.register_forward_hook(lambda module, args, result: result * 2)
    assert_close(fast(x), model(x))
    assert [session.threads for session in sessions] == [1]
    assert type(model) is Pipeline
    assert_close(copy.deepcopy(fast)(x), model(x))
    assert len(sessions) == 2


def test_a_changed_model_is_exported_again(sessions):
    model, x = Pipeline().eval(), torch.randn(5, 3)
    fast = accelerate(model)
    changes = [
        lambda: None,
        lambda: fast.load_state_dict(Pipeline().state_dict()),
        lambda: model.body.load_state_dict(Pipeline().body.state_dict()),
        lambda: setattr(fast, "offset", 5.0),
        lambda: model.body.append(nn.Sigmoid().eval()),
        lambda: model.body[0].register_forward_hook(lambda module, args, result: -result),
        lambda: setattr(fast.cfg["head"], "gain", 3.0),
    ]
    for count, change in enumerate(changes, 1):
        change()
        assert_close(fast(x), model(x))
        assert len(sessions) == count
    with pytest.raises(tenon.Error, match="training mode"):
        fast.train()(x)


class Voxels(Pipeline):
    def forward(self, points):
        return super().forward(torch.from_numpy(np.unique(points.numpy().round(), axis=0)))


def test_submodules_leave_the_rest_to_pytorch(sessions):
    model, x = Voxels().eval(), torch.randn(30, 3)
    fast = accelerate(model, "openvino", submodules=["body"])
    assert type(model.body) is nn.Sequential
    assert_close(fast.to(torch.device("cpu"))(x), model(x))
    fast.load_state_dict(Voxels().state_dict())
    assert_close(fast(x), model(x))
    assert [session.device for session in sessions] == ["cpu", "cpu"]
    with pytest.raises(tenon.Error, match=r"(?i)no_such"):
        fast.to("no_such")
    assert_close(fast.to("auto")(x), model(x), atol=1e-4, rtol=1e-4)
    assert sessions[2].device.startswith("auto")


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        return x + self.calls.add_(1)


def test_what_cannot_work_is_refused():
    model, x = Pipeline().eval(), torch.ones(50, 3)
    with pytest.raises(tenon.Error, match="opnvino"):
        accelerate(model, "opnvino")
    with pytest.raises(tenon.Error, match="no submodule 'bdy'; its children are body"):
        accelerate(model, submodules=["bdy"])
    with pytest.raises(tenon.Error, match="no forward"):
        accelerate(nn.Sequential(nn.ModuleList([model])), submodules=["0"])
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        accelerate(model)(x.T)
    counter = Counter().eval()
    with pytest.raises(tenon.Error, match="changes the model's parameters or buffers"):
        accelerate(counter)(x)
    assert counter.calls.item() == 0
    with pytest.raises(tenon.Error, match="differs from PyTorch: output 'output' is off by"):
        accelerate(Function(lambda x: x + torch.compiler.is_exporting()))(x)


class Recurrent(nn.Module):
    hidden = 0

    def forward(self, x):
        self.hidden = self.hidden + x
        return self.hidden


def test_state_in_an_attribute_is_refused():
    with pytest.raises(tenon.Error, match="another answer when it is called again"):
        accelerate(Recurrent().eval())(torch.ones(2))


def test_a_write_to_inputs_that_overlap_is_refused():
    fast = accelerate(Function(lambda batch: batch.a.add_(1) + batch.b))
    x = torch.zeros(4)
    assert fast(SimpleNamespace(a=x[:2], b=x[2:])).tolist() == [1, 1]
    with pytest.raises(tenon.Error, match="shares memory with another"):
        fast(SimpleNamespace(a=x[:2], b=x[1:3]))
    assert x.tolist() == [1, 1, 0, 0]


def signed(batch):
    return batch["x"] if batch["x"].sum() > 0 else -batch["x"]


@pytest.mark.zoo
def test_a_failure_names_its_line_and_a_rewriter_mends_it():
    fast = accelerate(Function(lambda batch: signed(batch)))
    batch = {"x": -torch.ones(2), "gain": torch.tensor(3.0)}
    with pytest.raises(tenon.Error, match=r"(?s)test_accelerate.py:\d+, in signed.*rewrite"):
        fast(batch)
    declare = tenon.torch.rewrite_function(f"{__name__}.signed", backend="cpu")
    rewriter = declare(lambda batch: batch["x"] * batch["x"].sum().sign() * batch["gain"])
    try:
        assert fast(batch).tolist() == [3, 3]
    finally:
        rewriter.remove()


@pytest.mark.zoo
def test_endless_exports_are_pointed_out(monkeypatch):
    monkeypatch.setattr(_engine, "MOST_VARIANTS", 1)
    fast, x = accelerate(Function(lambda x, n: x * n)), torch.ones(1)
    assert fast(x, 2).item() == 2
    with pytest.warns(RuntimeWarning, match="exported 2 times"):
        assert fast(x, 3).item() == 3


def test_torch_compile_binds_each_models_weights(sessions):
    def network():
        made = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), Pipeline())
        made[1].running_mean.normal_()
        return made.eval()

    for model, batches in (network(), (2, 3, 4, 5, 6)), (network(), (7,)):
        compiled = torch.compile(model, backend="tenon", options={"backend": "openvino"})
        for batch in batches:
            x = torch.randn(batch, 3, 5, 5)
            with torch.no_grad():
                assert_close(compiled(x), model(x))
    assert [(session.backend, len(session.inputs)) for session in sessions] == 4 * [("openvino", 1)]


COMPILE = """
import sys, torch
def broken(x):
    y = x.cos()
    return y * 2 if y.sum() > 0 else y
assert "tenon" not in sys.modules
assert torch.compile(broken, backend="tenon")(torch.zeros(2)).tolist() == [2, 2]
assert "tenon.torch" in sys.modules
"""


def test_torch_compile_finds_the_entry_point(tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["torch_dynamo_backends"]["tenon"]
    installed = tmp_path / "tenon_onnx-0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: tenon-onnx\nVersion: 0\n")
    (installed / "entry_points.txt").write_text(f"[torch_dynamo_backends]\ntenon = {target}\n")
    path = f"{os.environ['PYTHONPATH']}:{tmp_path}"
    subprocess.run(
        [sys.executable, "-c", COMPILE], env=os.environ | {"PYTHONPATH": path}, check=True
    )


@pytest.mark.zoo
@pytest.mark.parametrize("backend", BACKENDS)
def test_trained_resnet18(backend, sessions):
    import timm

    from support.oracle import assert_agree
    from zoo.trained import IMAGENET, cats

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    fast = accelerate(model, backend)
    for shape in (1, 224, 224), (2, 256, 320), (3, 288, 224), (1, 200, 301):
        x = cats(*IMAGENET, *shape)
        with torch.no_grad():
            assert_agree(fast(x).numpy(), model(x).numpy(), 1e-4)
        assert all(281 <= best <= 285 for best in fast(x).argmax(1))  # ImageNet's cats.
    assert len(sessions) == 2
