"""Ranked pushes, prefill and suspected labels, on a real Label Studio."""

import json

import pytest
from campaign_items import spans_of
from scripted_team import marking

from spanmill import Example
from spanmill.core.store.items import add_label

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


def test_items_go_out_in_ranked_order_and_prefill_spares_a_blind_share(campaign):
    campaign.configure(annotate={"annotators_per_item": 2})
    one, two = campaign.begin(items=7, people=2)
    with campaign.open() as workspace:
        rows = [(item.id, 1 - number / 10) for number, item in enumerate(campaign.items)]
        workspace.db.executemany(
            "INSERT INTO suggestions (item, score, spans, annotator, purpose) VALUES (?, ?, '[[5,7]]', 'm', 'queue')",
            rows,
        )
    campaign.annotate("push", "--limit", 1, "--best-first")
    campaign.configure(annotate={"annotators_per_item": 2, "prefill": True, "blind_share": 0.4})
    campaign.annotate("push")
    tasks = campaign.tasks(one)
    assert [task["data"]["uid"] for task in tasks] == [item.id for item in campaign.items]
    prefilled = [task["data"]["uid"] for task in tasks if task["predictions"]]
    assert not tasks[0]["predictions"] and 0 < len(prefilled) < 6
    assert [task["data"]["uid"] for task in campaign.tasks(two) if task["predictions"]] == prefilled

    for person in (one, two):
        campaign.work(person)
    campaign.annotate("pull")
    assert campaign.query("SELECT item FROM annotations WHERE prefilled") == list(zip(prefilled * 2))
    groups = campaign.json("status")["prefill"]
    assert (groups["prefilled"]["annotations"], groups["blind"]["annotations"]) == (
        2 * len(prefilled),
        14 - 2 * len(prefilled),
    )
    assert "Prefilled" in campaign.annotate("status").out
    summary = campaign.cli("agreement", "-w", campaign.root, "--json").json()
    assert summary["prefill"]["prefilled"]["items"] == len(prefilled)


def test_a_suspected_label_goes_to_an_adjudicator_whose_spans_replace_it(campaign, manager):
    campaign.begin(items=2, people=1)
    suspected, _ = campaign.items
    with campaign.open() as workspace:
        for item, send in zip(campaign.items, (1, 0), strict=True):
            add_label(
                workspace, Example(item.id, item.question, item.context, spans_of(item.context, "九点")), "imported"
            )
            workspace.insert("suggestions", item=item.id, annotator="m", purpose="doubt", score=3, spans="[[5,7]]")
            if send:
                workspace.insert("referrals", item=item.id)
    assert campaign.json("push")["tasks"] == 1
    [task] = manager.tasks(campaign.project(step="adjudication"))
    assert task["predictions"][0]["result"][0]["value"]["text"] == "九点"
    assert "<mark>苹果</mark>" in task["data"]["everyone"]
    manager.submit(task, marking(suspected.context, "苹果"))
    assert campaign.json("push")["tasks"] == 0
    campaign.cli("release", "1", "--valid", 0, "--test", 0, "-w", campaign.root)
    examples = json.loads((campaign.root / "releases/1/train.json").read_bytes())["data"]
    assert sorted((one["origin"], one["spans"][0]["text"]) for one in examples) == [
        ("adjudicator", "苹果"),
        ("dataset", "九点"),
    ]
