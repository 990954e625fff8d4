import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import spanmill
from spanmill.cli.console import printable

ROOT = Path(spanmill.__file__).parent
FOLDERS = ("cli", "pipeline", "crawl", "annotate", "agreement", "dataset", "baselines", "demo", "core")
SQL = re.compile(r"\b(?:SELECT|INSERT|UPDATE|DELETE) |\.db\.")
HEAVY = {"numpy", "pandas", "scrapy", "statsmodels", "torch", "jieba", "label_studio_sdk", "matplotlib"}


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_help_and_status_load_no_heavy_library(workspace, arguments):
    script = f"import sys; from spanmill.cli.main import main; code = main({arguments}); print(code, *sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], cwd=workspace.root, capture_output=True, text=True)
    code, *modules = result.stdout.splitlines()[-1].split()
    assert (code, HEAVY & set(modules)) == ("0", set())


def test_a_folder_that_is_no_workspace_gets_one_line_and_stays_empty(cli, tmp_path):
    [line] = cli("status", "-w", tmp_path, fails=True).err.splitlines()
    assert "not a workspace" in line and "build-dataset init" in line
    assert not any(tmp_path.iterdir())


def test_a_damaged_database_gets_one_line(cli, workspace):
    workspace.close()
    (workspace.root / "spanmill.db").write_text("not a database, but long enough to have a header " * 9)
    [line] = cli("status", "-w", workspace.root, fails=True).err.splitlines()
    assert "damaged" in line


def test_init_names_the_recipes_and_never_overwrites_one(cli, tmp_path):
    assert "wikihow" in cli("init", tmp_path, "--recipe", "zhidao", fails=True).err
    cli("init", tmp_path, "--recipe", "WikiHow")
    assert "already a workspace" in cli("init", tmp_path, fails=True).err
    assert cli("status", "-w", tmp_path, "--json").json()["recipe"] == "wikihow"


def test_crawled_text_cannot_drive_the_terminal():
    assert printable("标题\x1b]0;owned\x07\u202e") == r"标题\u001b]0;owned\u0007\u202e"


def test_every_package_and_data_file_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    files = {path for folder in FOLDERS for path in (ROOT / folder).rglob("*.*") if "__pycache__" not in path.parts}
    modules = {path for path in files if path.suffix == ".py"}
    found = {".".join(("spanmill", *path.parent.relative_to(ROOT).parts)) for path in modules}
    assert set(settings["packages"]) == {"spanmill", *found}
    listed = {
        path
        for package, patterns in settings["package-data"].items()
        for pattern in patterns
        for path in ROOT.joinpath(*package.split(".")[1:]).glob(pattern)
    }
    assert files - modules <= listed


def test_commands_hold_no_sql():
    assert [path.name for path in (ROOT / "cli").rglob("*.py") if SQL.search(path.read_text("utf-8"))] == []


def test_no_dependency_may_be_older_than_the_version_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (names for extra, names in project["optional-dependencies"].items() if extra != "dev")
    tested = (ROOT / "constraints.txt").read_text().split()
    lowest = [re.match(r"(.+)>=([^,]+)", line) for names in (project["dependencies"], *extras) for line in names]
    assert [found[0] for found in lowest if f"{found[1].replace('.', '-')}=={found[2]}" not in tested] == []
