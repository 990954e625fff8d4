"""What becomes of a person's decisions once they are excluded, or have failed on gold."""

import json

import pytest
from campaign_items import ANSWERS, add_fruit_items, address, annotate, configure, record_push, spans_of
from scripted_team import choosing, marking

from spanmill import Example, SpanmillError
from spanmill.annotate.campaign.assignment import PushPlan
from spanmill.annotate.campaign.order import order_cures
from spanmill.annotate.campaign.team import join
from spanmill.annotate.files.submissions import Submission
from spanmill.annotate.studio.tasks import take_decision
from spanmill.core.errors import BadRecord
from spanmill.core.store.items import add_label

WRONG = ("九点",)


def decide(workspace, step, item, name, *texts, verdict=None):
    result = marking(item.context, *texts) + (choosing("verdict", "context", verdict) if verdict else [])
    with workspace.transaction():
        submission = Submission({"result": json.loads(json.dumps(result)), "completed_by": 1})
        return take_decision(workspace, step, item, {"context": item.context}, submission, name)


def disputed(pipeline):
    """An item that failed the gate, and was sent to an adjudicator."""
    [item] = add_fruit_items(pipeline.workspace, 1)
    for name, text in zip("abc", ANSWERS, strict=True):
        annotate(pipeline.workspace, item, name, text)
    pipeline.agreement()
    order_cures(pipeline.workspace, adjudicate=True)
    return item


def imported(workspace):
    [item] = add_fruit_items(workspace, 1)
    add_label(workspace, Example(item.id, item.question, item.context, spans_of(item.context, "苹果")), "imported")
    return item


def state(pipeline, item):
    pipeline.agreement()
    return pipeline.items().state[item.id]


def released(pipeline, version):
    release = pipeline.release(version, valid=0, test=0, without_pull=True)
    return [tuple(span.text for span in example.spans) for example in release.examples()]


def test_an_excluded_adjudicators_item_is_decided_again_and_nothing_is_deleted(pipeline):
    item = disputed(pipeline)
    decide(pipeline.workspace, "adjudication", item, "careless", *WRONG)
    assert state(pipeline, item) == "adjudicated"

    workspace = configure(pipeline, agreement={"exclude": ["careless"]})
    assert state(pipeline, item) == "low_kappa"
    assert PushPlan(workspace).items == {("adjudication", None): [item.id]}
    assert pipeline.agreement().summary["expected_quality"] is None
    story = "\n".join(pipeline.explain(item.id))
    assert "does not count" in story and "Adjudicated" not in story

    configure(pipeline)
    assert released(pipeline, "1") == [WRONG]


@pytest.mark.parametrize("spans", [ANSWERS, WRONG])
def test_a_second_adjudicator_settles_it_even_with_the_same_spans(pipeline, spans):
    item = disputed(pipeline)
    decide(pipeline.workspace, "adjudication", item, "careless", *WRONG)
    workspace = configure(pipeline, agreement={"exclude": ["careless"]})
    assert decide(workspace, "adjudication", item, "careful", *spans)
    assert not decide(workspace, "adjudication", item, "careful", *spans)
    assert released(pipeline, "1") == [spans]


def test_an_earlier_correction_by_somebody_else_counts_again(pipeline):
    item = imported(pipeline.workspace)
    decide(pipeline.workspace, "page", item, "careful", *ANSWERS, verdict="accept")
    decide(pipeline.workspace, "adjudication", item, "careless", *WRONG)
    assert released(pipeline, "1") == [WRONG]
    configure(pipeline, agreement={"exclude": ["careless"]})
    assert released(pipeline, "2") == [ANSWERS]


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_a_page_is_reviewed_again(pipeline, verdict):
    item = imported(pipeline.workspace)
    decide(pipeline.workspace, "page", item, "careless", *WRONG, verdict=verdict)
    workspace = configure(pipeline, agreement={"exclude": ["careless"]}, annotate={"review_imported": True})
    assert state(pipeline, item) == "awaits_review"
    decide(workspace, "page", item, "careful", "苹果", verdict="accept")
    assert released(pipeline, "1") == [("苹果",)]


def test_the_manifest_says_that_a_label_changed_with_its_adjudication(pipeline):
    item = imported(pipeline.workspace)
    decide(pipeline.workspace, "adjudication", item, "careless", *WRONG)
    released(pipeline, "1")
    configure(pipeline, agreement={"exclude": ["careless"]})
    [change] = pipeline.release("2", valid=0, test=0).manifest["changes"]["relabelled"]
    assert change["cause"] == "adjudication"


def test_decisions_of_someone_who_failed_on_gold_count_once_they_are_resumed(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.6})
    item = disputed(pipeline)
    join(workspace, [address(1)], "both")
    decide(workspace, "adjudication", item, address(1), *WRONG)
    workspace.db.execute("UPDATE team SET test_result = 'passed', paused_by = 'gold'")
    assert state(pipeline, item) == "low_kappa"
    with pytest.raises(BadRecord, match="annotate resume"):
        decide(workspace, "adjudication", item, address(1), *ANSWERS)
    pipeline.campaign.resume(address(1))
    assert state(pipeline, item) == "adjudicated"


def test_someone_who_failed_the_test_may_still_be_made_a_reviewer(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.6})
    item = disputed(pipeline)
    join(workspace, [address(1)])
    workspace.db.execute("UPDATE team SET test_result = 'failed'")
    join(workspace, [address(1)], "reviewer")
    decide(workspace, "adjudication", item, address(1), *ANSWERS)
    assert state(pipeline, item) == "adjudicated"


def test_an_audit_is_unfinished_again_and_loses_an_excluded_reviewers_corrections(pipeline):
    items, audit = add_fruit_items(pipeline.workspace, 3), pipeline.campaign.audit
    for item in items:
        for name in "abc":
            annotate(pipeline.workspace, item, name, *ANSWERS)
    audit.draw(3)
    audit.review(items[0].id, WRONG, reviewer="careless")
    audit.review(items[1].id, reviewer="careless", reject=True)
    audit.review(items[2].id, ANSWERS, reviewer="careful")
    assert audit.result().state == "current"

    workspace = configure(pipeline, agreement={"exclude": ["careless"]})
    assert (audit.result().state, audit.status().reviewed) == ("unfinished", 1)
    assert released(pipeline, "1") == [ANSWERS] * 3
    assert set(record_push(workspace, PushPlan(workspace)).items["audit", None]) == {items[0].id, items[1].id}
    with pytest.raises(SpanmillError, match="excludes its author"):
        audit.review(items[0].id, ANSWERS, reviewer="careless")
    for example in audit.waiting():
        audit.review(example.id, ANSWERS, reviewer="careful")
    assert audit.result().estimate.overall.wholly_right.value == 100
