"""Campaigns on a real Label Studio."""

import json
import signal
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest
from campaign_items import ANSWERS, address, spans_of
from scripted_team import choosing, flagging, marking, region

from spanmill import Answer, Example, Item, Thread
from spanmill.annotate.studio import client as studio
from spanmill.annotate.studio.pull import Puller
from spanmill.core.store.items import add_item, add_label
from spanmill.core.store.set_aside import set_aside_records
from spanmill.core.store.threads import add_threads

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


def uids(tasks):
    return [task["data"]["uid"] for task in tasks]


def test_four_annotators_take_items_through_the_gate_and_an_adjudicator_to_a_release(campaign, manager, cli):
    people = campaign.begin(items=8, people=4)
    assert campaign.json("push", "--limit", 2)["held_back"] == 6
    assert campaign.json("push")["tasks"] == 18
    assert campaign.json("push")["tasks"] == 0
    given = [set(uids(campaign.tasks(person))) for person in people]
    assert [len(items) for items in given] == [6, 6, 6, 6]
    assert all(one & other for one, other in combinations(given, 2))

    disputed, spoilt = campaign.items[:2]
    for person, odd_text in zip(people, ("苹果", "九点", "开门", "葡萄"), strict=True):
        for task in person.stream(campaign.project(person)):
            texts = [odd_text] if task["data"]["uid"] in (disputed.id, spoilt.id) else ANSWERS
            person.submit(task, marking(task["data"]["context"], *texts))
    assert campaign.json("pull")["annotations"] == 24
    assert campaign.json("pull", "--full")["annotations"] == 0
    assert campaign.annotator_counts() == [3] * 8
    assert cli("agreement", "-w", campaign.root, "--json").json()["passed"] == 6

    assert campaign.json("push", "--adjudicate")["tasks"] == 2
    assert campaign.json("push", "--adjudicate")["tasks"] == 0
    for task in manager.stream(campaign.project(step="adjudication")):
        assert task["data"]["everyone"].count("<mark>") == 3
        ruling = marking(disputed.context, "苹果、香", "香蕉", "葡萄")
        manager.submit(task, ruling if task["data"]["uid"] == disputed.id else flagging("bad_context"))
    assert campaign.json("pull")["decisions"] == 2
    assert campaign.json("pull", "--full")["decisions"] == 0

    examples = {example["id"]: example for example in campaign.released("1.0")}
    assert Counter(example["origin"] for example in examples.values()) == {"annotators": 6, "adjudicator": 1}
    assert [span["text"] for span in examples[disputed.id]["spans"]] == ["苹果、香蕉", "葡萄"]
    assert not any(b"example.org" in path.read_bytes() for path in (campaign.root / "releases/1.0").glob("*.*"))
    status = campaign.json("status")
    assert [(one["done"], one["waiting"], one["median_seconds"]) for one in status["people"]] == [(6, 0, 20)] * 4
    assert (status["annotations_left"], status["stuck"], len(status["quality"])) == (0, [], 4)
    assert f"{address(1)}  {campaign.url}/projects/" in campaign.annotate("status").out


def test_unsound_work_is_set_aside_with_its_reason_and_the_item_is_assigned_again(campaign, manager):
    one, two, _ = campaign.begin(items=8, people=3)
    campaign.annotate("push")
    tasks = campaign.tasks(one)
    right = [marking(task["data"]["context"], *ANSWERS) for task in tasks]
    manager.submit_as(one, tasks[0], right[0], editor=two)
    manager.submit_as(one, tasks[1], right[1][:1])
    manager.submit_as(one, tasks[1], right[1])
    one.skip(tasks[2], right[2])
    manager.submit_as(one, tasks[3], right[3] + flagging("no_answer"))
    manager.submit_as(one, tasks[4], [region("别的文字", 0, 2)])
    one.submit(tasks[5], right[5])
    manager.call("PATCH", f"/api/tasks/{tasks[5]['id']}/", json={"data": tasks[5]["data"] | {"context": "改过的文字"}})
    manager.submit(tasks[6], right[6])
    one.submit(tasks[7], right[7])
    manager.submit_as(two, tasks[7], right[7])
    manager.call(
        "POST", f"/api/projects/{campaign.project(one)}/import", json=[{"question": "谁？", "context": "他。"}]
    )
    one.submit(campaign.tasks(one)[-1], flagging("no_answer"))

    pulled = campaign.json("pull")
    reasons = "cross_edited duplicate spans_on_skip no_answer_with_spans wrong_offset text_edited not_on_team"
    assert pulled["set_aside"] == dict.fromkeys([*reasons.split(), "not_blind", "unknown_task"], 1)
    assert campaign.marked_texts() == [list(ANSWERS)] * 2
    with campaign.open() as workspace:
        [both] = [record for record in set_aside_records(workspace) if record.reason == "no_answer_with_spans"]
    assert (both.annotator, both.item) == (one.name, tasks[3]["data"]["uid"])
    assert campaign.json("pull", "--full")["set_aside"] == {}

    campaign.invite(4, 5)
    campaign.annotate("push")
    for person in campaign.people:
        campaign.work(person)
    campaign.annotate("pull")
    assert campaign.annotator_counts() == [3] * 8


def test_a_changed_annotation_keeps_its_versions_and_a_deleted_project_deletes_nothing(campaign, manager):
    one, *_ = campaign.begin(items=3, people=3)
    campaign.annotate("push")
    task = campaign.tasks(one)[0]
    first = one.submit(task, marking(task["data"]["context"], "苹果"))
    campaign.annotate("pull")
    one.edit(first, marking(task["data"]["context"], *ANSWERS))
    assert campaign.json("pull")["annotations"] == 1
    versions = "SELECT json_array_length(spans), current FROM annotations"
    assert campaign.query(versions) == [(1, 0), (3, 1)]

    manager.call("DELETE", f"/api/tasks/{campaign.tasks(one)[-1]['id']}/")
    assert campaign.json("push")["tasks"] == 1
    manager.call("DELETE", f"/api/projects/{campaign.project(one)}/")
    assert "is gone from" in campaign.annotate("pull").err
    assert campaign.query(versions) == [(1, 0), (3, 1)]
    assert campaign.json("push")["tasks"] == 2
    assert task["data"]["uid"] not in uids(campaign.tasks(one))


def test_a_pull_reads_only_what_changed_and_reads_it_in_pages(campaign, manager, monkeypatch):
    monkeypatch.setattr(studio, "PAGE_SIZE", 2)
    one, *_ = campaign.begin(items=5, people=3)
    campaign.annotate("push")
    read, take = [], Puller.take
    monkeypatch.setattr(Puller, "take", lambda *given: read.append(given[-1]["id"]) or take(*given))
    task = campaign.tasks(one)[3]
    one.submit(task, flagging("no_answer"))
    with campaign.open() as workspace:  # A pull reaches back some seconds, and this test is quicker than that.
        moment = manager.tasks(campaign.project(one))[3]["annotations"][0]["created_at"]
        workspace.db.execute("UPDATE studio_projects SET pulled_at = ?", (moment,))
    assert campaign.json("pull")["annotations"] == 1
    assert read == [task["id"]]
    campaign.annotate("pull", "--full")
    assert len(set(read)) == 15


def test_work_that_was_skipped_stalled_left_or_excluded_goes_to_somebody_else(campaign, manager):
    skipper, sleeper, leaver, careless = campaign.begin(items=4, people=4)
    campaign.annotate("push")
    skipped = campaign.tasks(skipper)[0]
    skipper.skip(skipped)
    campaign.work(careless, "开门")
    late = campaign.tasks(leaver)[0]
    leaver.submit(late, marking(late["data"]["context"], *ANSWERS))
    campaign.annotate("remove", leaver.name)
    campaign.configure(agreement={"exclude": [careless.name]})
    with campaign.open() as workspace:
        long_ago = "2020-01-01T00:00:00.000000Z"
        workspace.db.execute("UPDATE studio_tasks SET pushed_at = ?", (long_ago,))
        workspace.db.execute("UPDATE team SET active_at = ?", (long_ago,))
    campaign.annotate("pull")
    assert any("has submitted nothing" in line for line in campaign.json("status")["stuck"])

    newcomers = campaign.invite(5, 6, 7)
    assert campaign.json("push")["stalled"] == [sleeper.name]
    assert campaign.tasks(sleeper) == []
    assert uids(manager.tasks(campaign.project(leaver))) == uids([late])
    assert len(manager.tasks(campaign.project(careless))) == 3
    assert uids(campaign.tasks(skipper)).count(skipped["data"]["uid"]) == 1
    for person in (skipper, *newcomers):
        campaign.work(person)
    campaign.annotate("pull")
    marks = campaign.root / "marks.jsonl"
    campaign.annotate("export", marks)
    assert [len(json.loads(line)["annotations"]) for line in marks.read_text("utf-8").splitlines()] == [3] * 4
    assert campaign.json("push")["tasks"] == 0


def test_a_shared_project_fills_each_task_and_a_blocked_slot_goes_to_a_personal_one(campaign, manager):
    campaign.configure(annotate={"projects": "shared"})
    one, two, three = campaign.begin(items=3, people=3)
    assert campaign.json("push")["tasks"] == 3
    shared = campaign.project()
    spoilt, skipped, _ = one.tasks(shared)
    manager.submit_as(three, spoilt, [region("别的文字", 0, 2)])
    three.skip(skipped)
    for person in (one, two, three):
        campaign.work(person, project=shared)
    pushed = campaign.json("push")
    assert (pushed["tasks"], pushed["unstaffed"]) == (1, 1)
    assert uids(campaign.tasks(three)) == uids([spoilt])
    assert any("Invite one more" in line for line in campaign.json("status")["stuck"])

    campaign.work(three)
    [four] = campaign.invite(4)
    assert campaign.json("push")["tasks"] == 0
    campaign.work(four, project=shared)
    campaign.annotate("pull")
    assert campaign.annotator_counts() == [3] * 3


def test_gold_looks_like_any_task_and_personal_details_are_masked_without_moving_offsets(campaign):
    campaign.configure(annotate={"gold_share": 0.5})
    one, *_ = campaign.begin(items=1, people=3)
    private = Item("private", "怎么订货？", "拨打\x0013812345678\n或写信到 shop@example.org，买苹果、香蕉、葡萄。")
    gold = Item("gold-1", "集市卖什么？", "集市上有苹果、香蕉和葡萄。")
    with campaign.open() as workspace:
        add_item(workspace, private)
        add_item(workspace, gold, "gold")
        add_label(workspace, Example(gold.id, gold.question, gold.context, spans_of(gold.context, *ANSWERS)), "gold")
    campaign.annotate("push")
    tasks = campaign.tasks(one)
    assert len(tasks) == 3
    assert {(tuple(task["data"]), len(task["data"]["uid"])) for task in tasks} == {
        (("uid", "question", "description", "headings", "context"), 16)
    }
    assert not any(secret in json.dumps(tasks) for secret in ("gold", "13812345678", "shop@"))

    for task in tasks:
        context = task["data"]["context"]
        one.submit(task, [region(context, 3, 18)] if "*" in context else marking(context, *ANSWERS))
    assert campaign.json("pull")["annotations"] == 3
    assert "13812345678\\n或写信" in campaign.cli("explain", "private", "-w", campaign.root).out
    assert campaign.json("status")["quality"][0]["gold_f1"] in (1, 100)
    assert campaign.json("push")["tasks"] == 0


def test_only_chosen_contexts_go_on_to_span_marking(campaign, manager):
    campaign.configure(annotate={"choose_contexts": True})
    texts = (
        "常见的有苹果、香蕉和葡萄，<b>都很甜</b>，超市里一年四季都买得到。",
        "我平时不怎么吃水果，所以实在说不上来，你还是问问别人吧。",
    )
    with campaign.open() as workspace:
        add_threads(workspace, [Thread("北方有哪些常见的水果？", tuple(Answer(text, likes=9) for text in texts))])
    campaign.cli("select", "-w", campaign.root)
    one, *_ = campaign.invite(1, 2, 3)
    assert [(row["step"], row["tasks"]) for row in campaign.json("push")["projects"]] == [("context", 1)]
    [task] = manager.tasks(campaign.project(step="context"))
    good, _, none = task["data"]["candidates"]
    manager.submit(task, choosing("best", "question", good["alias"], none["alias"]))
    assert campaign.json("pull")["set_aside"] == {"undecided": 1}
    assert campaign.json("push")["tasks"] == 1
    manager.submit(manager.tasks(campaign.project(step="context"))[-1], choosing("best", "question", good["alias"]))
    (campaign.root / "guidelines-context.md").write_text("只选最好的一条。", "utf-8")
    assert campaign.json("push")["tasks"] == 3
    assert "只选最好" in manager.call("GET", f"/api/projects/{campaign.project(step='context')}/")["expert_instruction"]
    assert [task["data"]["context"] for task in campaign.tasks(one)] == [texts[0]]
    assert campaign.json("status")["items"] == {"not_chosen": 1, "spans": 1}


# Runs the command in small batches, and is killed just after its Nth call of a method.
KILLED = """
import os, signal, sys
from spanmill.annotate.studio import client as studio, pull, push
from spanmill.cli.main import main

studio.PAGE_SIZE = push.PAGE_SIZE = 2
name, calls = sys.argv[1], [int(sys.argv[2])]
owner = pull.Puller if name == "take" else studio.Studio
method = getattr(owner, name)

def then_die(*given, **named):
    method(*given, **named)
    calls[0] -= 1
    if not calls[0]:
        os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, then_die)
main(sys.argv[3:])
"""


def kill_during(campaign, method, call, *arguments):
    command = [sys.executable, "-P", "-c", KILLED, method, str(call), "annotate", *arguments, "-w", campaign.root]
    assert subprocess.run(command).returncode == -signal.SIGKILL


def test_a_killed_push_and_a_killed_pull_leave_exactly_the_right_tasks_and_annotations(campaign, manager):
    campaign.configure(annotate={"projects": "shared"})
    people = campaign.begin(items=5, people=3)
    campaign.configure()
    before = manager.call("GET", "/api/projects/")["count"]
    kill_during(campaign, "create_project", 2, "push")
    kill_during(campaign, "import_tasks", 4, "push")
    assert campaign.json("push")["tasks"] == 8
    assert manager.call("GET", "/api/projects/")["count"] == before + 3
    # As if the server had been still at work on the killed push's request when the next one looked.
    manager.call(
        "POST", f"/api/projects/{campaign.project(people[0])}/import", json=[campaign.tasks(people[0])[0]["data"]]
    )
    campaign.annotate("push")
    for person in people:
        assert sorted(uids(campaign.tasks(person))) == sorted(item.id for item in campaign.items)
        campaign.work(person)

    kill_during(campaign, "take", 9, "pull")
    stored = len(campaign.query("SELECT * FROM annotations"))
    assert 0 < stored < 9
    assert campaign.json("pull")["annotations"] == 15 - stored
    assert campaign.query("SELECT count(*), sum(current) FROM annotations") == [(15, 15)]


def test_tasks_written_as_files_import_into_label_studio_and_its_export_comes_back(campaign, manager, tmp_path):
    [one] = campaign.begin(items=2, people=1)
    campaign.annotate("tasks", tmp_path / "out")
    settings = {
        "title": "by hand",
        "description": "team",
        "label_config": (tmp_path / "out/screen.xml").read_text("utf-8"),
    }
    project = manager.call("POST", "/api/projects/", json=settings)["id"]
    manager.call(
        "POST",
        f"/api/projects/{project}/import",
        files={"file": ("tasks.json", (tmp_path / "out/tasks.json").read_bytes())},
    )
    campaign.work(one, project=project)
    campaign.invite(1)
    for form, name in (("JSON", "full.json"), ("JSON_MIN", "min.json"), ("CSV", "rows.csv")):
        (tmp_path / name).write_bytes(manager.http.get(f"/api/projects/{project}/export?exportType={form}").content)
        campaign.cli("import", tmp_path / name, "-w", campaign.root)
        assert campaign.query("SELECT count(*) FROM items") == [(2,)]
        query = "SELECT name, json_array_length(spans) FROM annotations JOIN annotators ON pseudonym = annotator"
        assert campaign.query(query) == [(one.name, 3)] * 2
