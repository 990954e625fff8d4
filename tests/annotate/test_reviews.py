"""Reviewing pages and imported examples, on a real Label Studio."""

import pytest
from campaign_items import address, fruit_item, spans_of
from scripted_team import choosing, marking

from spanmill import Answer, Example, Thread
from spanmill.core.store.items import add_item, add_label
from spanmill.core.store.threads import add_threads
from spanmill.crawl.parsing.headlines import in_parts

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


def verdict(task, choice, *texts):
    return choosing("verdict", "context", choice) + marking(task["data"]["context"], *texts)


def push_pages(campaign, **confidences):
    campaign.configure("webqa")
    threads = []
    for dish, confidence in confidences.items():
        text = f"备好材料\n{dish * 8}，<i>{dish}</i>。\n开火烧煮\n{dish[::-1] * 8}。\n装盘"
        spans = spans_of(text, "备好材料", "开火烧煮")
        threads.append(
            Thread(f"如何煮{dish}？", (in_parts(Answer(text, spans=spans, confidence=confidence), ("先", "后")),))
        )
    with campaign.open() as workspace:
        add_threads(workspace, threads)
    campaign.cli("select", "-w", campaign.root)
    [reviewer] = campaign.invite(9, options=["--reviewer"])
    campaign.annotate("push")
    return reviewer, reviewer.tasks(campaign.project(step="page"))


def test_the_least_sure_pages_come_first_and_are_accepted_corrected_or_rejected(campaign):
    reviewer, tasks = push_pages(campaign, 米饭=0.9, 面条=0.1, 饺子=0.5)
    assert [task["data"]["question"][3:5] for task in tasks] == ["面条", "饺子", "米饭"]
    reviewer.submit(tasks[0], verdict(tasks[0], "reject"))
    reviewer.submit(tasks[1], verdict(tasks[1], "accept", "备好材料", "开火烧煮", "装盘"))
    reviewer.submit(tasks[2], verdict(tasks[2], "accept", "开火烧煮", "备好材料"))
    assert (campaign.json("pull")["decisions"], campaign.json("pull", "--full")["decisions"]) == (3, 0)
    released = {example["origin"]: example for example in campaign.released()}
    assert {origin: one["parts"] for origin, one in released.items()} == {
        "reviewer": ["先", "后", "后"],
        "structure": ["先", "后"],
    }
    assert "Corrected by a reviewer: 0-4" in campaign.explain(released["reviewer"]["id"])


def test_the_managers_decision_stands_over_a_reviewers_whenever_it_was_made(campaign, manager):
    reviewer, (edited, second, restored) = push_pages(campaign, 米饭=0.1, 面条=0.2, 饺子=0.3)
    accepted = reviewer.submit(edited, verdict(edited, "accept", "备好材料", "开火烧煮"))
    corrected = reviewer.submit(restored, verdict(restored, "accept", "备好材料", "装盘"))
    campaign.annotate("pull")
    manager.edit(accepted, verdict(edited, "reject"))
    manager.edit(corrected, verdict(restored, "accept", "备好材料", "开火烧煮"))
    manager.submit(second, verdict(second, "reject"))
    reviewer.submit(second, verdict(second, "accept", "备好材料", "开火烧煮"))
    assert campaign.json("pull")["set_aside"] == {}
    [example] = campaign.released()
    assert (example["origin"], [span["text"] for span in example["spans"]]) == ("structure", ["备好材料", "开火烧煮"])
    assert campaign.json("status")["other_decisions"] == {"lead@localhost": 3}


def test_an_excluded_reviewers_pages_go_to_somebody_else(campaign):
    careless, (first, second) = push_pages(campaign, 米饭=0.1, 面条=0.2)
    careless.submit(first, verdict(first, "reject"))
    careless.submit(second, verdict(second, "accept", "装盘"))
    campaign.annotate("pull")
    campaign.configure("webqa", agreement={"exclude": [address(9)]})
    [careful] = campaign.invite(8, options=["--reviewer"])
    assert campaign.json("push")["tasks"] == 2
    for task in careful.stream(campaign.project(step="page")):
        careful.submit(task, verdict(task, "accept", "备好材料", "开火烧煮"))
    assert (campaign.json("pull")["decisions"], campaign.json("pull", "--full")["decisions"]) == (2, 0)
    assert [[span["text"] for span in one["spans"]] for one in campaign.released()] == [["备好材料", "开火烧煮"]] * 2


def test_people_check_and_correct_an_imported_dataset(campaign):
    campaign.configure(annotate={"review_imported": True}, release={"variant": "expand"})
    given = {"right": ("苹果", "香蕉"), "short": ("苹果",), "invented": ("九点",), "empty": ()}
    with campaign.open() as workspace:
        for number, (name, texts) in enumerate(given.items()):
            context = fruit_item(number).context
            example = Example(name, f"{name}?", context, spans_of(context, *texts))
            add_item(workspace, example.item)
            add_label(workspace, example, "imported")
    [reviewer] = campaign.invite(9, options=["--reviewer"])
    assert campaign.json("push")["tasks"] == 4
    for task in reviewer.stream(campaign.project(step="page")):
        has_answer = task["data"]["question"] in ("right?", "short?")
        reviewer.submit(task, verdict(task, "accept", "苹果", "香蕉") if has_answer else verdict(task, "no_answer"))
    campaign.annotate("pull")
    assert {one["id"]: (one["origin"], len(one["spans"])) for one in campaign.released()} == {
        "right": ("dataset", 2),
        "short": ("reviewer", 2),
        "invented": ("reviewer", 0),
        "empty": ("dataset", 0),
    }
