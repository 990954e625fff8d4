"""Gold from the workspace's own items, a model with a checker, and audits: all that needs no server."""

import csv
import json
from dataclasses import replace
from random import Random

import pytest
from campaign_items import (
    ANSWERS,
    add_fruit_items,
    add_gold,
    address,
    annotate,
    configure,
    do_tasks,
    record_push,
    spans_of,
)

from spanmill import Annotation, Example, Item, SpanmillError
from spanmill.annotate.campaign.assignment import PushPlan, unfinished_batch
from spanmill.annotate.campaign.team import join, members
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.items import add_item, add_label


def texts(example):
    return tuple(span.text for span in example.spans)


def annotated(workspace, count, wrong=0):
    """Three people agree on each item. On the first few, all miss a span."""
    random = Random(0)

    def words(length):
        return "".join(chr(0x4E00 + random.randrange(3000)) for _ in range(length))

    items = [
        Item(f"i{number}", f"{words(8)}卖什么？", f"{words(20)}卖苹果、香蕉和葡萄，{words(20)}九点开门。")
        for number in range(count)
    ]
    with workspace.transaction():
        for number, item in enumerate(items):
            add_item(workspace, item)
            for name in "abc":
                annotate(workspace, item, name, *ANSWERS[: 2 if number < wrong else 3])
    return items


def edit_sheet(path, change, encoding="utf-8", **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(row | change(number, row) for number, row in enumerate(rows))


def braced(text, *spans):
    for span in spans:
        text = text.replace(span, f"{{{{{span}}}}}")
    return text


def test_gold_is_drawn_once_enters_no_release_and_can_be_put_back(pipeline):
    annotated(pipeline.workspace, 12)
    gold = pipeline.campaign.gold
    assert (gold.draw(4).waiting, gold.draw(4).waiting) == (4, 4)
    marked, rejected, *rest = gold.waiting()
    assert not marked.spans
    gold.mark(marked.id, ANSWERS, note="只标水果。")
    gold.mark(rejected.id, reject=True)
    assert gold.put_back() == 2
    released = {example.id for example in pipeline.release("1", valid=0, test=0).examples()}
    assert len(released) == 10 and not released & {marked.id, rejected.id} and rest[0].id in released
    assert "Note: 只标水果。" in pipeline.explain(marked.id)
    with pytest.raises(SpanmillError, match="never released"):
        gold.draw(2)
    with pytest.raises(SpanmillError, match="not gold"):
        gold.mark(rest[0].id, ANSWERS)


def test_gold_to_settle_opens_with_peoples_spans_and_never_a_models(pipeline):
    first, second = add_fruit_items(pipeline.workspace, 2)
    for name, marks in (("a", ANSWERS), ("b", ANSWERS[:2]), ("c", ANSWERS[:1])):
        annotate(pipeline.workspace, first, name, *marks)
    for item in (first, second):
        annotate(pipeline.workspace, item, "tagger", "九点", kind="model")
    pipeline.campaign.gold.draw(1, settle=True)
    assert [(one.id, texts(one)) for one in pipeline.campaign.gold.waiting()] == [(first.id, ANSWERS[:2])]
    pipeline.campaign.gold.draw(2)
    assert [texts(one) for one in pipeline.campaign.gold.waiting() if one.id == second.id] == [()]


def test_gold_that_good_annotators_dispute_is_shown_and_corrected_in_a_sheet(pipeline, cli, tmp_path):
    gold, root, sheet = add_gold(pipeline.workspace, 6), pipeline.workspace.root, tmp_path / "gold.csv"
    for item in gold:
        for name in "abc":
            annotate(pipeline.workspace, item, name, *ANSWERS)
    pipeline.campaign.gold.mark(gold[2].id, ANSWERS[:2], note="只标水果。")
    pipeline.workspace.close()
    assert "Theirs: 苹果 | 香蕉 | 葡萄" in cli("annotate", "gold", "--sheet", sheet, "-w", root).out
    edit_sheet(sheet, lambda _, row: {"text": braced(row["text"], "葡萄")})
    assert cli("annotate", "gold", "--read", sheet, "--json", "-w", root).json()["disputes"] == []
    assert "'葡萄'\nNote: 只标水果。" in cli("explain", gold[2].id, "-w", root).out


def test_a_sheet_never_loses_a_note(pipeline, tmp_path):
    gold, sheet = pipeline.campaign.gold, tmp_path / "gold.csv"
    for item in add_gold(pipeline.workspace, 6):
        for name in "abc":
            annotate(pipeline.workspace, item, name, *ANSWERS)
    gold.mark(item.id, ANSWERS[:2], note="- 问 13812345678")
    gold.write_sheet(sheet)
    assert gold.read_sheet(sheet).untouched == 1
    edit_sheet(sheet, lambda *_: {"decision": "ok"})
    assert gold.read_sheet(sheet).taken == 0 and "Note: - 问 13812345678" in pipeline.explain(item.id)

    edit_sheet(sheet, lambda *_: {"decision": "", "note": "葡萄已下架。"})
    assert "only its note is new" in gold.read_sheet(sheet).set_aside[0].message
    edit_sheet(sheet, lambda *_: {"decision": "ok"})
    assert gold.read_sheet(sheet).taken == 1 and "Note: 葡萄已下架。" in pipeline.explain(item.id)


def test_a_sheet_is_masked_and_inert_and_comes_back_as_a_spreadsheet_saves_it(pipeline, tmp_path):
    contexts = ("=1+1 call 13812345678\r\nfor  tea or coffee", "f() { tea }", "tea", "tea!", "tea?", "tea.", "tea;")
    for number, context in enumerate(contexts):
        add_item(pipeline.workspace, Item(f"12e4{number}", f"What {number}?", context))
    gold, sheet = pipeline.campaign.gold, tmp_path / "gold.csv"
    gold.draw(len(contexts))
    gold.write_sheet(sheet)
    assert "'=1+1 call ***" in sheet.read_text("utf-8")
    with pytest.raises(SpanmillError, match="there already"):
        gold.write_sheet(sheet)

    def change(_, row):
        return [
            {"text": braced(row["text"].replace("\r", "").replace("  ", " "), "tea ", "coffee"), "note": "drinks"},
            {"text": row["text"].replace("tea", "⟦tea⟧")},
            {"decision": "No Answer"},
            {"text": "{{tee}}!"},
            {"text": "{{tea?"},
            {"decision": "ok"},
            {},
        ][int(row["question"][5])]

    edit_sheet(sheet, change, "utf-16", delimiter="\t")
    read = gold.read_sheet(sheet)
    assert (read.taken, read.untouched) == (3, 1)
    assert sorted(record.reason for record in read.set_aside) == ["text_edited", "undecided", "wrong_offset"]
    assert "Gold answer: 28-31 'tea'; 35-41 'coffee'" in pipeline.explain("12e40")
    assert "Gold answer: 6-9 'tea'" in pipeline.explain("12e41")
    assert gold.read_sheet(sheet).taken == 0


def test_a_model_marks_one_person_checks_and_a_share_is_marked_blind(pipeline):
    workspace = configure(pipeline, annotate={"spans_from": "model", "annotators_per_item": 2, "blind_share": 0.3})
    items = add_fruit_items(workspace, 30)
    for item in items[:-5]:
        annotate(workspace, item, "tagger", *ANSWERS[:2], kind="model")
    join(workspace, map(address, range(2)))
    plan = record_push(workspace, PushPlan(workspace))
    given = [item for queue in plan.items.values() for item in queue]
    blind = set(given) - plan.prefilled
    assert 3 < len(blind) < 15 and plan.short["needs_model"] == 30 - len(set(given)) == 5
    assert {given.count(item) for item in plan.prefilled} == {1} and {given.count(item) for item in blind} == {2}

    for member in members(workspace):
        do_tasks(workspace, member.pseudonym, "spans", *ANSWERS)
    pipeline.agreement()
    states = pipeline.items()["state"]
    assert (set(states[list(plan.prefilled)]), set(states[list(blind)])) == ({"labelled"}, {"passed"})
    assert pipeline.campaign.status().progress.prefill["prefilled"].unlike_model == 100
    origins = {
        example.id: example.origin for example in pipeline.release("1", valid=0, test=0, without_pull=True).examples()
    }
    assert origins == dict.fromkeys(plan.prefilled, "checked") | dict.fromkeys(blind, "annotators")

    configure(pipeline, annotate={"spans_from": "model"}, agreement={"exclude": [address(0), address(1)]})
    pipeline.agreement()
    assert set(pipeline.items()["state"]) == {"awaits_annotators"}


def test_the_blind_share_is_of_the_items_that_the_model_has_marked_so_far(pipeline):
    workspace = configure(pipeline, annotate={"spans_from": "model"})
    marked = add_fruit_items(workspace, 200)[:20]
    for item in marked:
        annotate(workspace, item, "tagger", *ANSWERS, kind="model")
    join(workspace, map(address, range(3)))
    plan = PushPlan(workspace)
    assert {item for items in plan.items.values() for item in items} == {item.id for item in marked}
    assert 10 < len(plan.prefilled) < 20


def test_checkers_meet_gold_with_the_models_spans_and_those_never_become_its_answer(pipeline):
    workspace = configure(pipeline, annotate={"spans_from": "model", "blind_share": 0, "gold_share": 1})
    [item], [gold] = add_fruit_items(workspace, 1), add_gold(workspace, 1)
    for marked in (item, gold):
        annotate(workspace, marked, "tagger", "九点", kind="model")
    join(workspace, [address(1)])
    assert record_push(workspace, PushPlan(workspace)).prefilled == {item.id, gold.id}
    do_tasks(workspace, members(workspace)[0].pseudonym, "spans", "九点")
    pipeline.agreement()
    labels = [line for line in pipeline.explain(gold.id) if line.startswith(("Gold answer", "A model's"))]
    assert len(labels) == 1 and "苹果" in labels[0]


def test_an_audit_scores_the_labels_as_drawn_and_its_corrections_are_released(pipeline):
    annotated(pipeline.workspace, 40, wrong=10)
    audit = pipeline.campaign.audit
    assert audit.result() is None
    audit.draw(40, quality=0.9)
    *sample, spoilt = sorted(audit.waiting(), key=lambda one: int(one.id[1:]))
    assert not spoilt.spans and audit.result().state == "unfinished"
    with pytest.raises(SpanmillError, match="had a hand in"):
        audit.review(spoilt.id, ANSWERS, reviewer="A")
    audit.review(sample[-1].id, ["九点"], reviewer="checker")
    for example in sample:
        audit.review(example.id, ANSWERS, reviewer="checker")
    audit.review(spoilt.id, reviewer="checker", reject=True)

    result = audit.result()
    assert (result.state, result.corrected, result.removed, result.estimate.met) == ("current", 10, 1, "yes")
    assert result.estimate.overall.wholly_right.value == 100 * 29 / 40
    release = pipeline.release("1", valid=5, test=5)
    assert {texts(example) for example in release.examples()} == {ANSWERS}
    assert [example.origin for example in release.examples()].count("reviewer") == 10
    quoted = release.manifest["audit"]
    assert (quoted["overall"]["wholly_right"]["value"], quoted["saw_spans"]) == (72.5, False)
    assert quoted["groups"]["held_out"]["items"] in (10, 11)
    assert any(line.startswith("Audit 1:") and "corrected it to" in line for line in pipeline.explain("i0"))


def test_an_audit_grows_but_is_not_drawn_again_until_the_data_changes(pipeline):
    items = annotated(pipeline.workspace, 30)
    audit = pipeline.campaign.audit
    assert [one.items for one in audit.sizes(30, 1)] == [10, 30]
    audit.draw(5, blind=False)
    first = [example.id for example in audit.waiting()]
    assert audit.draw(8).number == 1 and [example.id for example in audit.waiting()][:5] == first
    for example in audit.waiting():
        audit.review(example.id, example.spans, reviewer="script", scripted=True)
    assert audit.result().as_json()["scripted"] and audit.draw(2).size == 8

    changed = next(item for item in items if item.id not in first)
    add_label(
        pipeline.workspace, Example(changed.id, "", changed.context, spans_of(changed.context, "九点")), "imported"
    )
    assert audit.result().as_json()["state"] == "outdated" and "1 relabelled" in audit.result().why
    assert "overall" not in json.dumps(pipeline.release("1").manifest["audit"])
    assert (audit.draw(5).number, len(audit.waiting())) == (2, 5)


def test_an_audit_is_not_drawn_from_stale_work_unless_that_is_asked_for(pipeline, cli, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
    workspace = pipeline.workspace
    annotated(workspace, 5)
    add_fruit_items(workspace, 1)
    join(workspace, map(address, range(3)))
    record_push(workspace, PushPlan(workspace))
    with pytest.raises(SpanmillError, match=r"Nothing was drawn.*--without-pull"):
        pipeline.campaign.audit.draw(5)
    workspace.close()
    said = cli("annotate", "audit", "--size", 5, "--without-pull", "-w", workspace.root).err
    assert "Audit 1 has 5 of 5" in said and "People still have 3 tasks" in said


def test_after_an_audit_is_drawn_no_item_is_begun_by_itself(pipeline):
    workspace = pipeline.workspace
    annotated(workspace, 4)
    add_fruit_items(workspace, 2)
    assert not record_push(workspace, PushPlan(workspace)).items
    join(workspace, map(address, range(3)))
    assert {step for step, _ in PushPlan(workspace, unfinished_batch(workspace)).items} == {"spans"}
    pipeline.campaign.audit.draw(4)
    assert {step for step, _ in PushPlan(workspace, unfinished_batch(workspace)).items} == {"audit"}


def test_an_audit_goes_to_no_reviewer_whom_the_server_would_refuse(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.5})
    annotated(workspace, 4)
    join(workspace, [address(1)], "both")
    workspace.db.execute("UPDATE team SET test_result = 'failed'")
    pipeline.campaign.audit.draw(4)
    assert list(PushPlan(workspace).items) == [("audit", None)]


def test_an_idle_reviewers_audit_goes_to_somebody_else(pipeline):
    workspace = pipeline.workspace
    annotated(workspace, 4)
    join(workspace, [address(1), address(2)], "reviewer")
    away, working = (member.pseudonym for member in members(workspace))
    pipeline.campaign.audit.draw(4)
    theirs = record_push(workspace, PushPlan(workspace)).items["audit", away]
    workspace.db.execute("UPDATE studio_tasks SET pushed_at = '2020'")
    workspace.db.execute("UPDATE team SET active_at = '2020' WHERE annotator = ?", (away,))
    plan = record_push(workspace, PushPlan(workspace))
    assert (plan.items, len(plan.withdrawn)) == ({("audit", working): theirs}, 2)
    assert not PushPlan(workspace).items


def test_an_audits_correction_keeps_the_classes_of_the_merged_spans(pipeline):
    [item] = add_fruit_items(pipeline.workspace, 1)
    spans = tuple(replace(span, label="fruit") for span in spans_of(item.context, *ANSWERS))
    for name in "abc":
        add_annotation(pipeline.workspace, item, Annotation(name, spans), "test")
    pipeline.campaign.audit.draw(1)
    pipeline.campaign.audit.review(item.id, ANSWERS[:2], reviewer="checker")
    [example] = pipeline.release("1", valid=0, test=0).examples()
    assert [(span.text, span.label) for span in example.spans] == [("苹果", "fruit"), ("香蕉", "fruit")]


def test_an_audit_by_sheet_from_the_command_line(pipeline, cli, tmp_path):
    annotated(pipeline.workspace, 20, wrong=20)
    pipeline.workspace.close()
    sheet = tmp_path / "audit.csv"

    def audit(*options, **how):
        return cli("annotate", "audit", *options, "-w", pipeline.workspace.root, **how)

    assert "±10 points" in audit().out
    audit("--size", 12, "--quality", 0.95, "--show-spans", "--sheet", sheet)
    edit_sheet(sheet, lambda number, row: {"text": braced(row["text"], "葡萄")} if number else {})
    assert "11 of 12 reviewed" in audit("--read", sheet, "--reviewer", "checker").out
    edit_sheet(sheet, lambda number, _: {} if number else {"decision": "OK"})
    shown = audit("--read", sheet, "--reviewer", "checker").out
    assert "The reviewer saw the spans" in shown and "11 corrected" in shown and "of 95 is not met" in shown
    [overall] = (line for line in shown.splitlines() if line.startswith("all "))
    assert f"{audit('--json').json()['overall']['exact_f1']['low']:.1f}" in overall


def test_no_model_excluded_person_or_annotator_of_an_item_audits_it(pipeline):
    workspace = configure(pipeline, agreement={"exclude": ["careless"]})
    [item] = annotated(workspace, 1)
    annotate(workspace, item, "manager", *ANSWERS)
    annotate(workspace, item, "tagger", *ANSWERS, kind="model")
    audit = pipeline.campaign.audit
    audit.draw(1)
    for name, cause in ((" ", "no reviewer"), ("tagger", "is a model"), ("careless", "excludes its author")):
        with pytest.raises(SpanmillError, match=cause):
            audit.review(item.id, ANSWERS, reviewer=name)
    plan = PushPlan(workspace)
    assert (audit.status().reviewed, plan.items, plan.short["no_auditor"]) == (0, {}, 1)


def test_a_sheets_decision_is_taken_unless_it_is_unknown_or_contradicts_the_row(pipeline, tmp_path):
    add_fruit_items(pipeline.workspace, 4)
    gold, sheet = pipeline.campaign.gold, tmp_path / "gold.csv"
    gold.draw(4)
    gold.write_sheet(sheet)
    changes = [{"decision": "bad context"}, {"decision": "maybe"}, {"decision": "no answer"}, {"key": "k0"}]
    edit_sheet(sheet, lambda number, row: {"text": braced(row["text"], "苹果")} | changes[number])
    read = gold.read_sheet(sheet)
    assert [record.reason for record in read.set_aside] == ["undecided", "no_answer_with_spans", "unknown_task"]
    assert (read.taken, gold.status().rejected, gold.status().waiting) == (1, 1, 3)
