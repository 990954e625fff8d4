"""Who gets what, and what the status says: all that needs no server."""

import os
from collections import Counter
from itertools import combinations

import pytest
from campaign_items import ANSWERS, add_fruit_items, add_gold, address, annotate

from spanmill import Item, Pipeline, SpanmillError
from spanmill.annotate.campaign import story as account
from spanmill.annotate.campaign.assignment import Assigner, BatchLimits, PushPlan
from spanmill.annotate.campaign.order import order_cures
from spanmill.annotate.campaign.status import campaign_progress, find_next_step
from spanmill.annotate.campaign.team import addresses, days_ago, join, workers
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.store.item_progress import item_funnel
from spanmill.core.store.items import add_item


def team_of(workspace, size):
    join(workspace, map(address, range(size)))
    return workers(workspace)


@pytest.mark.parametrize(("team", "slots"), [(3, 3), (4, 2), (4, 3), (6, 3), (7, 3), (9, 3), (12, 3), (10, 5)])
def test_assignment_is_even_and_every_pair_overlaps_about_as_much(team, slots):
    people = [str(number) for number in range(team)]
    assigner = Assigner(dict.fromkeys(people, 0), {})
    hands = [assigner.assign(slots) for _ in range(200)]
    assert {len(set(hand)) for hand in hands} == {slots}
    loads = Counter(person for hand in hands for person in hand)
    assert max(loads.values()) - min(loads.values()) <= 1
    shared = [sum(one in hand and other in hand for hand in hands) for one, other in combinations(people, 2)]
    assert min(shared) >= max(shared) / 2


def test_a_team_that_is_too_small_begins_nothing(workspace):
    add_fruit_items(workspace, 2)
    team_of(workspace, 2)
    plan = PushPlan(workspace)
    assert (plan.items, plan.short["unstaffed"]) == ({}, 2)


def test_a_failing_item_gets_one_more_annotator_once_and_then_an_adjudicator(workspace):
    near, far = add_fruit_items(workspace, 2)
    team = team_of(workspace, 5)
    for item, cure in ((near, "annotator"), (far, "adjudicator")):
        for person in team[:3]:
            annotate(workspace, item, person, "苹果")
        workspace.insert("verdicts", item=item.id, verdict="fail", kappa=0.4, spans="[]", confidences="[]", cure=cure)
    assert PushPlan(workspace).items == {}
    order_cures(workspace)
    assert PushPlan(workspace).items == {("spans", team[3]): [near.id], ("adjudication", None): [far.id]}
    annotate(workspace, near, team[3], "香蕉")
    order_cures(workspace)
    assert set(PushPlan(workspace).items) == {("adjudication", None)}
    workspace.db.execute("UPDATE verdicts SET verdict = 'pass'")
    assert PushPlan(workspace).items == {}


def test_a_limit_goes_to_the_cures_with_the_highest_gain_before_any_new_item(workspace):
    *failing, _ = add_fruit_items(workspace, 5)
    team = team_of(workspace, 4)
    for item, cure, gain in zip(failing, ("annotator", "adjudicator") * 2, (0.1, 0.7, 0.4, 0.9), strict=True):
        for person in team[:3]:
            annotate(workspace, item, person, "苹果")
        workspace.insert("verdicts", item=item.id, verdict="fail", spans="[]", confidences="[]", cure=cure, gain=gain)
    assert order_cures(workspace, limit=3) == (3, 1)
    assert PushPlan(workspace, BatchLimits(0, 3, 3, 3)).items == {
        ("spans", team[3]): [failing[2].id],
        ("adjudication", None): [failing[3].id, failing[1].id],
    }
    assert order_cures(workspace, limit=3) == (1, 0)


def test_push_is_suggested_only_when_it_would_send_something(workspace):
    assert find_next_step(workspace) == "select"
    [item] = add_fruit_items(workspace, 1)
    team_of(workspace, 2)
    assert find_next_step(workspace) == "invite"
    team = team_of(workspace, 3)
    assert find_next_step(workspace) == "push"
    for person in team[:2]:
        annotate(workspace, item, person, *ANSWERS)
    workspace.insert("recusals", item=item.id, annotator=team[2], reason="skipped")
    assert find_next_step(workspace) == "invite"
    annotate(workspace, item, "someone else", *ANSWERS)
    assert find_next_step(workspace) == "agreement"


def test_a_read_only_workspace_exports_masked_marks_and_tasks(workspace, tmp_path, monkeypatch):
    item = Item("1", "怎么订货？", "打电话 13812345678 买苹果。", description="我的邮箱是 buyer@example.org")
    add_item(workspace, item)
    annotate(workspace, item, address(1), "苹果")
    workspace.close()
    root = workspace.root
    before = {path: path.read_bytes() for path in root.iterdir()}
    monkeypatch.setattr(os, "access", lambda *_: False)  # File modes would not stop root.
    with Pipeline.open(root, progress=SILENT) as reader:
        assert reader.campaign.export(tmp_path / "marks.jsonl") == reader.campaign.write_tasks(tmp_path) == 1
    assert {path: path.read_bytes() for path in root.iterdir()} == before
    for written in ((tmp_path / name).read_text("utf-8") for name in ("marks.jsonl", "tasks.json")):
        assert "我的邮箱是" in written and "example.org" not in written and "138" not in written


def test_gold_keeps_its_share_and_is_scattered(workspace):
    add_fruit_items(workspace, 200)
    gold = {item.id for item in add_gold(workspace, 30)}
    team_of(workspace, 3)
    for items in PushPlan(workspace).items.values():
        slots = [place for place, item in enumerate(items) if item in gold]
        assert len(slots) == 10
        assert all(21 * stretch <= place < 21 * (stretch + 1) for stretch, place in enumerate(slots))


def test_the_funnel_adds_up_and_leaves_out_excluded_work(workspace):
    full, short, _ = add_fruit_items(workspace, 3)
    for item, names in ((full, "abc"), (short, "abd")):
        for name in names:
            annotate(workspace, item, name, *ANSWERS)
    workspace.recipe = Recipe.preset(agreement={"exclude": ["D"]})
    step = item_funnel(workspace)[0]
    assert (step.entered, step.kept, step.waiting, step.unaccounted) == (3, 1, {"annotators": 2}, 0)
    assert account.waiting_for(workspace)[0].startswith("2 items wait for annotators.")
    assert "(excluded): 5-7 '苹果'" in "\n".join(account.story(workspace, short.id))


def test_status_gives_pace_and_time_left_and_flags_vanishing_drags(workspace):
    team = team_of(workspace, 3)
    for item in add_fruit_items(workspace, 10)[:6]:
        for person, texts in zip(team, (ANSWERS, ANSWERS, ANSWERS[:1]), strict=True):
            annotate(workspace, item, person, *texts, seconds=600, made_at=days_ago(2))
    status = campaign_progress(workspace, {})
    assert (status.annotations_left, status.hours_left) == (12, 2)
    assert (status.people[0].per_day, status.days_left) == pytest.approx((3, 12 / 9), rel=0.01)
    assert [line.split()[0] for line in status.stuck if "vanishing" in line] == [address(2)]


def test_addresses_are_taken_as_people_paste_them():
    assert addresses(["Annotator-1@Example.org，annotator-2@example.org;", address(1)]) == [address(1), address(2)]
    with pytest.raises(SpanmillError, match="not an e-mail address"):
        addresses(["annotator-1"])
