"""The screens, in a real browser on a real Label Studio."""

import json
import math
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest
from campaign_items import ANSWERS, address, annotate, spans_of
from screen_page import Screen, drag_between, ends, enter
from scripted_team import choosing, marking

from spanmill import Answer, Item, Pipeline, Thread
from spanmill.annotate.campaign.order import in_order
from spanmill.core.progress import SILENT
from spanmill.core.store.items import add_item
from spanmill.core.store.threads import add_threads

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]

TRAP = "<img src=x onerror=window.ran=1>"
QUESTION = f"𠮷田的小店卖哪些吃的？{TRAP}"
DESCRIPTION = "周末想去，\n预算 $30。\n<script>window.ran=1</script>\n电话 13812345678。\n最后一行。"
CONTEXT = "😀 𠮷田家卖𠮷祥牛肉饭、咖喱饭🍛，\r\n还有<b>招牌</b>拉面和冬天才有的热\n红豆汤。👨‍👩‍👧 周末另有煎饺烧卖。"
COFFEE = "Try a French press, a moka pot or cold brewing at home.\nDrip filters, siphons and percolators work too."
FILLER = "这家店开了很多年，老板待人和气，每到饭点门口就排起长队，附近的学生和上班的人都爱来。"
UNTIL_SCROLLED = """async (pane, top) => {
    while (pane.scrollTop <= top) await new Promise(requestAnimationFrame);
}"""
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def new_screen(browser, credentials):
    """Opens another browser. None may run a task's text, leave the server's address, or meet an error."""
    pages, requests, failures = [], [], []

    def open_screen(device=LAPTOP):
        context = contexts.enter_context(browser.new_context(**device, service_workers="block"))
        context.set_default_timeout(120_000)
        context.on("request", lambda request: requests.append(request.url))
        context.on("response", lambda response: response.status >= 500 and failures.append(response.url))
        context.on("weberror", lambda error: "/work/" in str(error.error.stack) and failures.append(error.error.stack))
        pages.append(context.new_page())
        return Screen(pages[-1])

    with ExitStack() as contexts:
        yield open_screen
        # After the last submit the page moves on by itself, and Chromium can hang if it is closed on the way.
        for page in pages:
            page.locator("#screen[inert]").wait_for(state="detached")
            page.wait_for_load_state()
        assert not any(page.evaluate("window.ran") for page in pages)
    assert [url for url in requests if not url.startswith((credentials.url, "data:", "blob:"))] == failures == []


@pytest.fixture
def screen(new_screen):
    return new_screen()


def push_items(campaign, name, *items):
    """For this person and one more, in this order. Returns this person's link."""
    campaign.configure(annotate={"annotators_per_item": 2})
    link = campaign.json("invite", name, address(2))[0]["link"]
    with campaign.open() as workspace:
        for item, key in zip(items, in_order(workspace, "spans", [item.id for item in items]), strict=True):
            add_item(workspace, replace(item, id=key))
    campaign.annotate("push")
    return link


def begin(campaign, screen, *items):
    """As a newcomer, whose list holds no other test's work."""
    [person] = campaign.invite(campaign.newcomer())
    screen.open(person, push_items(campaign, person.name, *items))
    return person


def pulled_texts(campaign):
    assert campaign.json("pull")["set_aside"] == {}
    return sorted(campaign.marked_texts())


def test_an_annotator_signs_up_and_marks_any_text_exactly(campaign, screen):
    name, page = address(campaign.newcomer()), screen.page
    item = Item("a", QUESTION, CONTEXT, description=DESCRIPTION, headings=f"美食指南\n小吃{TRAP}")
    page.goto(push_items(campaign, name, item))
    assert page.input_value("#email") == name
    enter(page, name.replace("annotator", "anotator"))
    screen.says("not for that address")
    enter(page, name)
    assert "一个要点标一段" in screen.close_guidelines()
    assert screen.shows() == QUESTION
    assert page.inner_text("#description") == DESCRIPTION.replace("13812345678", "*" * 11)
    assert page.locator("#description").evaluate("text => text.scrollHeight === text.clientHeight")
    assert page.inner_text("#headings") == f"美食指南 › 小吃{TRAP}"

    screen.click("咖喱")
    screen.drag("𠮷祥牛肉饭", "<b>招牌</b>拉", "热\n红", "👨‍👩‍👧")
    screen.click("周末", times=2)
    texts = ["𠮷祥牛肉饭", "咖喱饭🍛", "<b>招牌</b>拉面", "热\n红豆汤", "👨‍👩‍👧", "周末"]
    assert (screen.spans, page.inner_text("#count")) == (texts, "已标 Spans: 6")
    screen.keep_picture("spans")
    for flag, label in (("n", "No answer"), ("b", "Bad context")):
        screen.press(flag)
        assert screen.refuses(f"“{label}” cannot go with marked spans")
    screen.keep_picture("conflict")
    screen.press("b")
    screen.submit()
    screen.says("Nothing waits for you now")
    assert pulled_texts(campaign) == [texts]


def test_the_mouse_snaps_to_words_replaces_spans_and_moves_their_edges(campaign, screen):
    begin(campaign, screen, Item("a", "How to brew?", COFFEE))
    page = screen.page
    screen.drag("rench pres", " moka pot ", "cold")
    assert screen.spans == ["French press", "moka pot", "cold"]
    screen.drag("cold brewing", "moka")
    assert screen.spans == ["French press", "moka", "cold brewing"]

    (x, y), (left, _), (_, right) = screen.handle("end"), ends(screen.text, "moka")[1], ends(screen.text, "pot")
    drag_between(page, (x, y), (x + right[0] - left - 8, y))
    x, y = screen.handle("start")
    drag_between(page, (x, y), (x - 16, y))
    assert screen.spans[1] == "a moka pot"

    first, last = ends(screen.text, "Drip filters")
    drag_between(page, last, (1, first[1]))  # It ends in the margin.
    screen.press("x")
    screen.drag("phon")
    screen.drag("colat")
    assert screen.spans[3:] == ["Drip filters", "phon", "percolators"]
    page.keyboard.down("Alt")
    screen.drag("om")
    page.keyboard.up("Alt")
    page.get_by_role("button", name="删除 Delete om").click()
    screen.drag("Drip filters, siphons and percolators")
    page.get_by_role("button", name="拆分 Split").click()
    screen.submit(page.locator("#submit").dblclick)
    texts = ["French press", "a moka pot", "cold brewing", "Drip filters", "siphons", "percolators"]
    assert pulled_texts(campaign) == [texts]


def test_the_keyboard_alone_does_everything_and_no_key_throws_work_away(campaign, screen):
    begin(
        campaign,
        screen,
        Item("a", "How to brew?", f"{COFFEE}\n\n也可以用手冲壶、爱乐压。"),
        Item("b", "谁？", "没有人。"),
    )
    assert screen.refuses("Nothing is marked")
    screen.press("ArrowRight", "ArrowRight", "ArrowRight", "Space", "Shift+ArrowRight", "j", "Enter", "s")
    assert screen.spans == ["French press", "moka pot"]
    screen.press("j", "Enter", "d", "d", "Backspace", "Control+z", "Control+z", "Control+y")
    screen.press(*"aaaaa")  # It stops at its neighbour.
    assert screen.spans == ["French press", "moka pot", "or cold brewing"]
    screen.press("s", "ArrowDown", "ArrowDown", "j", "k", "j", "Enter", "x", "d")
    texts = ["French press", "moka pot", "cold brewing", "爱乐"]
    assert screen.spans == texts
    screen.keep_picture("keyboard")

    screen.press("Control+Space", "Shift+Space", "Shift", "Control+Shift+f", "Control+.", "Escape", "Backspace")
    screen.press("h")
    screen.keep_picture("help")
    screen.press("Escape")
    # As a Chinese input method reports a letter.
    screen.page.dispatch_event("#reading", "keydown", {"key": "Process", "code": "KeyN"})
    assert screen.refuses("cannot go with marked spans") and screen.spans == texts
    screen.press("n")
    screen.submit()
    screen.shows("谁")
    screen.page.dispatch_event("#reading", "keydown", {"key": "n", "code": "KeyN"})
    screen.page.dispatch_event("#reading", "keydown", {"key": "Enter", "ctrlKey": True, "repeat": True})
    assert not screen.page.locator("#screen[inert]").count()
    screen.submit()
    assert pulled_texts(campaign) == [[], texts]


def test_a_long_pause_counts_for_two_minutes_of_work(campaign, screen):
    screen.page.clock.install()
    person = begin(campaign, screen, Item("a", "哪天？", "周一和周五。"))
    screen.page.clock.fast_forward("10:00:00")
    screen.click("周一")
    screen.submit()
    [task] = campaign.tasks(person)
    assert 120 <= task["annotations"][0]["lead_time"] < 3600


def test_work_is_reopened_corrected_and_never_left_unsaved_without_a_question(campaign, screen):
    begin(campaign, screen, Item("a", "哪天？", "周一和周五。"), Item("b", f"哪里？{TRAP}", "北京和上海。"))
    page, asked = screen.page, []
    screen.click("周一")
    page.click("#skip")
    page.get_by_role("button", name="留下 Stay").click()
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    screen.shows("哪天")
    assert (asked, screen.spans, page.inner_text("#state")) == (["beforeunload"], ["周一"], "未提交 Not submitted")
    assert not page.is_visible("#guidelines")
    screen.submit()

    screen.shows("哪里")
    screen.press("p")
    screen.shows("哪天")
    assert page.is_hidden("#skip")
    screen.click("周五")
    page.click("#back")
    screen.keep_picture("discard")
    page.get_by_role("button", name="放弃 Discard").click()
    screen.shows("哪里")
    page.click("#previous")
    screen.shows("哪天")
    assert (screen.spans, page.inner_text("#state")) == (["周一"], "已提交 Submitted")
    page.get_by_role("link", name="我的任务 My work").click()
    page.get_by_role("link", name="开始 Start").click()
    screen.shows("哪里")
    screen.submit(page.locator("#skip").click)

    for question, words in (("哪天", "周五"), ("哪里", "上海")):  # After the last task; the second was skipped.
        screen.says("Finished")
        screen.keep_picture("finished")
        page.get_by_role("link", name=question).click()
        screen.shows(question)
        screen.click(words)
        screen.submit()
    assert pulled_texts(campaign) == [["上海"], ["周一", "周五"]]


def test_a_submit_outlasts_a_lost_answer_and_a_lost_login_and_a_refusal_has_a_way_on(campaign, manager, screen):
    items = [Item(name, f"第{name}题？", "周一和周五。") for name in "abcd"]
    person, page = begin(campaign, screen, *items), screen.page

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/annotations/", lose_the_answer)
    screen.click("周一")
    screen.press("Control+Enter")
    screen.says("The server does not answer")
    screen.keep_picture("server-down")
    page.unroute_all(behavior="wait")
    screen.shows("第b题")
    assert page.is_hidden("#banner")

    cookies = page.context.cookies()
    page.context.clear_cookies()
    screen.click("周五")
    screen.press("Control+Enter")
    screen.says("You are logged out")
    page.context.add_cookies(cookies)
    screen.shows("第c题")

    manager.call("DELETE", f"/api/tasks/{page.get_attribute('#screen', 'data-task')}/")
    screen.press("n", "Control+Enter")
    screen.says("This task was taken back")
    page.get_by_role("link", name="继续 Go on").click()
    screen.shows("第d题")
    campaign.annotate("remove", person.name)
    screen.press("n", "Control+Enter")
    screen.says("no longer on the team")
    assert pulled_texts(campaign) == [["周一"], ["周五"]]


@pytest.mark.parametrize("device", [TABLET, PHONE], ids=["tablet", "phone"])
def test_a_finger_marks_and_scrolls_and_every_control_is_in_its_reach(campaign, new_screen, device):
    screen, size = new_screen(device), device["viewport"]
    context = f"Take green tea, crackers and fruit.\n也可以带绿豆糕、酸梅汤。\n{FILLER * 40}"
    begin(campaign, screen, Item("picnic", "野餐带什么？What to take?", context))
    page = screen.page
    screen.swipe(*ends(screen.text, "reen te"))
    for words in ("酸梅", "也可以", "fruit"):
        screen.tap(words)
    screen.tap("绿豆")
    x, y = screen.handle("start")
    screen.swipe((x, y), (ends(screen.text, "绿豆糕")[0][0], y))
    screen.keep_picture(f"touch-{size['width']}")
    page.get_by_role("button", name="删除 Delete fruit").tap()
    texts = ["green tea", "绿豆糕", "酸梅汤"]
    screen.says("Spans: 3")
    assert screen.spans == texts

    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert screen.is_in_view("#submit") and screen.is_in_view("#count")
    controls = page.locator("#screen :is(a, button):visible").evaluate_all(
        "all => all.map((one) => Math.min(one.offsetWidth, one.offsetHeight))"
    )
    assert min(controls) >= 44

    for degrees in (15, 30):
        top, start = page.locator("#reading").evaluate("pane => pane.scrollTop"), (100, size["height"] / 2)
        screen.swipe(start, (100 + 120 * math.tan(math.radians(degrees)), start[1] - 120), steps=8, seconds=4)
        page.locator("#reading").evaluate(UNTIL_SCROLLED, top)
    assert screen.spans == texts
    screen.submit(page.locator("#submit").tap)
    assert pulled_texts(campaign) == [texts]


def test_three_people_arrive_and_submit_at_once(campaign, new_screen):
    campaign.configure(annotate={"projects": "shared"})
    people = campaign.begin(items=2, people=3)
    [pushed], screens = campaign.json("push")["projects"], [new_screen() for _ in people]
    for screen, person in zip(screens, people, strict=True):
        screen.open(person, pushed["link"])
    for left in (2, 1):
        for screen in screens:
            screen.says(f"{left} left")
            screen.shows()
            assert screen.spans == []
            screen.drag(ANSWERS[left])
        for screen in screens:
            screen.press("Control+Enter")
    for screen in screens:
        screen.says("Finished")
    assert pulled_texts(campaign) == sorted([[ANSWERS[1]], [ANSWERS[2]]] * 3)


def test_the_lead_marks_gold_and_a_careful_and_a_careless_newcomer_take_practice_and_the_test(
    campaign, credentials, manager, new_screen
):
    test = {"pass_mark": 0.5, "practice_items": 1, "test_items": 3, "annotators_per_item": 2, "gold_share": 0}
    campaign.configure(annotate=test)
    campaign.begin(items=6, people=0)
    *people, colleague = campaign.invite(campaign.newcomer(), campaign.newcomer(), 1)
    campaign.annotate("gold", "--size", 4)
    lead, gold, note = new_screen(), campaign.project(step="gold"), f"只标水果，不标时间。 No times. {TRAP}"
    lead.page.goto(f"{campaign.url}/projects/{gold}/data?labeling=1")
    enter(lead.page, credentials.email, credentials.password)
    lead.close_guidelines()
    lead.drag(*ANSWERS)
    lead.page.locator("#note").press_sequentially("No. ")  # Here N is a letter.
    lead.page.fill("#note", note)
    lead.keep_picture("gold")
    lead.submit()
    for task in manager.tasks(gold)[1:]:
        manager.submit(task, marking(task["data"]["context"], *ANSWERS))
    campaign.annotate("push")
    campaign.work(colleague, project=campaign.project(colleague, "test"))

    careful, careless = screens = new_screen(), new_screen(PHONE)
    for screen, person, texts in zip(screens, people, (ANSWERS, ("苹果、", "九点")), strict=True):
        page, practice = screen.page, campaign.project(person, "practice")
        [task] = person.tasks(practice)
        assert "只标水果" not in str([task, person.call("GET", f"/api/projects/{practice}/next/")])
        screen.open(person, f"{campaign.url}/work/")
        assert page.inner_text("#step") == "练习 Practice" and page.is_hidden("#skip")
        screen.drag(*texts)
        screen.submit()
        screen.says(note)
        screen.keep_picture(f"practice-{page.viewport_size['width']}")
        assert page.locator(".list ol button").all_inner_texts() == list(ANSWERS)
        verdicts = "".join(said[0] for said in page.locator(".list small").all_inner_texts())
        assert verdicts == ("✓✓✓" if screen is careful else "≈✗✗✗")
        assert len(person.submit(task, marking(task["data"]["context"], "开门"))["result"]) == len(texts)
        page.click("#submit")
        screen.says("Finished: 练习 Practice")
        page.get_by_role("link", name="开始 Start").click()
        for left in (3, 2, 1):
            screen.says(f"{left} left")
            screen.shows()
            assert page.inner_text("#step") == "测试 Test" and page.is_hidden("#feedback")
            screen.drag(*texts)
            screen.submit()
        screen.says("being scored")
        assert "feedback" not in json.dumps(person.tasks(campaign.project(person, "test")))

    campaign.annotate("push")
    careless.says("You did not pass the test")
    careless.keep_picture("failed")
    assert people[1].status("POST", f"/api/tasks/{task['id']}/annotations/", json={"result": []}) == 403
    careful.says("You are through the test")
    careful.page.get_by_role("link", name="开始 Start").click()
    careful.shows()
    assert careful.page.inner_text("#step") == "标注 Annotation"
    with Pipeline.open(campaign.root, progress=SILENT) as pipeline:
        assert set(pipeline.campaign.qualified()) == {people[0].name, colleague.name}
        pipeline.campaign.pause(people[0].name)
    careful.press("n", "Control+Enter")
    careful.says("Your work is paused")


def test_a_models_spans_are_checked_and_an_auditor_corrects_what_would_be_released(campaign, new_screen):
    campaign.configure(annotate={"spans_from": "model", "blind_share": 0}, release={"valid": 0, "test": 0})
    [checker] = campaign.begin(items=1, people=1)
    with campaign.open() as workspace:
        annotate(workspace, campaign.items[0], "a-model", "苹果", "香蕉", "九点", kind="model")
    [pushed], screen = campaign.json("push")["projects"], new_screen()
    screen.open(checker, pushed["link"])
    screen.says("A model marked these")
    assert (screen.spans, screen.page.inner_text("#submit-label")) == (["苹果", "香蕉", "九点"], "都对 All right")
    screen.keep_picture("check")
    screen.page.get_by_role("button", name="删除 Delete 九点").click()
    screen.submit()

    [auditor], screen = campaign.invite(9, options=["--reviewer"]), new_screen(TABLET)
    campaign.annotate("pull")
    campaign.annotate("audit", "--size", 1, "--show-spans")
    screen.open(auditor, f"{campaign.url}/projects/{campaign.project(auditor, 'audit')}/data?labeling=1")
    screen.says("are the spans wholly right?")
    assert screen.spans == ["苹果", "香蕉"]
    screen.tap("葡萄")
    screen.keep_picture("audit")
    screen.submit()
    [example] = campaign.released()
    assert [span["text"] for span in example["spans"]] == list(ANSWERS)


def test_a_reviewer_chooses_contexts_is_told_of_the_next_step_and_adjudicates(campaign, screen):
    context = f"店里有咖喱饭和<b>招牌</b>拉面。\r\n{FILLER * 2}冬天还有红豆汤。{FILLER * 2}周末另有煎饺。"
    item, page = Item("long", QUESTION, context), screen.page
    texts = (f"先淘米，这一步{TRAP}不能省，再加水焖煮。" * 3, "我从来不做饭，都去食堂，实在说不上来。" * 2)
    campaign.configure(agreement={"merge": "majority"}, annotate={"choose_contexts": True})
    with campaign.open() as workspace:
        add_item(workspace, item)
        others = ("<b>招牌</b>拉面", "冬天还有红豆汤", "周末另有煎饺", "红豆汤", "煎饺", "排起长队", "待人和气")
        for number, text in enumerate(others):
            annotate(workspace, item, address(number), "咖喱饭", text)
        answers = tuple(Answer(text, 9) for text in texts)
        add_threads(workspace, [Thread("如何煮米饭？", answers, description="没有电饭锅。")])
    [reviewer] = campaign.invite(campaign.newcomer(), options=["--reviewer"])
    campaign.annotate("push", "--adjudicate")
    assert "Choosing contexts" in screen.open(reviewer, f"{campaign.url}/work/")
    assert screen.refuses("Tick at least one")
    screen.press("1", "3")
    assert screen.refuses("cannot go with a context")
    screen.keep_picture("context")
    screen.press("3")
    screen.submit()

    screen.says("Finished: 选择上下文 Context choice")
    assert "仲裁 Adjudication" in page.inner_text("#waiting")
    screen.keep_picture("next-step")
    page.locator(".start:focus").press("Enter")
    assert "Adjudicating" in screen.close_guidelines()
    assert (page.inner_text("#step"), screen.spans) == ("仲裁 Adjudication", ["咖喱饭"])
    colours = page.locator(".legend .dot").evaluate_all("dots => dots.map((dot) => dot.style.background)")
    assert len(set(colours)) == 7 and page.locator("#others li").first.inner_text().endswith("1234567")
    assert page.locator(".paint").evaluate("paint => paint.nextElementSibling.matches('.text')")  # Under the letters.
    screen.press("ArrowRight", "j", "Backspace")
    assert screen.spans == [] and screen.refuses("Nothing is marked")
    for words in ("咖喱饭", "煎饺"):
        page.locator("#others").get_by_role("button", name=words, exact=True).click()
    screen.keep_picture("adjudication")
    screen.submit()
    assert campaign.json("pull")["decisions"] == 2
    assert re.search("Adjudicated: .*'咖喱饭'.*'煎饺'", campaign.explain("long"))


def add_pages(campaign, *pages):
    """Pages whose headings are their spans, for two reviewers. Returns the reviewers and the project."""
    campaign.configure("webqa")
    with campaign.open() as workspace:
        for number, (question, text, *headings) in enumerate(pages):
            answer = Answer(text, spans=spans_of(text, *headings), confidence=0.2 + number / 10)
            add_threads(workspace, [Thread(question, (answer,))])
    reviewers = campaign.invite(9, campaign.newcomer(), options=["--reviewer"])
    [pushed] = campaign.json("push")["projects"]
    return reviewers, pushed


def test_a_long_page_opens_at_its_first_span_and_a_colleague_is_told_who_holds_it(campaign, new_screen):
    text = f"{FILLER * 200}\n先淘洗大米\n这一步{TRAP}不能省。\n相关推荐\n加水焖煮\n看好火候，很快就能上桌。"
    (one, other), pushed = add_pages(campaign, ("如何煮米饭？", text, "先淘洗大米", "相关推荐"))
    holder, screen = new_screen(), new_screen()
    holder.open(one, pushed["link"])
    assert holder.is_in_view(".paint .span") and holder.is_in_view("#count") and holder.is_in_view("#question")
    screen.log_in(other)
    screen.page.goto(pushed["link"])
    screen.says("A colleague has what is left open")
    screen.keep_picture("held")
    holder.page.get_by_role("link", name="我的任务 My work").click()
    screen.page.get_by_role("link", name="开始 Start").click()

    assert "Press R to reject" in screen.close_guidelines()
    assert screen.refuses("Choose Accept, Reject or No answer")
    screen.press("n")
    assert screen.refuses("“No answer” cannot go with marked spans")
    screen.page.get_by_role("button", name="Delete all spans").click()
    screen.press("y")
    assert screen.refuses("no span to accept")
    screen.press("Control+z")
    screen.click("相关")
    screen.press("Backspace")
    screen.drag("淘洗大米")
    screen.click("加水")
    screen.keep_picture("page")
    screen.submit()
    assert campaign.json("pull")["decisions"] == 1
    [example] = campaign.released()
    assert (example["origin"], [one["text"] for one in example["spans"]]) == ("reviewer", ["淘洗大米", "加水焖煮"])


def test_a_reset_link_works_in_a_browser_that_is_logged_in(campaign, screen):
    [person], page = campaign.invite(campaign.newcomer()), screen.page
    page.goto(f"{campaign.url}/user/login/")
    screen.says("Forgot your password?")
    enter(page, person.name)
    screen.says("Nothing waits for you now")
    [reset] = campaign.json("invite", person.name, "--reset-password")
    page.goto(reset["link"])
    screen.says("Set a new password")
    enter(page, person.name, "a-new-password")
    screen.says("Nothing waits for you now")
    assert person.enter("", "a-new-password").is_redirect


def push_ratings(campaign, tmp_path):
    context = "Instead of tea bags, drink tea or <b>milk</b>."
    spans = [{"start": start, "end": end, "text": context[start:end]} for start, end in ((11, 14), (27, 30), (34, 45))]
    for name, given in (("gold", []), ("system", spans)):
        example = {"id": "1", "question": "What to drink?", "context": context, "spans": given}
        (tmp_path / f"{name}.json").write_text(json.dumps({"version": "1", "data": [example]}))
    [rater] = campaign.invite(1)
    files = (tmp_path / "gold.json", f"system={tmp_path / 'system.json'}")
    [pushed] = campaign.json("rate", *files, "--rater", rater.name)
    return rater, pushed


def test_a_rater_tells_twins_apart_changes_a_score_and_is_shown_what_is_missing(campaign, screen, tmp_path):
    (rater, pushed), page = push_ratings(campaign, tmp_path), screen.page
    assert "每题是某个系统" in screen.open(rater, pushed["link"])
    assert page.locator("legend").all_inner_texts()[:3] == ["1. tea", "2. tea", "3. <b>milk</b>"]
    places = page.locator(".paint .span").evaluate_all("all => all.map((box) => [box.dataset.number, box.offsetLeft])")
    assert [number for number, _ in sorted(places, key=lambda place: place[1])] == ["1", "2", "3"]
    for stars in (0, 4):
        page.locator(".stars").first.locator("input").nth(stars).click()
    screen.press("Tab", *"4321")
    assert (page.inner_text("#count"), page.locator(".paint .unrated").count()) == ("已评 Rated: 1 / 3", 2)
    assert screen.refuses("还有没打的分。\nA score is still missing.")
    screen.keep_picture("ratings")
    screen.press(*"32134")
    screen.submit()
    assert [figure["mean"] for figure in campaign.json("ratings")["systems"]["system"].values()] == [3, 2, 3, 4]


def open_in_editor(page, url, project, task):
    """By way of the table. On a project's first visit, Label Studio opens a linked task twice at once."""
    page.goto(f"{url}/projects/{project}/data")
    page.wait_for_url(lambda address: "tab=" in address)
    page.goto(f"{page.url}&task={task['id']}")


def test_in_label_studios_own_editor_the_manager_overrules_and_a_star_can_be_changed(
    campaign, credentials, screen, tmp_path
):
    """These screens are also what people get on a server that spanmill does not run."""
    text = "烧开清水\n水要宽，火要大，不要着急。\n下面搅散\n看好火候，很快就能上桌。"
    ([reviewer, _], pushed), page = add_pages(campaign, ("如何煮面条？", text, "烧开清水", "下面搅散")), screen.page
    [task] = reviewer.tasks(pushed["project"])
    reviewer.submit(task, task["predictions"][0]["result"] + choosing("verdict", "context", "accept"))
    page.goto(f"{campaign.url}/work/list/")
    enter(page, credentials.email, credentials.password)
    page.locator("#waiting").wait_for(state="attached")
    open_in_editor(page, campaign.url, pushed["project"], task)
    page.locator(".htx-highlight", has_text="烧开清水").wait_for()
    page.get_by_text("无答案 No answer").click()
    screen.says("cannot go with marked spans")
    page.get_by_text("拒绝 Reject").click()
    screen.keep_picture("editor")
    screen.submit(page.get_by_test_id("bottombar-update-button").click)
    campaign.annotate("pull")
    assert campaign.query("SELECT accepted FROM reviews") == [(0,)]

    rater, pushed = push_ratings(campaign, tmp_path)
    open_in_editor(page, campaign.url, pushed["project"], rater.tasks(pushed["project"])[0])
    page.locator(".htx-highlight", has_text="milk").click()
    for stars in (1, 5):
        page.locator(".ant-rate").first.locator("li").nth(stars - 1).click()
        page.wait_for_function("n => document.querySelectorAll('.ant-rate-star-full').length === n", arg=stars)
