import subprocess

import pytest


@pytest.fixture(scope="session")
def demo(command, tmp_path_factory):
    """The demo where no encoder is to be had: its folder, and what it printed."""
    folder, no_encoder = tmp_path_factory.mktemp("demo"), tmp_path_factory.mktemp("no-encoder")
    result = subprocess.run([command, "demo", folder, "--encoder", no_encoder], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder, result.stdout + result.stderr
