import pytest

from support.samples import write_samples


@pytest.fixture(scope="module")
def samples(tmp_path_factory, build_dir):
    """A folder with the files that the manual names, and with the build's command."""
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    (folder / "build/bin").symlink_to(build_dir / "bin")
    return folder
