"""Released labels stay, and every change is told."""

import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from made_up_crowd import CAREFUL, SLOPPY, Habit, marked, simulate
from made_up_text import configure, example, hanzi, release, released, take, thread

from spanmill import Pipeline
from spanmill.core.errors import SpanmillError
from spanmill.core.progress import SILENT, ProgressBars
from spanmill.core.records import Answer, Span
from spanmill.core.store.items import add_label
from spanmill.dataset.release.card import add_scores
from spanmill.dataset.release.notes import release_story


def crowd(team, count, name):
    items, _ = simulate(team, count, seed=name)
    return [
        replace(one, item=replace(one.item, id=name + one.item.id, question=hanzi(name + one.item.id, 10)))
        for one in items
    ]


def first_batch():
    return crowd([CAREFUL, SLOPPY, Habit(sloppiness=0.5)], 40, "a")


def second_batch():
    """The first two change places, so the merge learns to trust the other one."""
    return crowd([SLOPPY, CAREFUL, Habit(sloppiness=0.5)], 200, "b")


def spans(workspace, version):
    return {id: [[s["start"], s["end"]] for s in row["spans"]] for id, row in released(workspace, version).items()}


def changed(workspace, old, new):
    before, after = spans(workspace, old), spans(workspace, new)
    return {id: (before[id], after[id]) for id in before.keys() & after.keys() if before[id] != after[id]}


def listed(manifest, cause):
    relabelled = manifest["changes"]["relabelled"]
    assert {change["cause"] for change in relabelled} == {cause}
    return {change["id"]: (change["old"], change["new"]) for change in relabelled}


def marked_again(row, *pairs):
    return marked(row["context"], *[pairs] * 3, id=row["id"], question=row["question"])


@pytest.fixture
def grown(workspace):
    take(workspace, first_batch())
    assert release(workspace, "1")["changes"] is None
    take(workspace, second_batch())
    return workspace


def test_other_items_annotations_change_no_label_until_relabelling_is_asked_for(grown, pipeline):
    changes = release(grown, "2")["changes"]
    assert not changed(grown, "1", "2") and changes["kept_spans"] > 0
    assert changes["relabelled"] == changes["removed"] == []
    assert changes["added"] == len(spans(grown, "2")) - len(spans(grown, "1"))
    kept = [id for id in spans(grown, "1") if "keeps its released spans" in release_story(grown, id)[-1]]
    third = pipeline.release("3", relabel=True)
    assert listed(third.manifest, "relabel") == changed(grown, "2", "3")
    assert sorted(changed(grown, "2", "3")) == sorted(kept) and len(kept) == changes["kept_spans"]
    assert f"Relabelled {min(kept)} (" in " ".join(third.notes)
    assert f"| Relabelled, as relabelling was asked for | {len(kept)} |" in (third.folder / "README.md").read_text(
        "utf-8"
    )
    assert third.verify().ok


def test_an_examples_own_annotations_and_its_adjudication_do_change_it(grown):
    annotated, adjudicated = list(released(grown, "1").values())[:2]
    take(grown, [marked_again(annotated, (1, 2))])
    assert listed(release(grown, "2"), "annotations") == changed(grown, "1", "2")
    assert list(changed(grown, "1", "2")) == [annotated["id"]]
    ruling = replace(example(0, context=adjudicated["context"], origin="adjudicator"), id=adjudicated["id"])
    add_label(grown, ruling, "adjudicated")
    assert list(listed(release(grown, "3"), "adjudication")) == [adjudicated["id"]]


def test_another_merge_setting_relabels_and_a_higher_threshold_removes(workspace, caplog):
    take(workspace, first_batch())
    release(workspace, "1")
    configure(workspace, agreement={"merge": "union", "threshold": 0.6})
    manifest = Pipeline(workspace, ProgressBars()).release("2").manifest
    assert "Valid and test have changed since 1:" in caplog.text
    assert listed(manifest, "merge_setting") == changed(workspace, "1", "2")
    first, second = released(workspace, "1"), released(workspace, "2")
    gone = [
        {"id": id, "split": first[id]["split"], "reason": "low_kappa"} for id in sorted(first.keys() - second.keys())
    ]
    assert gone and manifest["changes"]["removed"] == gone and manifest["changes"]["added"] == 0


def test_an_example_that_returns_has_the_label_that_it_left_with(grown):
    configure(grown, agreement={"threshold": 0.8})
    release(grown, "2")
    configure(grown)
    release(grown, "3")
    assert spans(grown, "1").keys() - spans(grown, "2").keys() and not changed(grown, "1", "3")


def test_spans_from_structure_stay_when_a_page_is_read_otherwise(workspace):
    def page(last):
        return thread("a", Answer(hanzi(1), spans=(Span.cut(hanzi(1), 0, 3), Span.cut(hanzi(1), 9, last))))

    configure(workspace, "wikihow", release={"valid": 0, "test": 0})
    take(workspace, [page(12)])
    release(workspace, "1")
    take(workspace, [page(15)])
    assert release(workspace, "2")["changes"]["kept_spans"] == 1 and not changed(workspace, "1", "2")
    assert [new for _, new in listed(release(workspace, "3", relabel=True), "relabel").values()] == [[[0, 3], [9, 15]]]


@pytest.fixture
def old(tmp_path):
    """A workspace and its release 1.0, in every format, as spanmill 0.1.0 wrote them from a simulated crowd."""
    with tarfile.open(Path(__file__).with_name("first_format.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with Pipeline.open(tmp_path / "workspace", progress=SILENT) as opened:
        yield opened


def test_a_release_of_the_first_format_verifies_and_can_take_scores(old):
    first = old.releases()["1.0"]
    assert first.manifest["format"] == 1 and first.verify().faults == []
    add_scores(first.folder, {"metrics": {"f1": "F1"}, "rows": [{"name": "A", "scores": {"f1": {"mean": 3}}}]})
    assert first.verify().faults == []


def test_a_first_format_release_below_its_cards_threshold_is_caught(old):
    path = old.releases()["1.0"].folder / "manifest.json"
    path.write_text(path.read_text("utf-8").replace('"threshold": 0.5', '"threshold": 0.9'), "utf-8")
    assert "below_threshold" in {fault.kind for fault in old.releases()["1.0"].verify().faults}


def test_an_older_workspace_takes_its_labels_from_its_release(old):
    workspace = old.workspace
    annotated = next(iter(released(workspace, "1.0").values()))
    with workspace.writing():
        take(workspace, [*second_batch(), marked_again(annotated, (1, 2))])
    manifest = old.release("1.1").manifest
    assert listed(manifest, "annotations") == changed(workspace, "1.0", "1.1")
    assert list(changed(workspace, "1.0", "1.1")) == [annotated["id"]]
    assert manifest["changes"]["kept_spans"] > 0 and manifest["changes"]["removed"] == []
    assert old.releases()["1.1"].diff("1.0").settings.keys() == {"release.formats"}


def test_an_older_workspace_whose_release_is_gone_stops_until_it_may_relabel(old):
    shutil.rmtree(old.workspace.releases / "1.0")
    with pytest.raises(SpanmillError, match="--relabel"):
        old.release("1.1")
    assert old.release("1.1", relabel=True).verify().ok
