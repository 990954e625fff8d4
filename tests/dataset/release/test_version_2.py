"""Mending a published dataset."""

import csv
import json
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from made_up_text import configure, example, hanzi, release, released, take

from spanmill.core.errors import SpanmillError
from spanmill.core.records import Span
from spanmill.core.store.items import add_label
from spanmill.dataset.release.card import add_scores

ALL_IN_TRAIN = {"valid": 0, "test": 0}
CONTEXT = "Figs and plums are on the stall. Figs are dear."


def squad(numbers, wrong=()):
    def paragraph(number):
        context = hanzi(number)
        answers = [{"text": context[at : at + 4], "answer_start": at + (number in wrong)} for at in (0, 10)]
        question = {"id": f"q{number}", "question": hanzi(-number, 10), "answers": answers, "level": number}
        return {"context": context, "context_id": f"c{number}", "qas": [question]}

    return {"data": [{"title": "Fruit", "paragraphs": list(map(paragraph, numbers))}]}


def test_version_2_keeps_splits_ids_layout_and_fields_and_its_errata_give_each_reason(cli, tmp_path):
    old, workspace = tmp_path / "v1", tmp_path / "workspace"
    old.mkdir()
    (old / "fruit-train.json").write_text(json.dumps(squad(range(20, 8, -1))))
    (old / "fruit-dev.json").write_text(json.dumps(squad([3, 1, 2], wrong=[2])))
    edits = f"ID;Reason;Spans;Question;Drop\nq1;One was wrong;{hanzi(1)[:4]} | {hanzi(1)[20:24]};;\n"
    edits += "q9;=Typo;;好吗？;\nq10;Spam;;;yes\n"
    (tmp_path / "edits.csv").write_text(edits, "utf-16")
    cli("init", workspace)
    cli("import", "-w", workspace, old)
    assert cli("correct", "-w", workspace, tmp_path / "edits.csv", "--json").json()["applied"] == 3
    assert "original/fruit-dev.json" in cli("release", "-w", workspace, "2", "--dry-run").out
    assert not (workspace / "releases").exists()
    manifest = cli("release", "-w", workspace, "2", "--json").json()
    assert {split: counts["examples"] for split, counts in manifest["splits"].items()} == {"train": 11, "valid": 3}
    assert manifest["corrections"] == {"offsets": 1, "question": 1, "removed": 1, "spans": 1}
    new, wanted = workspace / "releases/2", squad([3, 1, 2])
    wanted["data"][0]["paragraphs"][1]["qas"][0]["answers"][1] = {"text": hanzi(1)[20:24], "answer_start": 20}
    wanted["data"][0]["paragraphs"][1]["qas"][0]["origin"] = "reviewer"
    assert json.loads((new / "original/fruit-dev.json").read_bytes())["data"] == wanted["data"]
    cli("verify", new)
    cli("diff", old, new, "--errata", tmp_path / "errata.csv")
    rows = list(csv.DictReader((tmp_path / "errata.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["split"], row["change"]) for row in rows] == [
        ("q9", "train", "question"),
        ("q1", "valid", "spans"),
        *[("q2", "valid", "offsets")] * 2,
        ("q10", "train", "removed"),
    ]
    assert [rows[place]["reason"] for place in (0, 1, 4)] == ["'=Typo", "One was wrong", "Spam"]
    assert (rows[2]["old"][:3], rows[2]["new"][:3]) == ("1-5", "0-4")
    one_file = cli("diff", old / "fruit-dev.json", new, "--json").json()
    assert (one_file["unchanged"], one_file["added"]) == (1, [])


def test_no_part_of_a_detail_is_published_as_a_reason_an_old_span_or_an_alternative(cli, tmp_path):
    old, workspace = tmp_path / "train.json", tmp_path / "workspace"
    spans = [[{"text": "to li.wei", "start": 0}], ["li.wei"]]
    record = {"id": "li.wei@example.org", "question": "How?", "context": "Write to li.wei@example.org", "spans": spans}
    old.write_text(json.dumps([record | {"views": 13800138000, "year": 2020}]))
    cli("init", workspace)
    cli("import", "-w", workspace, old)
    cli("release", "-w", workspace, "2")
    cli("verify", new := workspace / "releases/2")
    difference = cli("diff", old, new, "--errata", tmp_path / "errata.csv", "--json").json()
    assert (difference["added"], difference["removed"]) == ([], [])
    assert '0-9 ""to ******""' in (tmp_path / "errata.csv").read_text("utf-8-sig")
    for path in (tmp_path / "errata.csv", new / "corrections.jsonl", new / "train.json"):
        assert b"li.wei" not in path.read_bytes()


@pytest.fixture
def leaky(workspace):
    """Published splits in which e0 leaks into test, and e1 is repeated."""
    take(workspace, [example(n, split="train" if n < 16 else "test") for n in range(20)])
    take(
        workspace,
        [example("leak", question=example(0).question, split="test"), replace(example(1, split="train"), id="x")],
    )
    return workspace


def test_a_publishers_leaks_stay_and_are_told_until_they_are_mended(leaky, pipeline):
    take(leaky, [example("new", question=example(0).question), example("m", origin="model", split="test")])
    kept = pipeline.release("1")
    assert kept.sizes == {"train": 17, "test": 5} and [row["id"] for row in kept.manifest["withheld"]] == ["enew"]
    assert kept.manifest["published"]["faults"] == [
        {"id": "eleak", "split": "test", "fault": "question"},
        {"id": "x", "split": "train", "fault": "repeat"},
    ]
    assert "leak or repeat, in 2 examples" in kept.warnings[0]
    assert "with their leaks" in (kept.folder / "README.md").read_text("utf-8")
    assert kept.verify().ok and "leak or repeat in 2 examples" in kept.verify().warnings[0]
    mended = pipeline.release("2", mend_splits=True)
    assert released(leaky, "1").keys() - released(leaky, "2").keys() == {"e0", "x"}
    assert mended.manifest["published"]["faults"] == [] and mended.verify().ok


def test_a_repeat_counts_against_the_later_example_whichever_has_the_surer_label(workspace, pipeline):
    copies = {"a": ("test", "reviewer"), "b": ("train", "dataset"), "c": ("train", "reviewer")}
    take(workspace, [replace(example(1, split=split, origin=by), id=id) for id, (split, by) in copies.items()])
    made = pipeline.release("1")
    assert [row["id"] for row in made.manifest["published"]["faults"] if row["fault"] == "repeat"] == ["a", "c"]
    assert "in 2 examples" in made.warnings[0] and "in 2 examples" in made.verify().warnings[0] and made.verify().ok


def test_dealing_afresh_is_asked_for_lists_each_move_and_then_holds(leaky, pipeline):
    release(leaky, "1")
    dealt = pipeline.release("2", redeal=True, valid=5, test=5)
    before, after = released(leaky, "1"), released(leaky, "2")
    moved = {id for id in after if after[id]["split"] != before[id]["split"]}
    assert dealt.sizes == {"train": 11, "valid": 5, "test": 5} and dealt.verify().faults == []
    assert {row["id"] for row in dealt.manifest["published"]["moved"]} == moved and "another split" in dealt.warnings[0]
    assert release(leaky, "3")["published"] is None and released(leaky, "3") == after


def test_a_dry_run_gives_the_real_manifest_and_fixes_no_split(workspace, pipeline):
    take(workspace, map(example, range(20)))
    assert pipeline.release("1", test=10, dry_run=True).sizes["test"] == 10
    dry, real = pipeline.release("1", dry_run=True), pipeline.release("1")
    assert real.sizes["test"] == 2 and dry.manifest | {"created": ""} == real.manifest | {"created": ""}
    with pytest.raises(SpanmillError, match="dry run"):
        dry.verify()


@pytest.fixture
def stall(workspace):
    configure(workspace, release=ALL_IN_TRAIN)
    take(workspace, [replace(example(1), context=CONTEXT, spans=(Span.cut(CONTEXT, 9, 14), Span.cut(CONTEXT, 33, 37)))])
    release(workspace, "1")
    return workspace


def texts(workspace, version):
    release(workspace, version)
    return [(span["start"], span["text"]) for span in released(workspace, version)["e1"]["spans"]]


def test_corrections_add_up_keep_the_original_and_can_be_undone(stall, pipeline):
    assert pipeline.correct("e1", reason="A word was missing", context="Ripe f" + CONTEXT[1:])
    assert texts(stall, "2") == [(14, "plums"), (38, "Figs")] and released(stall, "2")["e1"]["origin"] == "dataset"
    assert pipeline.releases()["2"].manifest["changes"]["text_corrected"] == [{"id": "e1", "split": "train"}]
    assert pipeline.correct("e1", reason="Ask li@example.org", spans=["figs", (14, 19)])
    assert not pipeline.correct("e1", reason="Again", spans=["figs", "plums"])
    assert texts(stall, "3") == [(5, "figs"), (14, "plums")] and released(stall, "3")["e1"]["origin"] == "reviewer"
    third = pipeline.releases()["3"]
    assert third.verify().faults == [] and "li@" not in (third.folder / "corrections.jsonl").read_text("utf-8")
    assert [row.reason for row in third.diff("1").errata() if row.change == "context"] == ["A word was missing"]
    assert pipeline.corrections().original[0]["context"] == CONTEXT
    assert [pipeline.undo_correction("e1") for _ in range(2)] == ["Ask li@example.org", "A word was missing"]
    assert texts(stall, "4") == [(9, "plums"), (33, "Figs")]


def test_a_later_adjudication_overrules_a_correction_and_a_models_correction_says_so(stall, pipeline):
    pipeline.correct("e1", reason="A model's choice", spans=["plums"], by_model=True)
    assert release(stall, "2")["origins"] == {"model": 1}
    add_label(
        stall, replace(example(1, origin="adjudicator"), context=CONTEXT, spans=(Span(0, 4, "Figs"),)), "adjudicated"
    )
    assert texts(stall, "3") == [(0, "Figs")]


def test_a_bad_edit_is_set_aside_with_its_remedy_and_the_others_are_applied(stall, pipeline):
    bad = {
        "give its place: [15, 18] or [38, 41]": {"spans": ["are"]},
        "nowhere in the context": {"spans": ["pears"]},
        "overlap": {"spans": [[0, 8], [4, 14]]},
        "give spans too": {"context": "Pears."},
        "changes nothing": {},
        "not part of a correction": {"answer": "plums"},
        "true or false": {"drop": "perhaps"},
        "no example has the id": {"id": "e2", "drop": True},
        "reason": {"reason": " ", "drop": True},
    }
    done = pipeline.correct_from(
        {"id": "e1", "reason": "r"} | edit for edit in [*bad.values(), {"spans": "Figs | [15, 18]"}]
    )
    assert done.applied == 1 and all(words in one.message for words, one in zip(bad, done.set_aside, strict=True))


def test_the_command_corrects_one_example_lists_it_and_takes_it_back(cli, stall):
    stall.close()
    correct = partial(cli, "correct", "-w", stall.root)
    assert "Give one of these" in correct("--id", "e1", "--list", fails=True).err
    assert "Nothing has been corrected" in correct("--list").err
    assert "nowhere in the context" in correct("--id", "e1", "--reason", "r", "--span", "pears", fails=True).err
    edit = "--id", "e1", "--reason", "Only one", "--span", "plums", "--json"
    assert [correct(*edit).json()["applied"] for _ in range(2)] == [1, 0]
    assert correct("--undo", "e1", "--json").json() == {"undone": "Only one"}
    assert "spans (undone)" in correct("--list").out
    assert [span["text"] for span in correct("--list", "--json").json()[0]["original"]["spans"]] == ["plums", "Figs"]
    assert "no correction to undo" in correct("--undo", "e1", fails=True).err


def test_edits_come_as_a_data_frame_or_json_lines_and_any_other_file_is_refused(stall, pipeline, tmp_path):
    frame = pd.DataFrame([{"id": "e1", "reason": "r", "question": "Which?"}, {"id": "e1", "reason": "r", "spans": "["}])
    done = pipeline.correct_from(frame)
    assert done.applied == 1 and "no JSON list" in done.set_aside[0].message
    edit = {"id": "e1", "reason": "r", "spans": [{"text": "Figs", "answer_start": 33}]}
    (tmp_path / "edits.jsonl").write_text(json.dumps(edit) + "\n{broken\n")
    done = pipeline.correct_from(tmp_path / "edits.jsonl")
    assert (done.applied, len(done.set_aside), texts(stall, "2")) == (1, 1, [(33, "Figs")])
    (tmp_path / "other.csv").write_text("name,size\nfig,3\n")
    with pytest.raises(SpanmillError, match="found no corrections"):
        pipeline.correct_from(tmp_path / "other.csv")


def test_a_takedown_keeps_out_an_example_whose_context_was_rewritten(stall, pipeline):
    take(stall, [example(2)])
    pipeline.correct("e1", reason="r", context="Buy ripe pears today, or else buy nothing.", spans=["pears"])
    configure(stall, release=ALL_IN_TRAIN | {"takedown": ["e1"]})
    release(stall, "2")
    assert list(released(stall, "2")) == ["e2"]


def test_a_papers_tables_hold_the_files_figures_and_keep_text_as_text(workspace, pipeline, tmp_path):
    take(workspace, [example(n, spans=1 + n % 2) for n in range(20)])
    made = pipeline.release("1")
    add_scores(
        made.folder, {"metrics": {"f1": "F1"}, "rows": [{"name": "a_b\\input{x}", "scores": {"f1": {"mean": 3.14}}}]}
    )
    tables = made.paper_tables(tmp_path / "tables")
    assert list(tables) == ["sizes", "span_counts", "lengths", "answer_types", "baselines"]
    assert tables["sizes"].frame().set_index("").loc["Multi-span examples"].tolist() == [8, 1, 1, 10]
    assert "Entity,100.0,100.0,100.0,100.0" in (tmp_path / "tables/answer_types.csv").read_text("utf-8")
    assert r"a\_b\textbackslash{}input\{x\} & 3.1 \\" in (tmp_path / "tables/baselines.tex").read_text("utf-8")
