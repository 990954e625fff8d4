"""The screens, in a real browser on a real Label Studio."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from campaign_items import ANSWERS, address, annotate, spans_of
from editor_page import (
    TEXT,
    close_guidelines,
    delete_span,
    drag,
    enter,
    is_saving,
    keep_picture,
    refuses,
    resume_session,
    span,
    submit,
    swipe,
)

from spanmill import Answer, Item, Thread
from spanmill.core.store.items import add_item
from spanmill.core.store.threads import add_threads

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]

QUESTION = "𠮷田的小店卖哪些吃的？<img src=x onerror=window.ran=1>"
DESCRIPTION = "周末想去，预算 $30。<script>window.ran=1</script>电话 13812345678。"
CONTEXT = "😀 𠮷田家卖𠮷祥牛肉饭、咖喱饭🍛，\n还有<b>招牌</b>拉面和冬天才有的热\n红豆汤。👨‍👩‍👧 周末另有煎饺烧卖。"
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser(lacking):
    chromium = shutil.which("chromium") or lacking("Chromium is not installed: apt-get install chromium")
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh"]):
        lacking("no Chinese font is installed: apt-get install fonts-noto-cjk")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("Playwright is not installed: it is in the extra 'dev'")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def new_page(browser, credentials):
    """Opens another browser. None may run a task's text, leave the server's address, or meet a server error."""
    pages, requests, failures = [], [], []

    def open_page(device=LAPTOP):
        context = contexts.enter_context(browser.new_context(**device, service_workers="block"))
        context.set_default_timeout(120_000)
        context.on("request", lambda request: requests.append(request.url))
        context.on("response", lambda response: response.status >= 500 and failures.append(response.url))
        pages.append(context.new_page())
        return pages[-1]

    with ExitStack() as contexts:
        yield open_page
        assert not any(page.evaluate("window.ran") for page in pages)
    assert [url for url in requests if not url.startswith((credentials.url, "data:", "blob:"))] == failures == []


@pytest.fixture
def page(new_page):
    return new_page()


def push_items(campaign, name, *items, suggestion=None):
    """For this person and one more. Returns this person's link."""
    campaign.configure(annotate={"annotators_per_item": 2, "prefill": True, "blind_share": 0})
    with campaign.open() as workspace:
        for number, item in enumerate(items):
            add_item(workspace, item)
            spans = [[one.start, one.end] for one in spans_of(item.context, *filter(None, [suggestion]))]
            workspace.insert(
                "suggestions", item=item.id, purpose="queue", score=-number, spans=json.dumps(spans), annotator="tagger"
            )
    link = campaign.json("invite", name, address(2))[0]["link"]
    campaign.annotate("push")
    return link


def tasks_left(page, count):
    page.locator(f".lsf-current-task[data-left*=' {count} left']").wait_for()


def test_an_annotator_signs_up_marks_exactly_and_is_told_what_goes_wrong(campaign, page):
    name = address(campaign.newcomer())
    items = [Item("a", QUESTION, CONTEXT, description=DESCRIPTION), Item("b", "哪天？", "周一和周五。")]
    page.goto(push_items(campaign, name, *items, Item("c", "谁？", "没有人。")))
    assert page.input_value("#email") == name
    enter(page, name.replace("annotator", "anotator"))
    page.get_by_text("not for that address").wait_for()
    keep_picture(page, "sign-up")
    enter(page, name)
    close_guidelines(page, picture="guidelines")
    tasks_left(page, 3)
    assert page.locator(".spanmill-description").inner_text() == DESCRIPTION.replace("13812345678", "*" * 11)
    assert page.locator(TEXT).bounding_box()["width"] > 1200

    texts = ["𠮷祥牛肉饭", "咖喱饭🍛", "<b>招牌</b>拉面", "热\n红豆汤", "煎饺", "烧卖"]
    for text in [*texts[:2], "周末"]:
        drag(page, CONTEXT, text)
    delete_span(page, "周末")  # That switches the label off too.
    for text in texts[2:]:
        drag(page, CONTEXT, text)
    keep_picture(page, "spans")
    page.keyboard.press("n")
    assert refuses(page, "cannot go with marked spans", picture="spans-conflict")
    page.keyboard.press("n")
    submit(page)
    notice = page.get_by_text("Annotation saved successfully").first.bounding_box()
    assert notice["y"] + notice["height"] < page.locator(".spanmill-controls").bounding_box()["y"]
    tasks_left(page, 2)
    page.get_by_test_id("prev-task").click()
    delete_span(page, texts.pop())
    submit(page)

    page.reload()
    tasks_left(page, 2)
    drag(page, items[1].context, "周一")
    assert page.locator(".lsf-modal-ls__body").count() == 0

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/annotations?*", lose_the_answer)
    page.keyboard.press("Control+Enter")
    page.get_by_text("The server does not answer").wait_for()
    keep_picture(page, "server-down")
    page.unroute("**/annotations?*")
    tasks_left(page, 1)
    assert page.locator(".spanmill-banner").is_hidden()

    campaign.annotate("remove", name)
    page.keyboard.press("n")
    page.keyboard.press("Control+Enter")
    page.get_by_text("no longer on the team").first.wait_for()
    keep_picture(page, "removed")
    assert campaign.json("pull")["set_aside"] == {}
    assert campaign.marked_texts() == [texts, ["周一"]]


def test_a_finger_marks_and_deletes_spans_on_a_tablet(campaign, new_page):
    [person], page = campaign.invite(campaign.newcomer()), new_page(TABLET)
    context = "Take green tea, rice crackers and fruit.\n也可以带上绿豆糕和酸梅汤。"
    resume_session(page, person)
    page.goto(push_items(campaign, person.name, Item("picnic", "野餐带什么？What to take?", context)))
    close_guidelines(page)
    assert page.get_by_text("Swipe along the words").is_visible()
    for text in ("reen te", "也可以", "绿豆糕"):
        swipe(page, context, text)
    span(page, "也可以").tap()
    keep_picture(page, "touch")
    page.get_by_role("button", name="删除 Delete").tap()
    # As a long press and its handles leave it.
    page.evaluate("window.find('酸梅汤')")
    page.get_by_role("button", name="标记 Mark").tap()
    page.get_by_test_id("bottombar-submit-button").tap()
    page.get_by_text("Nothing waits for you now").wait_for()
    keep_picture(page, "finished")
    campaign.annotate("pull")
    assert campaign.marked_texts() == [["green tea", "绿豆糕", "酸梅汤"]]


def test_three_people_arrive_and_submit_at_once(campaign, new_page):
    campaign.configure(annotate={"projects": "shared"})
    campaign.begin(items=2, people=0)
    people = campaign.invite(*(campaign.newcomer() for _ in range(3)))
    [pushed], pages = campaign.json("push")["projects"], [new_page() for _ in people]
    for page, person in zip(pages, people, strict=True):
        resume_session(page, person)
        page.goto(pushed["link"], wait_until="commit")
    for page in pages:
        close_guidelines(page)
    for left in (2, 1):
        for page in pages:
            tasks_left(page, left)
            page.wait_for_function("!Htx.isLoading && !Htx.isSubmitting")
            assert page.locator(".htx-highlight").count() == 0
            drag(page, page.locator(TEXT).inner_text(), ANSWERS[left])
        for page in pages:
            page.keyboard.press("Control+Enter")
    for page in pages:
        page.get_by_text("Nothing waits for you now").wait_for()
    assert campaign.json("pull") == {"annotations": 6, "decisions": 0, "skips": 0, "set_aside": {}}


def test_prefill_shows_and_a_banner_stops_vanishing_drags_on_a_server_without_our_script(campaign, page):
    def without_script(route):
        response = route.fetch()
        ours = re.compile('<style id="spanmill".*?</script>', re.DOTALL)
        route.fulfill(response=response, body=ours.sub("", response.text()))

    [person] = campaign.invite(1)
    link = push_items(campaign, person.name, Item("awkward", QUESTION, CONTEXT), suggestion="𠮷祥牛肉饭")
    page.route("**/data?labeling=1", without_script)
    resume_session(page, person)
    page.goto(link)
    banner = page.get_by_text("Marking is off")
    span(page, "𠮷祥牛肉饭").wait_for()
    assert not banner.is_visible()
    drag(page, CONTEXT, "咖喱饭")
    banner.wait_for()
    keep_picture(page, "banner")
    page.keyboard.press("a")
    banner.wait_for(state="hidden")
    drag(page, CONTEXT, "煎饺")
    submit(page)
    campaign.annotate("pull")
    assert campaign.marked_texts() == [["𠮷祥牛肉饭", "咖喱饭", "煎饺"]]


def test_a_reviewers_one_link_leads_to_choosing_contexts_and_to_adjudicating(campaign, page):
    filler = "这家店开了很多年，老板待人和气，每到饭点门口就排起长队，附近的学生和上班的人都爱来。"
    context = f"店里有咖喱饭和<b>招牌</b>拉面。{filler * 5}冬天还有红豆汤。{filler * 6}周末另有煎饺。"
    item = Item("long", QUESTION, context)
    texts = (
        "先淘米，这一步<img src=x onerror=window.ran=1>不能省，再加水焖煮。" * 3,
        "我从来不做饭，都去食堂，实在说不上来。" * 2,
    )
    campaign.configure(agreement={"merge": "majority"}, annotate={"choose_contexts": True})
    with campaign.open() as workspace:
        add_item(workspace, item)
        for number, text in enumerate(("<b>招牌</b>拉面", "冬天还有红豆汤", "周末另有煎饺")):
            annotate(workspace, item, address(number), "咖喱饭", text, *["红豆汤"] * (number == 2))
        add_threads(
            workspace, [Thread("如何煮米饭？", tuple(Answer(text, 9) for text in texts), description="没有电饭锅。")]
        )
    campaign.cli("select", "-w", campaign.root)
    [invited] = campaign.json("invite", address(campaign.newcomer()), "--reviewer")
    campaign.annotate("push", "--adjudicate")
    page.goto(invited["link"])
    enter(page, invited["name"])

    assert "Drag" not in close_guidelines(page, "Choosing contexts", picture="guidelines-context")
    page.keyboard.press("1")
    page.keyboard.press("3")
    assert refuses(page, "cannot go with a context", picture="context")
    tick = """box => {
        const tick = getComputedStyle(box, "::after");
        return parseFloat(tick.top) + parseFloat(tick.height) / 2 <= box.offsetHeight && tick.position === "absolute";
    }"""
    assert page.locator(".ant-checkbox-checked .ant-checkbox-inner").first.evaluate(tick)
    page.keyboard.press("3")
    submit(page)

    close_guidelines(page, "Adjudicating", picture="guidelines-adjudication")
    span(page, "咖喱饭").wait_for()
    assert len(context) > 480
    buttons = page.locator(".lsf-bottombar").bounding_box()["y"]
    marks = [mark.bounding_box() for mark in page.locator(".spanmill-lane mark").all()]
    assert len(marks) == 7 and all(mark["y"] + mark["height"] < buttons for mark in marks)
    drag(page, context, "煎饺")
    keep_picture(page, "adjudication")
    page.keyboard.press("n")
    assert refuses(page, "cannot go with marked spans")
    page.keyboard.press("n")
    submit(page)
    page.get_by_text("Nothing waits for you now").wait_for()

    assert campaign.json("pull")["decisions"] == 2
    assert re.search("Adjudicated: .*'咖喱饭'.*'煎饺'", campaign.explain("long"))
    [reviewer] = campaign.json("status")["people"]
    assert (reviewer["decisions"], reviewer["link"]) == (3, f"{campaign.url}/work/")


def test_a_reviewer_corrects_a_page_and_the_manager_overrules_them_on_another(campaign, credentials, new_page):
    campaign.configure("webqa")
    text = "淘洗大米\n这一步<img src=x onerror=window.ran=1>不能省。\n相关推荐\n加水焖煮\n看好火候，很快就能上桌。"
    noodles = "烧开清水\n水要宽，火要大，不要着急。\n下面搅散\n看好火候，很快就能上桌。"
    threads = [
        Thread("如何煮米饭？", (Answer(text, spans=spans_of(text, "淘洗大米", "相关推荐"), confidence=0.2),)),
        Thread("如何煮面条？", (Answer(noodles, spans=spans_of(noodles, "烧开清水", "下面搅散"), confidence=0.9),)),
    ]
    with campaign.open() as workspace:
        add_threads(workspace, threads)
    campaign.cli("select", "-w", campaign.root)
    [reviewer], page = campaign.invite(9, options=["--reviewer"]), new_page()
    [pushed] = campaign.json("push")["projects"]
    resume_session(page, reviewer)
    page.goto(pushed["link"])
    assert "Press N to reject" in close_guidelines(page, "Reviewing answers", picture="guidelines-page")
    for heading in ("相关推荐", "淘洗大米"):
        delete_span(page, heading)
    page.keyboard.press("y")
    assert refuses(page, "no span to accept")
    for heading in ("淘洗大米", "加水焖煮"):
        drag(page, text, heading)
    keep_picture(page, "page")
    submit(page)
    span(page, "烧开清水").wait_for()
    page.keyboard.press("y")
    submit(page)

    page = new_page()
    page.goto(f"{campaign.url}/projects/{pushed['project']}/data?task={reviewer.tasks(pushed['project'])[1]['id']}")
    enter(page, credentials.email, credentials.password)
    span(page, "烧开清水").wait_for()
    page.get_by_text("拒绝 Reject").click()
    keep_picture(page, "manager")
    with page.expect_response(is_saving):
        page.get_by_test_id("bottombar-update-button").click()
    assert campaign.json("pull") == {"annotations": 0, "decisions": 2, "skips": 0, "set_aside": {}}
    [example] = campaign.released()
    assert (example["origin"], [one["text"] for one in example["spans"]]) == ("reviewer", ["淘洗大米", "加水焖煮"])


def test_a_rater_sees_each_span_where_it_stands_and_scores_it(campaign, page, tmp_path):
    context = "Instead of coffee, drink tea or <b>milk</b>."
    gold = {"id": "1", "question": "What to drink?", "context": context, "spans": []}
    (tmp_path / "gold.json").write_text(json.dumps({"version": "1", "data": [gold]}))
    (tmp_path / "system.json").write_text(json.dumps({"1": ["tea", "<b>milk</b>"]}))
    [rater] = campaign.invite(1)
    [pushed] = campaign.json("rate", tmp_path / "gold.json", f"system={tmp_path / 'system.json'}")
    resume_session(page, rater)
    page.goto(pushed["link"])
    close_guidelines(page, "每题是某个系统", picture="guidelines-ratings")
    assert "drink <mark>tea</mark>" in page.locator(".spanmill-view").inner_html()
    for text, scores in (("tea", (5, 4, 3)), ("<b>milk</b>", (2, 1, 3))):
        span(page, text).click()
        page.keyboard.press("Backspace")  # Must not get the rater out of rating it.
        for row, score in enumerate(scores):
            page.locator(".ant-rate").nth(row).locator("li").nth(score - 1).click()
    star = page.locator(".ant-rate-star-full .ant-rate-star-second").last
    assert star.evaluate("star => getComputedStyle(star, '::after').content") == '"★"'
    page.keyboard.press("4")
    keep_picture(page, "ratings")
    submit(page)
    assert [figure["mean"] for figure in campaign.json("ratings")["systems"]["system"].values()] == [3.5, 2.5, 3, 4]
