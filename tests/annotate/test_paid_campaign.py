"""From gold to an audited release, on a real Label Studio."""

import json

import pytest
from campaign_items import ANSWERS, add_gold
from scripted_team import flagging, marking, region

from spanmill import Item, Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.store.items import add_item

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


def noting(text):
    return [{"id": "note", "from_name": "note", "to_name": "context", "type": "textarea", "value": {"text": [text]}}]


def test_gold_a_test_two_rounds_a_budget_an_audit_and_the_pay(campaign, manager):
    test = {"pass_mark": 0.5, "practice_items": 1, "test_items": 3, "annotators_per_item": 2, "gold_share": 0}
    campaign.configure(annotate=test | {"item_rate": 1})
    *careful, careless = people = campaign.begin(items=11, people=3)
    assert "for you: http" in campaign.annotate("gold", "--size", 5).err
    assert campaign.json("status")["people"][0]["state"] == "newcomer"
    bad, *gold = manager.tasks(campaign.project(step="gold"))
    manager.submit(bad, flagging("bad_context"))
    for task in gold:
        manager.submit(task, marking(task["data"]["context"], *ANSWERS) + noting("只标水果。"))

    pushed = campaign.json("push", "--limit", 2)
    assert {(one["step"], one["tasks"]) for one in pushed["projects"]} == {("practice", 1), ("test", 3)}
    [shown] = manager.tasks(campaign.project(careless, "practice"))
    assert shown["data"]["feedback"]["note"] == "只标水果。"
    assert "feedback" not in json.dumps(manager.tasks(campaign.project(careless, "test")))
    for person in people:
        for step in ("practice", "test"):
            campaign.work(person, *(["九点"] if person is careless else []), project=campaign.project(person, step))
    with Pipeline.open(campaign.root, progress=SILENT) as pipeline:
        advanced = pipeline.campaign.advance()
        assert (advanced.tasks, advanced.pulled.failed, pipeline.campaign.advance().tasks) == (4, [careless.name], 0)
        assert set(pipeline.campaign.qualified()) == {person.name for person in careful}
        for person in careful:
            campaign.work(person)
        pipeline.campaign.set_guidelines("只标水果，不标时间。")
    assert campaign.json("push", "--budget", 5 + 3 * 4 + 2 * 5)["unaffordable"] == 1
    for person in careful:
        campaign.work(person, *ANSWERS[:2])
    campaign.annotate("pull")
    status = campaign.json("status")
    assert [(one["annotations"], one["cost"]) for one in status["rounds"]] == [(9 + 4, 13), (6, 6)]
    assert (status["spending"]["spent"], status["next_step"]) == (27, "budget")

    [reviewer] = campaign.invite(9, options=["--reviewer"])
    campaign.annotate("audit", "--size", 5)
    for task in reviewer.stream(campaign.project(reviewer, "audit")):
        assert not task.get("predictions")
        reviewer.submit(task, marking(task["data"]["context"], *ANSWERS))
    assert [len(example["spans"]) for example in campaign.released()] == [3] * 5  # The release pulled first.
    audit = json.loads((campaign.root / "releases/1/manifest.json").read_bytes())["audit"]
    assert (audit["overall"]["wholly_right"]["value"], audit["corrected"]) == (40, 3)
    assert campaign.json("pull", "--full")["decisions"] == 0
    paid = {one["name"]: (one["items"], one["tests"], one["decisions"]) for one in campaign.json("pay")["people"]}
    assert [paid[person.name] for person in (careful[0], careless, reviewer)] == [(5, 4, 0), (0, 4, 0), (0, 0, 5)]


def test_in_a_shared_project_everybody_meets_the_gold_and_spans_lose_their_white_space(campaign):
    campaign.configure(annotate={"projects": "shared", "annotators_per_item": 2, "gold_share": 1})
    people = campaign.begin(items=0, people=3)
    with campaign.open() as workspace:
        [gold] = add_gold(workspace, 1)
        add_item(workspace, Item("tea", "What to drink?", "Have some tea now."))
    campaign.annotate("push")
    assert [one["waiting"] for one in campaign.json("status")["people"]] == [2] * 3
    for person in people:
        for task in person.stream(campaign.project()):
            context = task["data"]["context"]
            person.submit(task, marking(context, *ANSWERS) if context == gold.context else [region(context, 9, 14)])
    campaign.annotate("pull")
    assert campaign.marked_texts() == [["tea"]] * 2
    assert [(one["gold_items"], one["waiting"]) for one in campaign.json("status")["people"]] == [(1, 0)] * 3
