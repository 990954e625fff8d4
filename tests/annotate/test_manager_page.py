"""The manager's page in a real browser, over a campaign that runs by itself.

SPANMILL_TEST_SCREENSHOTS=DIR keeps pictures.
"""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from campaign_items import ANSWERS, add_fruit_items, address
from scripted_team import Script, marking

from spanmill import Pipeline
from spanmill.annotate.studio.access import store_credentials, stored_credentials
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]

MARKUP = "<img src=x onerror=window.ran=1>"


@pytest.fixture
def pipeline(tmp_path):
    settings = {"annotators_per_item": 2, "item_rate": 0.5, "budget": 20, "currency": "CNY"}
    recipe = Recipe.preset(sources={}, annotate=settings, release={"valid": 0, "test": 0})
    with Pipeline.create(tmp_path / MARKUP, recipe, progress=SILENT) as pipeline:
        with pipeline.workspace.writing():
            add_fruit_items(pipeline.workspace, 8)
        yield pipeline


@pytest.fixture
def page(browser, pipeline):
    """Logged in. It may raise no error, and run nobody's text."""
    errors = []
    with pipeline.campaign.serve(port=0) as server, browser.new_context(locale="en-GB") as context:
        context.set_default_timeout(180_000)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.goto(server.manager_url)
        page.fill("#email", server.credentials.email)
        page.fill("#password", server.credentials.password)
        page.keyboard.press("Enter")
        page.get_by_text("Nobody yet").wait_for()
        yield page
        assert not page.evaluate("window.ran")
    assert errors == []


def press(control):
    """Every control is used by keyboard."""
    control.focus()
    control.page.keyboard.press("Enter")


def send(page, form, **fields):
    """Returns what the page then says."""
    for name, value in fields.items():
        page.fill(f"#{form} [name={name}]", str(value))
    press(button := page.locator(f"#{form} button").first)
    button.and_(page.locator(":not([aria-disabled])")).wait_for()
    return page.inner_text(f"#{form} output")


def control(page, action, person):
    return page.get_by_role("button", name=f"{action} {person.name}")


def shows(page, where, text):
    page.locator(where, has_text=text).first.wait_for()


def own_project(person):
    return person.call("GET", "/api/projects/")["results"][0]["id"]


def keep_picture(page, name):
    if folder := os.environ.get("SPANMILL_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"manager-{name}.png"), full_page=True)


def test_the_manager_runs_a_campaign_from_the_page(page, pipeline, cli):
    url = page.url.removesuffix("/manage/")
    shows(page, "#as-of", MARKUP)
    keep_picture(page, "empty")
    assert "not-an-address" in send(page, "invite", addresses="not-an-address")
    send(page, "invite", addresses=f"{address(1)}, {address(2)}，\n{address(3)}")
    one, two, three = team = [Script(url, address(number)) for number in (1, 2, 3)]
    for person in team:
        assert person.enter(page.get_by_role("textbox", name=person.name).input_value()).is_redirect
    assert "Sent 12 tasks. Held back 2 items." in send(page, "push", limit=6)

    # Nobody pulls or pushes from here on: a skipped item goes to the third person, and no new item is begun.
    one.skip(next(one.stream(own_project(one))))
    shows(page, "#events", "Sent 1 task.")
    for person, texts in ((one, ANSWERS), (two, ANSWERS), (three, ["九点开门"])):
        for task in person.stream(own_project(person)):
            person.submit(task, marking(task["data"]["context"], *texts))
    shows(page, "#tiles", "12 / 16")
    shows(page, "#tiles", "6.00 CNY")
    assert "Pulled 0" in cli("annotate", "pull", "-w", pipeline.workspace.root).err

    assert re.search(r"Sent \d tasks", send(page, "adjudicate", limit=2))
    assert re.search(r"Sent \d tasks?", send(page, "audit", size=1))
    press(page.locator("#audit-result"))
    shows(page, "#audit output", "not finished")
    keep_picture(page, "laptop")
    for link in ("Adjudicate now", "Review now", "My work", "Label Studio"):
        assert page.request.get(page.get_by_role("link", name=link).evaluate("link => link.href")).ok

    press(control(page, "Pause", one))
    control(page, "Resume", one).and_(page.locator(":focus")).wait_for()
    assert pipeline.campaign.status().progress.people[0].state == "paused"
    page.keyboard.press("Enter")
    control(page, "Pause", one).wait_for()
    page.once("dialog", lambda question: question.accept())
    for action, expected in (("Link", "/projects/"), ("New password", "token=")):
        press(control(page, action, two))
        assert expected in page.locator("dialog[open] input").input_value()
        press(page.get_by_role("button", name="Close"))
    for reply, status in (("dismiss", 200), ("accept", 403)):
        page.once("dialog", lambda question, reply=reply: getattr(question, reply)())
        press(control(page, "Remove", three))
        control(page, "Remove", three).wait_for(state="visible" if reply == "dismiss" else "detached")
        assert three.status("GET", "/api/projects/") == status

    assert "Saved" in send(page, "guidelines", text=f"# Fruit only\n\n{MARKUP}")
    assert pipeline.campaign.guidelines().startswith("# Fruit only")
    pipeline.campaign.set_guidelines("From a terminal")
    assert "changed elsewhere" in send(page, "guidelines", text="From the page")
    page.once("dialog", lambda question: question.accept())
    with page.expect_response("**/guidelines/"):
        page.select_option("#guidelines select", "adjudication")
    page.locator("#guidelines textarea:enabled").wait_for()
    assert page.input_value("#guidelines textarea") == pipeline.campaign.guidelines("adjudication")

    # An automatic run that fails is shown, until one succeeds.
    own = stored_credentials(pipeline.workspace.root)
    store_credentials(pipeline.workspace.root, replace(own, token="wrong"))
    [done] = two.tasks(own_project(two))[0]["annotations"]
    two.edit(done, done["result"][:1])
    shows(page, "#problems", "refuses the token")
    store_credentials(pipeline.workspace.root, own)
    two.edit(done, done["result"][:2])
    page.get_by_text("refuses the token").wait_for(state="detached")

    page.set_viewport_size({"width": 360, "height": 740})
    press(page.locator("#language"))
    shows(page, "#people", "已移除")
    keep_picture(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.context.clear_cookies()
    shows(page, "#offline", "登录已过期")
