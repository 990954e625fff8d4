"""The job from Python, and the one state that every step reads."""

import json
import re
import sys
from itertools import pairwise

import pytest
from campaign_items import ANSWERS, add_fruit_items, annotate, spans_of
from hypothesis import given, settings
from hypothesis import strategies as st

from spanmill import Annotation, Example, Pipeline, SpanmillError
from spanmill.core.progress import SILENT, ProgressBars
from spanmill.core.recipe import Recipe
from spanmill.core.recipe.toml import save_setting
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.item_state import READY, unfinished
from spanmill.core.store.items import add_label, add_review
from spanmill.core.workspace import Workspace

ALL_IN_TRAIN = {"valid": 0, "test": 0}
TEAS = [("绿茶", "等水凉到八十度再放茶叶", 9), ("普洱", "洗一遍以后焖上半分钟就出汤", 90)]


def agree(workspace, item):
    for name in "abc":
        annotate(workspace, item, name, *ANSWERS)


def half_agree(workspace, item):
    for name, texts in zip("abc", (ANSWERS, ANSWERS, ANSWERS[:2]), strict=True):
        annotate(workspace, item, name, *texts)


def disagree(workspace, item):
    for name, text in zip("abc", ANSWERS, strict=True):
        annotate(workspace, item, name, text)


def label(kind, origin="dataset"):
    return lambda workspace, item: add_label(
        workspace, Example(item.id, item.question, item.context, spans_of(item.context, "苹果"), origin), kind
    )


def refuse(step):
    return lambda workspace, item: add_review(workspace, item.id, step, False, "reviewer")


def by_models(workspace, item):
    for name in ("m1", "m2", "m3"):
        annotate(workspace, item, name, *ANSWERS, kind="model")


def flag(workspace, item):
    for name in "abc":
        add_annotation(workspace, item, Annotation(name, flag="bad_context"), "test")


EVENTS = {
    "agree": agree,
    "disagree": disagree,
    "flag": flag,
    "one": lambda workspace, item: annotate(workspace, item, "a", "苹果"),
    "models": by_models,
    "import": label("imported"),
    "adjudicate": label("adjudicated", "adjudicator"),
    "reject": refuse("adjudication"),
    "pass over": refuse("context"),
    "reject page": refuse("page"),
}


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ((), "awaits_annotators"),
        (("one", "models"), "awaits_annotators"),
        (("agree",), "passed"),
        (("disagree",), "low_kappa"),
        (("flag",), "bad_context"),
        (("disagree", "import"), "labelled"),
        (("import", "reject page"), "page_rejected"),
        (("disagree", "import", "adjudicate"), "adjudicated"),
        (("agree", "reject"), "rejected_by_adjudicator"),
        (("agree", "pass over"), "context_not_chosen"),
    ],
)
def test_an_items_state(pipeline, workspace, events, state):
    [item] = add_fruit_items(workspace, 1)
    for event in events:
        EVENTS[event](workspace, item)
    pipeline.run()
    assert pipeline.items().state[item.id] == state and f"State: {state}." in pipeline.explain(item.id)


@settings(max_examples=15)
@given(
    histories=st.lists(st.lists(st.sampled_from(list(EVENTS)), max_size=3), min_size=1, max_size=6),
    annotate=st.fixed_dictionaries({"review_imported": st.booleans(), "choose_contexts": st.booleans()}),
)
def test_the_funnel_joins_up_and_agrees_with_the_states_and_the_queue(tmp_path_factory, histories, annotate):
    with Workspace.create(tmp_path_factory.mktemp("w"), Recipe.preset(sources={}, annotate=annotate)) as workspace:
        for item, events in zip(add_fruit_items(workspace, len(histories)), histories, strict=True):
            for event in events:
                EVENTS[event](workspace, item)
        pipeline = Pipeline(workspace, SILENT)
        funnel, states = pipeline.run().status.funnel, pipeline.items().state
        assert funnel[0].entered == len(histories) and not any(step.unaccounted for step in funnel)
        assert all(earlier.kept == later.entered for earlier, later in pairwise(funnel))
        ready = states.isin(READY).sum()
        assert (funnel[-1].entered if funnel[-1].name == "release" else funnel[-1].kept) == ready
        assert {item.id for item in unfinished(workspace)} == set(states[states.str.startswith("awaits")].index)


def test_a_release_obeys_a_threshold_that_was_edited_while_the_pipeline_was_open(tmp_path):
    with Pipeline.create(tmp_path) as pipeline:
        first, second = add_fruit_items(pipeline.workspace, 2)
        agree(pipeline.workspace, first)
        half_agree(pipeline.workspace, second)
        assert len(pipeline.release("1", **ALL_IN_TRAIN)) == 2
        recipe = tmp_path / "spanmill.toml"
        recipe.write_text(re.sub(r"(?m)^threshold = 0\.5", "threshold = 0.9", recipe.read_text("utf-8")), "utf-8")
        assert [example.id for example in pipeline.release("2", **ALL_IN_TRAIN).examples("train")] == [first.id]
        assert pipeline.workspace.recipe.release.valid == 0.1


def test_an_open_pipeline_leaves_the_workspace_free_for_commands(cli, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"question": "如何泡茶？", "answer": "先烧水，再放茶叶。"}))
    with Pipeline.create(tmp_path / "w") as pipeline:
        pipeline.run()
        cli("import", "-w", tmp_path / "w", tmp_path / "rows.jsonl")
        assert pipeline.status().threads == 1
        assert pipeline.status().table().loc["threads", "kept"] == 1


def test_a_description_and_an_author_go_from_import_to_release(pipeline, tmp_path):
    source = {"description": "想买水果。", "author": "user-7", "author_url": "https://example.org/u/7"}
    source["licence"] = "cc-by-sa-4.0"
    work = [{"annotator": name, "spans": ["苹果"]} for name in "abc"]
    (tmp_path / "marks.jsonl").write_text(
        json.dumps({"question": "卖什么？", "context": "卖苹果。", "annotations": work} | source)
    )
    pipeline.import_files(tmp_path / "marks.jsonl")
    [example] = pipeline.release("1", **ALL_IN_TRAIN).examples("train")
    assert {name: getattr(example, name) for name in source} == source


def test_set_aside_work_names_its_person_and_item(cli, pipeline, workspace, tmp_path):
    work = [{"annotator": "a@example.org", "spans": [[0, 99]]}]
    (tmp_path / "marks.jsonl").write_text(
        json.dumps({"id": "q", "question": "卖什么？", "context": "卖苹果。", "annotations": work})
    )
    pipeline.import_files(tmp_path / "marks.jsonl")
    assert any("the work of a@example.org" in line for line in pipeline.explain("q"))
    assert "[wrong_offset, item q, by a@example.org]" in cli("status", "-w", workspace.root, "--set-aside").out


def test_run_takes_the_settings_that_it_suggests(cli, workspace):
    agree(workspace, *add_fruit_items(workspace, 1))
    workspace.close()
    assert "Add --release" in cli("run", "-w", workspace.root, "--valid", 0, fails=True).err
    assert "Released 1 example" in cli("run", "-w", workspace.root, "--release", 1, "--valid", 0, "--test", 0).err


def test_run_makes_no_release_without_the_newest_work_unless_told_to(pipeline, workspace, monkeypatch):
    agree(workspace, *add_fruit_items(workspace, 1))
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.setattr("spanmill.pipeline.campaign.work.has_campaign", lambda _: True)
    assert pipeline.run().pulled is None
    with pytest.raises(SpanmillError, match=r"Nothing was released.*--without-pull"):
        pipeline.run(release="1", **ALL_IN_TRAIN)
    assert len(pipeline.run(release="1", without_pull=True, **ALL_IN_TRAIN).release) == 1


def test_progress_is_drawn_in_a_notebook_and_not_in_a_log(monkeypatch, capsys):
    def work():
        bars = ProgressBars(delay=0)
        list(bars.track("Counting", range(3), 3))
        return capsys.readouterr().err

    assert work() == ""
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    assert re.search(r"Counting ━+ 3/3 .*\n", work())


def test_tasks_are_written_from_todays_selection(tmp_path):
    rows = [
        {"question": f"如何泡{tea}？", "answer": f"{tea}要先烧水，{how}。" * 3, "likes": likes}
        for tea, how, likes in TEAS
    ]
    with Pipeline.create(tmp_path) as pipeline:
        pipeline.add(rows)
        assert pipeline.select().items == 2
        save_setting(tmp_path / "spanmill.toml", "select", "min_likes", 40)
        assert pipeline.campaign.write_tasks(tmp_path / "tasks") == 1


def test_a_calls_options_outlast_a_recipe_that_is_saved_meanwhile(pipeline, workspace):
    with pipeline.session.writing(through=None, release={"valid": 0}) as settled:
        save_setting(workspace.root / "spanmill.toml", "agreement", "threshold", 0.9)
        inner = pipeline.session.settled().recipe
        assert (inner.release.valid, inner.agreement.threshold, settled.recipe.release.valid) == (0, 0.5, 0)
    later = pipeline.session.settled().recipe
    assert (later.release.valid, later.agreement.threshold) == (0.1, 0.9)


def test_status_tells_what_the_latest_release_took(pipeline, workspace):
    first, second = add_fruit_items(workspace, 2)
    agree(workspace, first)
    annotate(workspace, second, "m1", *ANSWERS, kind="model")
    for version, model, state in (("1", "m1", "model_labelled"), ("2", None, "awaits_annotators")):
        release = pipeline.release(version, model_labels=model, **ALL_IN_TRAIN)
        assert pipeline.status().funnel[-1].kept == len(release) == 1 + bool(model)
        assert pipeline.items().state[second.id] == state
