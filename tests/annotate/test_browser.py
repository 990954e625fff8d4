"""The screens, in a real browser on a real Label Studio. SPANMILL_TEST_SCREENSHOTS=DIR keeps pictures of them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from campaign_items import address, annotate, spans_of, write_systems
from scripted_team import PASSWORD

from spanmill import Answer, Item, Thread
from spanmill.core.store.annotations import annotated_items
from spanmill.core.store.items import add_item
from spanmill.core.store.threads import add_threads

pytestmark = pytest.mark.xdist_group("studio")

QUESTION = "𠮷田的小店卖哪些吃的？<img src=x onerror=window.ran=1>"
CONTEXT = "😀 𠮷田家卖𠮷祥牛肉饭、咖喱饭🍛，\n还有<b>招牌</b>拉面和冬天才有的热\n红豆汤。👨‍👩‍👧 周末另有煎饺烧卖。"
TEXT = ".spanmill-context .lsf-htx-richtext"

# Where the mouse must go to be at the left or right edge of the character at a code-point offset.
EDGE = """(box, [offset, side]) => {
    const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
    for (let node; (node = walker.nextNode()); ) {
        const characters = node.nodeName === "BR" ? ["\\n"] : [...(node.nodeValue ?? "")];
        if (offset < characters.length) {
            const range = document.createRange();
            range.setStart(node, characters.slice(0, offset).join("").length);
            range.setEnd(node, characters.slice(0, offset + 1).join("").length);
            const { left, right, top, bottom } = range.getBoundingClientRect();
            return [side === "left" ? left + 2 : right - 2, (top + bottom) / 2];
        }
        offset -= characters.length;
    }
}"""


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
def page(browser, campaign):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(90_000)
        requests = []
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        yield page
        assert page.evaluate("window.ran") is None
        assert [url for url in requests if not url.startswith((campaign.url, "data:", "blob:"))] == []


def enter(page, link, name, password=PASSWORD):
    page.goto(link)
    page.fill("#email", name)
    page.fill("#password", password)
    page.click("button[type=submit]")


def resume_session(page, campaign):
    session = campaign.people[0].http.cookies["sessionid"]
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": campaign.url}])


def close_guidelines(page, phrase="一个要点标一段"):
    page.get_by_text(phrase).wait_for()
    keep_picture(page, f"guidelines-{phrase}")
    page.keyboard.press("Escape")
    page.get_by_text(phrase).wait_for(state="hidden")


def drag(page, text, context=CONTEXT):
    start, box = context.index(text), page.locator(TEXT)
    page.mouse.move(*box.evaluate(EDGE, [start, "left"]))
    page.mouse.down()
    page.mouse.move(*box.evaluate(EDGE, [start + len(text) - 1, "right"]), steps=3)
    page.mouse.up()


def submit(page):
    with page.expect_response(lambda response: response.request.method == "POST" and "/annotations" in response.url):
        page.keyboard.press("Control+Enter")


def keep_picture(page, name):
    if folder := os.environ.get("SPANMILL_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def push_awkward_item(campaign, newcomer, suggestion=None):
    campaign.configure(annotate={"annotators_per_item": 2, "prefill": True, "blind_share": 0})
    with campaign.open() as workspace:
        add_item(workspace, Item("awkward", QUESTION, CONTEXT))
        if suggestion:
            start = CONTEXT.index(suggestion)
            spans = f"[[{start}, {start + len(suggestion)}]]"
            workspace.db.execute("INSERT INTO suggestions VALUES ('awkward', 1, ?, 'tagger')", (spans,))
    link = campaign.json("invite", newcomer, address(1))[0]["link"]
    campaign.annotate("push")
    return link


def pulled_texts(campaign):
    campaign.annotate("pull")
    with campaign.open() as workspace:
        [annotated] = annotated_items(workspace)
    return [[span.text for span in annotation.spans] for annotation in annotated.annotations]


def test_every_drag_over_awkward_text_comes_back_exact(campaign, lead, page):
    newcomer = address(100 + lead.call("GET", "/api/projects/")["count"])  # New even to a server that is reused.
    enter(page, push_awkward_item(campaign, newcomer), newcomer)
    close_guidelines(page)
    texts = ["𠮷祥牛肉饭", "咖喱饭🍛", "<b>招牌</b>拉面", "热\n红豆汤", "煎饺", "烧卖"]
    for text in [*texts[:2], "周末"]:
        drag(page, text)
    page.locator(".htx-highlight", has_text="周末").click()
    page.keyboard.press("Backspace")  # Deleting a span switches the label off too.
    for text in texts[2:]:
        drag(page, text)
    keep_picture(page, "spans")
    submit(page)
    assert pulled_texts(campaign) == [texts]


def test_prefill_shows_and_a_banner_stops_vanishing_drags_on_a_server_without_our_script(campaign, page):
    def without_script(route):
        response = route.fetch()
        route.fulfill(response=response, body=response.text().replace(".spanmill-label", ".nothing"))

    campaign.invite(1)
    push_awkward_item(campaign, address(3), suggestion="𠮷祥牛肉饭")
    page.route(lambda url: url.endswith("data?labeling=1") and "/user/" not in url, without_script)
    resume_session(page, campaign)
    page.goto(campaign.json("invite", address(1))[0]["link"])
    close_guidelines(page)
    banner = page.get_by_text("Marking is off")
    page.locator(".htx-highlight", has_text="𠮷祥牛肉饭").wait_for()
    assert not banner.is_visible()
    drag(page, "咖喱饭")
    banner.wait_for()
    keep_picture(page, "banner")
    page.keyboard.press("a")
    banner.wait_for(state="hidden")
    drag(page, "煎饺")
    submit(page)
    assert pulled_texts(campaign) == [["𠮷祥牛肉饭", "咖喱饭", "煎饺"]]


def test_the_lead_adjudicates_chooses_contexts_and_reviews_a_page(campaign, credentials, page):
    def open_step(step):
        [link] = [row["link"] for row in campaign.json("push", "--adjudicate")["projects"] if row["step"] == step]
        return link

    with campaign.open() as workspace:
        item = Item("awkward", QUESTION, CONTEXT)
        add_item(workspace, item)
        for number, text in enumerate(("<b>招牌</b>拉面", "热\n红豆汤", "周末另有煎饺烧卖")):
            annotate(workspace, item, address(number), "咖喱饭", text)
    campaign.configure(agreement={"merge": "majority"})
    enter(page, open_step("adjudication"), credentials.email, credentials.password)
    page.locator("mark", has_text="<b>招牌</b>拉面").wait_for()
    page.locator(".htx-highlight", has_text="咖喱饭").wait_for()
    drag(page, "煎饺")
    keep_picture(page, "adjudication")
    submit(page)

    text = "淘洗大米\n这一步<img src=x onerror=window.ran=1>不能省，要有耐心。\n加水焖煮\n看好火候，很快就能上桌。"
    answers = (
        Answer(text, 9, spans=spans_of(text, "淘洗大米", "加水焖煮")),
        Answer("我从来不自己做饭，都是去楼下的食堂吃，所以实在说不上来。", 9),
    )
    with campaign.open() as workspace:
        add_threads(workspace, [Thread("如何煮米饭？", answers)])
    for step, recipe, key in (("context", "clean", "1"), ("page", "webqa", "y")):
        campaign.configure(recipe, annotate={"choose_contexts": True})
        campaign.cli("select", "-w", campaign.root)
        page.goto(open_step(step))
        page.get_by_text("这一步<img src=x").first.wait_for()
        page.keyboard.press(key)
        keep_picture(page, step)
        submit(page)
        assert page.evaluate("window.ran") is None
    campaign.annotate("pull")
    reviews = [("adjudication", 1), ("context", 1), ("context", 0), ("page", 1)]
    assert campaign.query("SELECT step, accepted FROM reviews") == reviews
    assert "'咖喱饭'; " in campaign.cli("explain", "awkward", "-w", campaign.root).out.partition("Adjudicated")[2]


def test_a_rater_scores_each_span_and_the_whole_answer(campaign, page, tmp_path):
    campaign.invite(1)
    [pushed] = campaign.json("rate", *write_systems(tmp_path, 1, system=["苹果", "<b>梨</b>"]))
    resume_session(page, campaign)
    page.goto(pushed["link"])
    close_guidelines(page, "每题是某个系统")
    for text, scores in (("苹果", (5, 4, 3)), ("<b>梨</b>", (2, 1, 3))):
        page.locator(".htx-highlight", has_text=text).click()
        page.keyboard.press("Backspace")  # Must not get the rater out of rating it.
        for row, score in enumerate(scores):
            page.locator(".ant-rate").nth(row).locator("li").nth(score - 1).click()
    page.keyboard.press("4")
    keep_picture(page, "ratings")
    submit(page)
    assert [figure["mean"] for figure in campaign.json("ratings")["systems"]["system"].values()] == [3.5, 2.5, 3, 4]
