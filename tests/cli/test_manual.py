"""The manual's examples run, and its links lead somewhere."""

import re
import shutil

import pytest
from manual import PAGES, blocks, python_examples

NEED_A_SERVER = {"from-a-dump.md"}
"""It runs in tests/annotate/test_tutorial.py."""


@pytest.mark.slow
@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page not in NEED_A_SERVER])
def test_a_pages_python_examples_run(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo[0], tmp_path / "my-dataset")
    monkeypatch.chdir(tmp_path)
    assert len(list(python_examples(page))) == len(blocks(page, "python"))


def anchors(path):
    text = re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", text)}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_to_files_and_headings(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / file if file else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if page != "README.md" and f"/{page}" not in readme] == []
