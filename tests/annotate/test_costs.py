"""Pay, the budget and the plan."""

import csv
from datetime import date
from random import Random

import pytest
from campaign_items import ANSWERS, add_fruit_items, add_gold, address, annotate, configure, do_tasks, record_push

from spanmill import SpanmillError
from spanmill.annotate.campaign.assignment import BatchLimits, PushPlan, unfinished_batch
from spanmill.annotate.campaign.order import in_order
from spanmill.annotate.campaign.pay import record_other_work, spending
from spanmill.annotate.campaign.team import join, workers
from spanmill.core.recipe import Recipe
from spanmill.core.store.annotations import pseudonym


def test_the_pay_sheet_counts_active_time_once_and_opens_safely(pipeline, tmp_path):
    workspace = configure(pipeline, annotate={"hourly_rate": 36, "item_rate": 0.5, "currency": "CNY"})
    items, name = add_fruit_items(workspace, 5), "=cmd|' /C calc'!A0"
    for item, seconds in zip(items, (100, 100, 100, 9000, None), strict=True):
        annotate(workspace, item, name, "苹果", seconds=seconds, made_at="2026-03-01T10:00:00.000000Z")
    annotate(workspace, items[0], name, *ANSWERS, seconds=100, made_at="2026-03-09T10:00:00.000000Z")
    for step in ("practice", "adjudication"):
        record_other_work(workspace, pseudonym(workspace, name), items[0].id, step, 100, "2026-03-08T23:59:59.000000Z")

    [paid] = pipeline.campaign.pay(tmp_path / "pay.csv").people
    assert (paid.items, paid.tests, paid.decisions, paid.untimed) == (5, 1, 1, 1)
    assert paid.amount == 7 * 0.5 + (6 * 100 + 500) / 100  # The screen that was left open counts for five medians.
    [row] = csv.DictReader((tmp_path / "pay.csv").read_text("utf-8-sig").splitlines())
    assert (row["name"][:2], row["amount"], row["currency"]) == ("'=", "14.5", "CNY")
    weeks = [pipeline.campaign.pay(until=date(2026, 3, 7)), pipeline.campaign.pay(since=date(2026, 3, 8))]
    assert [week.total for week in weeks] == [11.5, 3]


def test_no_pay_sheet_is_written_while_work_may_wait_on_a_server_that_is_gone(pipeline, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    workspace = configure(pipeline, annotate={"item_rate": 1})
    add_fruit_items(workspace, 2)
    join(workspace, map(address, range(3)))
    record_push(workspace, PushPlan(workspace))
    for number, person in enumerate(workers(workspace)):
        with pytest.raises(SpanmillError, match="--without-pull"):
            pipeline.campaign.pay()
        assert pipeline.campaign.pay(without_pull=True).total == 2 * number
        do_tasks(workspace, person, "spans", *ANSWERS)
    assert pipeline.campaign.pay().total == 6


def test_a_budget_needs_a_rate():
    with pytest.raises((SpanmillError, ValueError), match="needs a rate"):
        Recipe.preset(annotate={"budget": 100})


def test_a_push_stops_at_the_budget_with_whole_items_and_counts_gold(pipeline):
    workspace = configure(pipeline, annotate={"item_rate": 1, "budget": 100, "gold_share": 0.1})
    add_fruit_items(workspace, 50)
    gold = {item.id for item in add_gold(workspace, 10)}
    join(workspace, map(address, range(3)))
    plan = record_push(workspace, PushPlan(workspace))
    given = [item for queue in plan.items.values() for item in queue]
    assert (len(given), sum(item in gold for item in given), plan.short["over_budget"]) == (99, 9, 20)
    assert not PushPlan(workspace).items

    workspace = configure(pipeline, annotate={"item_rate": 1, "budget": 130, "gold_share": 0})
    assert sum(map(len, PushPlan(workspace, unfinished_batch(workspace)).items.values())) == 30


def test_work_that_is_slower_than_expected_is_taken_back_when_the_budget_is_spent(pipeline):
    workspace = configure(pipeline, annotate={"hourly_rate": 12, "budget": 30})
    add_fruit_items(workspace, 50)
    join(workspace, map(address, range(3)))
    record_push(workspace, PushPlan(workspace))
    assert spending(workspace).committed == pytest.approx(30)
    do_tasks(workspace, workers(workspace)[0], "spans", *ANSWERS, seconds=900)
    plan = PushPlan(workspace)
    assert (plan.items, len(plan.withdrawn)) == ({}, 20)


def test_a_pilot_is_a_random_sample_and_not_the_best_scored_or_ranked_items(workspace, monkeypatch):
    ids = [item.id for item in add_fruit_items(workspace, 200)]
    scores = {item: number / 200 for number, item in enumerate(ids)}
    monkeypatch.setattr("spanmill.annotate.campaign.order.item_scores", lambda _: scores)
    join(workspace, map(address, range(3)))
    [pilot, *_] = PushPlan(workspace, BatchLimits(40, best_first=False)).items.values()
    assert sum(scores[item] for item in pilot) / 40 == pytest.approx(0.5, abs=0.12)
    assert in_order(workspace, "spans", ids) == ids[::-1]

    for item, score in scores.items():
        workspace.insert("suggestions", item=item, annotator="m", purpose="queue", spans="[]", score=1 - score)
    assert next(iter(PushPlan(workspace, BatchLimits(40, best_first=False)).items.values())) == pilot
    assert next(iter(PushPlan(workspace, BatchLimits(40)).items.values())) == ids[:40]


@pytest.fixture
def piloted(pipeline):
    random, workspace = Random(0), pipeline.workspace
    with workspace.transaction():
        for item in [*add_fruit_items(workspace, 40), *add_gold(workspace, 30)]:
            annotate(workspace, item, "tagger", *ANSWERS[:2], kind="model")
            for name, care in (("a", 0.95), ("b", 0.9), ("c", 0.7), ("d", 0.3)):
                marks = ANSWERS if random.random() < care else random.sample((*ANSWERS, "九点", "开门"), 2)
                annotate(workspace, item, name, *marks, seconds=random.uniform(40, 80))
    return pipeline


def test_a_plan_counts_gold_tests_and_audit_and_a_budget_buys_what_it_costs(piloted):
    plan = piloted.campaign.plan(5000, quality=0.8, hourly_rate=18)
    assert plan.seconds.value == pytest.approx(60, abs=3) and plan.recommended
    three, two, _ = plan.designs
    for design, people in ((three, 3), (two, 2)):
        assert design.cost.low < design.cost.value == pytest.approx(sum(design.parts.values())) and design.cost.high
        assert design.cost.value == pytest.approx(18 * design.hours.value)
        assert design.parts["annotation"] == pytest.approx(design.items.value * people * plan.seconds.value * 18 / 3600)
        Recipe.preset(**design.settings)
    assert min(two.parts.values()) > 0 and 0 < two.pays_from < 5000
    bought = piloted.campaign.plan(budget=two.cost.value + 0.01, quality=0.8, hourly_rate=18).designs[1]
    assert bought.examples.value == pytest.approx(5000, abs=1)


def test_a_plan_names_what_it_lacks_and_prints_the_settings(piloted, cli):
    piloted.workspace.close()

    def plan(*options, **how):
        return cli("annotate", "plan", *options, "-w", piloted.workspace.root, **how)

    assert "--examples" in plan(fails=True).err and "--hourly-rate" in plan("--examples", 10, fails=True).err
    assert "annotators_per_item = 2" in plan("--examples", 5000, "--quality", 0.8, "--item-rate", 0.1).out
    assert set(plan("--budget", 500, "--item-rate", 0.1, "--json").json()["designs"][0]["cost"]) == {
        "value",
        "low",
        "high",
    }
