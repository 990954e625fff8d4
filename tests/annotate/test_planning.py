"""Who gets what, and what the status says: all that needs no server."""

from collections import Counter
from itertools import combinations

import pytest
from campaign_items import ANSWERS, add_fruit_items, address, annotate

from spanmill import SpanmillError
from spanmill.annotate.campaign import funnel as account
from spanmill.annotate.campaign.assignment import Assigner
from spanmill.annotate.campaign.plan import make_plan, order_cures
from spanmill.annotate.campaign.status import campaign_status
from spanmill.annotate.campaign.team import addresses, days_ago, join, workers
from spanmill.core.recipe import Recipe
from spanmill.core.store.item_funnel import item_funnel


def team_of(workspace, size):
    join(workspace, map(address, range(size)))
    return workers(workspace)


@pytest.mark.parametrize(("team", "places"), [(3, 3), (4, 2), (4, 3), (6, 3), (7, 3), (9, 3), (12, 3), (10, 5)])
def test_dealing_is_even_and_every_pair_overlaps_about_as_much(team, places):
    people = [str(number) for number in range(team)]
    dealer = Assigner(dict.fromkeys(people, 0), {})
    hands = [dealer.deal(places) for _ in range(200)]
    assert {len(set(hand)) for hand in hands} == {places}
    loads = Counter(person for hand in hands for person in hand)
    assert max(loads.values()) - min(loads.values()) <= 1
    shared = [sum(one in hand and other in hand for hand in hands) for one, other in combinations(people, 2)]
    assert min(shared) >= max(shared) / 2


def test_a_team_that_is_too_small_begins_nothing(workspace):
    add_fruit_items(workspace, 2)
    team_of(workspace, 2)
    plan = make_plan(workspace)
    assert (plan.items, plan.unstaffed) == ({}, 2)


def test_a_failing_item_gets_one_more_annotator_once_and_then_an_adjudicator(workspace):
    near, far = add_fruit_items(workspace, 2)
    team = team_of(workspace, 5)
    for item, cure in ((near, "annotator"), (far, "adjudicator")):
        for person in team[:3]:
            annotate(workspace, item, person, "苹果")
        workspace.insert("verdicts", item=item.id, verdict="fail", kappa=0.4, spans="[]", confidences="[]", cure=cure)
    assert make_plan(workspace).items == {}
    order_cures(workspace, "likelier")
    assert make_plan(workspace).items == {("spans", team[3]): [near.id], ("adjudication", None): [far.id]}
    annotate(workspace, near, team[3], "香蕉")
    order_cures(workspace, "likelier")
    assert set(make_plan(workspace).items) == {("adjudication", None)}
    workspace.db.execute("UPDATE verdicts SET verdict = 'pass'")
    assert make_plan(workspace).items == {}


def test_gold_keeps_its_share_and_is_scattered(workspace):
    gold = {item.id for item in add_fruit_items(workspace, 230)[:30]}
    workspace.db.executemany("UPDATE items SET state = 'gold' WHERE id = ?", zip(gold))
    team_of(workspace, 3)
    for items in make_plan(workspace).items.values():
        places = [place for place, item in enumerate(items) if item in gold]
        assert len(places) == 10
        assert all(21 * stretch <= place < 21 * (stretch + 1) for stretch, place in enumerate(places))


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
    status = campaign_status(workspace)
    assert (status.annotations_left, status.hours_left) == (12, 2)
    assert (status.people[0].per_day, status.days_left) == pytest.approx((3, 12 / 9), rel=0.01)
    assert [line.split()[0] for line in status.stuck if "vanishing" in line] == [team[2]]


def test_addresses_are_taken_as_people_paste_them():
    assert addresses(["Annotator-1@Example.org，annotator-2@example.org;", address(1)]) == [address(1), address(2)]
    with pytest.raises(SpanmillError, match="not an e-mail address"):
        addresses(["annotator-1"])
