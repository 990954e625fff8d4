"""`demo`, and `run`, `status` and `explain` on the workspace that it makes."""

import json
import shutil
from itertools import pairwise

import pytest

from spanmill.core.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("demo")]


@pytest.fixture
def root(demo, tmp_path):
    return shutil.copytree(demo[0], tmp_path / "copy")


def first_example(root):
    return json.loads((root / "releases/1.0/test.json").read_text("utf-8"))["data"][0]


def test_without_an_encoder_the_demo_releases_and_says_what_it_left_out(cli, demo):
    folder, printed = demo
    assert "Left out: training TOAST" in printed and "model-labelled" in printed
    assert "model-labelled" in (folder / "releases/1.0/README.md").read_text("utf-8")
    audit = json.loads((folder / "releases/1.0/manifest.json").read_text("utf-8"))["audit"]
    assert (audit["state"], audit["sample"], audit["scripted"]) == ("current", 30, True) and "scripted" in printed
    cli("verify", folder / "releases/1.0")


def test_the_funnel_adds_up_and_every_stage_has_work(cli, root):
    funnel = cli("status", "-w", root, "--json").json()["funnel"]
    for step in funnel:
        assert step["in"] == step["kept"] + sum(step["dropped"].values()) + sum(step["waiting"].values()), step
    from_answers = [step for step in funnel if step["unit"] in ("answers", "items")]
    assert all(earlier["kept"] == later["in"] for earlier, later in pairwise(from_answers))
    reasons = {reason for step in funnel for reason in step["dropped"]}
    assert reasons >= {"robots_txt", "few_likes", "unknown_likes", "no_keyword", "exact_copy", "near_copy", "low_kappa"}


def test_an_example_traces_back_to_its_page_and_its_votes(cli, root):
    example = first_example(root)
    for key in (example["id"], example["url"], example["question"]):
        story = cli("explain", "-w", root, key).out
        for told in (".warc.gz", "Selection: kept", "A01-", "A03-", "Gate: pass", "its split is test"):
            assert told in story, (key, story)


def test_explain_gives_the_reason_for_a_drop_and_names_what_it_does_not_know(cli, root):
    with Workspace(root) as workspace:
        [(answer,)] = workspace.db.execute("SELECT id FROM answers WHERE likes = 3 LIMIT 1")
    assert "few_likes" in cli("explain", "-w", root, answer).out
    assert "Nothing in this workspace" in cli("explain", "-w", root, "nowhere", fails=True).err


def test_run_follows_a_changed_threshold_without_fetching(cli, root):
    recipe = root / "spanmill.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("\nthreshold = 0.5", "\nthreshold = 0.8"), "utf-8")
    before = cli("status", "-w", root, "--json").json()
    assert any("build-dataset run" in line for line in before["next"])
    cli("run", "-w", root, "--release", "2.0")
    after = cli("status", "-w", root, "--json").json()
    assert (after["pages"], after["releases"]) == (before["pages"], ["1.0", "2.0"])
    assert 0 < after["funnel"][-1]["kept"] < before["funnel"][-1]["kept"]


def test_run_crawls_the_urls_it_is_given_and_then_waits_for_annotators(cli, workspace):
    from spanmill.demo.site import serving

    workspace.close()
    assert "Waiting for input" in cli("run", "-w", workspace.root).err
    recipe = workspace.root / "spanmill.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("\ndelay = 1.0", "\ndelay = 0"), "utf-8")
    with serving() as start:
        assert "annotate push" in cli("run", "-w", workspace.root, start).err


def test_the_demo_resumes_and_refuses_a_folder_of_other_things(cli, root, tmp_path):
    released = (root / "releases/1.0/train.json").read_bytes()
    cli("demo", root, "--no-train")
    assert (root / "releases/1.0/train.json").read_bytes() == released
    assert "something other than the demo" in cli("demo", tmp_path, fails=True).err
