"""These tests import PyTorch, so they run in its environment, and only when the folder is named."""

import pytest
import torch

from tenon.torch import _engine, _rewriters, _variant


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item):
    if not item.get_closest_marker("zoo"):
        item.add_marker(pytest.mark.full)


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    """Each test has the same random numbers, and only the rewriters that it declares."""
    torch.manual_seed(0)
    monkeypatch.setattr(_rewriters, "_registered", [])


@pytest.fixture(params=["dynamo", "torchscript"])
def exporter(request):
    return request.param


@pytest.fixture
def sessions(monkeypatch):
    """The session of each export so far."""
    made = []

    class Noted(_variant.Variant):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(self.session)

    monkeypatch.setattr(_engine, "Variant", Noted)
    return made
