"""Access control on the server that `annotate serve` runs."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import pytest
from campaign_items import ANSWERS, address
from scripted_team import Script, flagging, marking

from spanmill import Pipeline
from spanmill.annotate.studio.screens import screen
from spanmill.core.progress import SILENT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]

# All that answers an annotator who names no task or project of their own.
PUBLIC = ["user/login/", "user/signup/", "logout/?$", "health/", "api/token/refresh/", r"favicon\.ico$"]
ABOUT_THEMSELVES = ["$", "work/", "work/list/", "projects/", "api/projects/", "api/current-user/whoami"]


def right(task):
    return marking(task["data"]["context"], *ANSWERS)


def test_every_route_is_closed_to_an_annotator_unless_it_is_listed_here(campaign, tmp_path):
    script = Path(__file__).parents[1] / "support/studio_routes.py"
    listing = subprocess.check_output([sys.executable, "-P", script, tmp_path])
    routes = json.loads(listing.splitlines()[-1])
    assert len(routes) > 300 and ["api/spanmill/roster/", "/api/spanmill/roster/"] in routes
    [person] = campaign.invite(1)
    token = person.http.cookies["csrftoken"]

    def is_answered(method, path):
        text = person.http.request(method, path, json={}, headers={"X-CSRFToken": token}).text
        return "not part of your work" not in text and "was taken back" not in text

    with ThreadPoolExecutor(4) as tabs:
        tried = [
            (method, route, tabs.submit(is_answered, method, path))
            for route, path in routes
            for method in (("GET", "POST", "PUT", "PATCH", "DELETE") if route.startswith("api/") else ("GET", "POST"))
            if route not in PUBLIC
        ]
    answered = {(method, route) for method, route, outcome in tried if outcome.result()}
    assert answered == {("GET", route) for route in ABOUT_THEMSELVES}
    stranger = Script(campaign.url)
    assert {stranger.status("GET", path) for route, path in routes if route in ABOUT_THEMSELVES} == {302, 401}


@pytest.mark.parametrize("layout", ["personal", "shared"])
def test_an_annotator_reaches_their_own_work_and_no_trace_of_a_colleagues(campaign, manager, layout):
    campaign.configure(annotate={"projects": layout, "annotators_per_item": 2})
    one, two = campaign.begin(items=1, people=2)
    campaign.annotate("push")
    theirs, own = (campaign.project(person if layout == "personal" else None) for person in (two, one))
    [task], [own_task] = two.tasks(theirs), one.tasks(own)
    annotation = two.submit(task, [region | {"id": "colleague"} for region in right(task)])

    closed = [f"/api/annotations/{annotation['id']}/", f"/api/projects/{own}/export"]
    closed += [f"/api/dm/actions?project={own}&id=delete_tasks"]
    views = ["spanmill/tasks/{task}/", "tasks/?project={project}&fields=all", "projects/{project}/next/"]
    if layout == "personal":
        closed += [f"/api/{view}".format(task=task["id"], project=theirs) for view in views]
        closed += [f"/api/tasks/{task['id']}/annotations/", f"/api/spanmill/tasks/{task['id']}/hold/"]
        closed += [f"/projects/{theirs}/data?labeling=1"]
    for path in closed:
        methods = ("POST",) if "delete_tasks" in path else ("GET", "POST", "PUT", "PATCH", "DELETE")
        assert {one.status(method, path, json={"result": right(task)}) for method in methods} == {403}, path
    for view in views:
        seen = json.dumps(one.call("GET", f"/api/{view}".format(task=own_task["id"], project=own)))
        assert "colleague" not in seen and two.name not in seen, view
    assert one.status("PATCH", f"/api/tasks/{own_task['id']}/", json={"data": {}}) == 403
    assert [project["id"] for project in one.call("GET", "/api/projects/")["results"]].count(theirs) == (own == theirs)

    # A filter could spell out a colleague's spans, and a body could name another author or project.
    nothing = {"filter": "filter:tasks:annotations_results", "operator": "contains", "type": "String", "value": "无"}
    query = {"project": own, "query": json.dumps({"filters": {"conjunction": "and", "items": [nothing]}})}
    listed = one.call("GET", "/api/tasks/", params=query, json={"project": theirs})["tasks"]
    assert [found["id"] for found in listed] == [own_task["id"]]
    made = one.submit(own_task, right(task), completed_by=two.account, ground_truth=True)
    assert made["completed_by"] == one.account
    assert itemgetter("annotations", "set_aside")(campaign.json("pull")) == (2, {})


def test_a_shared_task_that_is_left_open_goes_to_a_colleague_unless_its_hold_is_renewed(campaign, manager):
    campaign.configure(annotate={"projects": "shared", "annotators_per_item": 2})
    working, away, waiting = campaign.begin(items=1, people=3)
    campaign.annotate("push")
    following = f"/api/projects/{campaign.project()}/next/"
    [task] = {person.call("GET", following)["id"] for person in (working, away)}
    assert waiting.status("GET", following) == 404
    with closing(sqlite3.connect(manager.database, timeout=60)) as db, db:
        db.execute("UPDATE tasks_tasklock SET expire_at = datetime(expire_at, '-3 minutes') WHERE task_id = ?", (task,))
    working.call("PUT", f"/api/spanmill/tasks/{task}/hold/")
    assert [person.status("GET", following) for person in (waiting, away, working)] == [200, 404, 200]


def test_reviewers_reach_their_steps_and_annotators_only_if_they_also_review(campaign):
    campaign.configure(annotate={"annotators_per_item": 2})
    one, two = campaign.begin(items=1, people=2)
    [reviewer] = campaign.invite(9, options=["--reviewer"])
    campaign.annotate("push")
    campaign.work(one, "苹果")
    campaign.work(two, "开门")
    campaign.annotate("push", "--adjudicate")
    adjudication, spans = (
        f"/api/tasks/?project={campaign.project(*whose)}" for whose in ((None, "adjudication"), [one])
    )
    assert [person.status("GET", adjudication) for person in (reviewer, one)] == [200, 403]
    assert reviewer.status("GET", spans) == 403
    campaign.invite(1, options=["--also-review"])
    assert (one.status("GET", adjudication), one.status("GET", spans)) == (200, 200)


def test_an_invitation_is_for_one_address_and_ends_on_removal(campaign, manager):
    first, second = (Script(campaign.url, address(campaign.newcomer())) for _ in range(2))
    links = [row["link"] for row in campaign.json("invite", first.name, second.name)]
    assert second.enter(links[0]).status_code == 403
    everyones = manager.call("GET", "/api/invite")["token"]
    assert first.enter(f"/user/signup/?token={everyones}").status_code == 403
    signed_up = first.enter(links[0])
    assert signed_up.headers["location"].startswith(f"{campaign.url.partition(str(signed_up.url.port))[2]}/projects/")
    assert [person["link"] for person in campaign.json("status")["people"]][1] == links[1]

    assert "access have ended" in campaign.annotate("remove", first.name, second.name).err
    assert "no longer on the team" in first.http.get("/").text
    assert second.enter(links[1]).status_code == 403
    again = campaign.json("invite", first.name, second.name)[1]["link"]
    assert (first.status("GET", "/projects/"), second.enter(links[1]).status_code) == (200, 403)
    assert second.enter(again).is_redirect


def test_a_forgotten_password_is_set_anew_once(campaign):
    [forgetful] = campaign.invite(campaign.newcomer())
    [reset] = campaign.json("invite", forgetful.name, "--reset-password")
    assert Script(campaign.url, forgetful.name).enter(reset["link"], "a-new-password").is_redirect
    assert forgetful.status("GET", "/api/projects/") == 401
    assert Script(campaign.url, forgetful.name).enter(reset["link"], "a-third-password").status_code == 400


def test_removal_holds_on_the_workspaces_own_server_without_a_word_to_it(served, credentials, monkeypatch):
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    person = Script(credentials.links, address(int.from_bytes(os.urandom(4))))
    with Pipeline.open(served, progress=SILENT) as pipeline:
        person.enter(pipeline.campaign.invite(person.name)[0].link)
        assert person.status("GET", "/projects/") == 200
        monkeypatch.delattr("spanmill.annotate.studio.client.Studio")
        assert pipeline.campaign.remove(person.name)
    assert person.status("GET", "/projects/") == 403


def test_the_server_refuses_what_a_pull_would_set_aside_and_a_repeated_submit_is_one(campaign, manager, credentials):
    one, *_ = campaign.begin(items=1, people=3)
    campaign.annotate("push")
    [task] = campaign.tasks(one)
    path = f"/api/tasks/{task['id']}/annotations/"
    for flag in ("no_answer", "bad_context"):
        both = one.http.post(path, json={"result": right(task) + flagging(flag)})
        assert (both.status_code, "cannot go with marked spans" in both.text) == (400, True)
    as_json, bad_id = {"Content-Type": "application/json"}, [region | {"id": []} for region in right(task)]
    for unsound in (marking("别的文字", "文字"), [], ["text"], [{"value": {"choices": ["\ud800"]}}], bad_id):
        assert one.status("POST", path, content=json.dumps({"result": unsound}), headers=as_json) == 400
    assert one.status("POST", path, content=json.dumps({"result": right(task)})) == 400  # As a form could send it.
    with ThreadPoolExecutor(4) as tabs:
        saved = list(tabs.map(lambda _: one.submit(task, right(task)), range(4)))
    assert len({annotation["id"] for annotation in saved}) == 1
    assert one.status("POST", path, json={"result": [], "was_cancelled": True}) == 409
    assert itemgetter("annotations", "set_aside")(campaign.json("pull")) == (1, {})
    logged_in = Script(campaign.url, credentials.email)
    logged_in.enter("", credentials.password)
    assert logged_in.status("PATCH", f"/api/annotations/{saved[0]['id']}/", json={"result": right(task)}) == 409
    manager.edit(saved[0], right(task)[:1])
    assert one.status("POST", path, json={"result": right(task)}) == 409


def test_a_project_made_by_hand_opens_to_the_team_if_it_marks_spans(campaign, manager):
    [person], data = campaign.invite(1), {"question": "谁？", "context": "他和她。"}
    other = '<View><Text name="text" value="$context"/></View>'
    for layout, status in ((screen("spans"), 200), (other, 403)):
        settings = {"title": "By hand", "label_config": layout, "description": "team"}
        project = manager.call("POST", "/api/projects/", json=settings)["id"]
        manager.call("POST", f"/api/projects/{project}/import", json=[data])
        served = person.status("GET", f"/api/projects/{project}/next/")
        manager.call("DELETE", f"/api/projects/{project}/")  # It is open to every other test's team.
        assert served == status
