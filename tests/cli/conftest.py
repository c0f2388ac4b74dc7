"""Fixtures for the command's tests."""

import pytest

from support.commands import write_inputs


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A folder with an input of every kind. Tests only read it."""
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    return folder
