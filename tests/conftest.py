import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from spanmill import Pipeline
from spanmill.cli.main import main
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.workspace import Workspace

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of test names: packed ones hold the time, and parallel workers must collect the same names."""
    return argname if isinstance(val, bytes) else None


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `build-dataset` in this process. Unless `fails` is set, it must succeed."""

    def run(*arguments, fails=False):
        capsys.readouterr()
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert bool(outcome.code) == fails, outcome
        return outcome

    return run


@pytest.fixture(scope="session")
def command():
    """The installed command, for tests that need a process of its own."""
    return str(Path(sys.executable).with_name("build-dataset"))


@pytest.fixture
def workspace(tmp_path):
    """A new workspace under the `clean` recipe, open for writing."""
    with Workspace.create(tmp_path / "workspace", Recipe.preset("clean", sources={})) as opened:
        yield opened


@pytest.fixture
def pipeline(workspace):
    """The Python API over that workspace."""
    return Pipeline(workspace, SILENT)


@pytest.fixture(scope="session")
def lacking():
    """Skips a test that needs something this machine lacks; in CI that is a failure."""

    def stop(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return stop
