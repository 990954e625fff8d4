"""Work whose author's account is not as it was invited still counts."""

import pytest
from campaign_items import ANSWERS, address
from scripted_team import Script, marking

from spanmill.annotate.studio.client import Studio

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


@pytest.fixture
def without_access_control(monkeypatch):
    """The commands take the server for one that spanmill does not run."""
    return lambda: monkeypatch.setattr(Studio, "is_guarded", False)


def test_a_mistyped_address_is_named_with_a_remedy_that_works(campaign, manager, without_access_control):
    meant, _, _ = names = [address(campaign.newcomer()), address(2), address(3)]
    campaign.begin(items=2, people=1)
    campaign.annotate("remove", address(1))
    campaign.annotate("invite", *names)
    campaign.annotate("push")
    typo = Script(campaign.url, meant.replace("annotator", "anotator"))
    typo.account = manager.call("POST", "/api/users/", json={"email": typo.name, "username": typo.name})["id"]
    task = manager.tasks(campaign.project(Script(campaign.url, meant)))[0]
    manager.submit_as(typo, task, marking(task["data"]["context"], *ANSWERS))

    without_access_control()
    remedy = campaign.annotate("pull").err.split("`")[1].split()
    assert remedy == ["annotate", "invite", meant, "--signed-up-as", typo.name]
    assert "has no access control" in campaign.annotate(*remedy[1:]).err
    assert campaign.json("pull")["annotations"] == 1
    status = campaign.json("status")
    assert (status["set_aside"], status["people"][1]["name"], status["people"][1]["done"]) == ({}, meant, 1)


def test_a_link_from_before_access_control_still_signs_up_the_invited_address_alone(campaign, monkeypatch):
    invited, stranger = (Script(campaign.url, address(campaign.newcomer())) for _ in range(2))
    with monkeypatch.context() as before:
        before.setattr(Studio, "is_guarded", False)
        [old] = campaign.json("invite", invited.name)
    assert campaign.json("invite")[0]["link"] != old["link"]
    assert (stranger.enter(old["link"]).status_code, invited.enter(old["link"]).status_code) == (403, 302)


@pytest.mark.parametrize("how", ["removed", "removed elsewhere", "deleted"])
def test_the_unpulled_work_of_someone_removed_in_label_studio_counts(campaign, manager, without_access_control, how):
    campaign.begin(items=2, people=2)
    [leaver] = campaign.invite(campaign.newcomer())
    campaign.annotate("push")
    campaign.work(leaver)
    if how == "deleted":
        manager.call("DELETE", f"/api/users/{leaver.account}/")
    else:
        manager.call("DELETE", f"/api/organizations/1/memberships/{leaver.account}/")
    assert leaver.status("GET", "/api/projects/") in (401, 403)
    if how == "removed elsewhere":
        without_access_control()
    nothing_else = {"decisions": 0, "skips": 0, "set_aside": {}, "passed": [], "failed": [], "paused": []}
    assert campaign.json("pull") == {"annotations": 2} | nothing_else
    assert campaign.json("pull", "--full") == {"annotations": 0} | nothing_else
    assert [(one["state"], one["done"]) for one in campaign.json("status")["people"]][2] == ("left", 2)
    if how == "removed":
        campaign.annotate("invite", leaver.name)
        assert len(campaign.tasks(leaver)) == 2
