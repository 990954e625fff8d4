"""Using Label Studio's editor in a browser, as a person does. SPANMILL_TEST_SCREENSHOTS=DIR keeps pictures."""

import os
import time
from pathlib import Path

from scripted_team import PASSWORD

TEXT = ".spanmill-context .lsf-htx-richtext"

# Where the mouse must go to be at the left or right edge of the character at a code-point offset.
_EDGE = """(box, [offset, side]) => {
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


def enter(page, name, password=PASSWORD):
    """Fill in the page to sign up or to log in."""
    page.fill("#email", name)
    page.fill("#password", password)
    page.click("button[type=submit]", no_wait_after=True)


def resume_session(page, person):
    session = person.http.cookies["sessionid"]
    page.context.add_cookies([{"name": "sessionid", "value": session, "domain": "127.0.0.1", "path": "/"}])


def close_guidelines(page, phrase="一个要点标一段", picture=None):
    """Returns their text."""
    dialogue = page.locator(".lsf-modal-ls__body", has_text=phrase)
    text = dialogue.inner_text()
    if picture:
        keep_picture(page, picture)
    page.keyboard.press("Escape")
    dialogue.wait_for(state="hidden")
    page.locator(".spanmill-top").wait_for()
    return text


def _ends(page, context, text):
    start, box = context.index(text), page.locator(TEXT)
    return box.evaluate(_EDGE, [start, "left"]), box.evaluate(_EDGE, [start + len(text) - 1, "right"])


def drag(page, context, text):
    first, last = _ends(page, context, text)
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=3)
    page.mouse.up()


def swipe(page, context, text):
    """A flick. Each event says its own time, so that the finger is as quick on a slow machine."""
    (x, y), (last_x, last_y) = _ends(page, context, text)
    screen, began = page.context.new_cdp_session(page), time.time()
    for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 0.8), ("touchMove", 1), ("touchEnd", 1)):
        points = [] if kind == "touchEnd" else [{"x": x + share * (last_x - x), "y": y + share * (last_y - y)}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": began + share / 100})


def span(page, text):
    return page.locator(".htx-highlight", has_text=text)


def delete_span(page, text):
    span(page, text).click()
    page.keyboard.press("Backspace")
    span(page, text).wait_for(state="detached")


def is_saving(message):
    request = getattr(message, "request", message)
    return request.method != "GET" and "/annotations" in request.url and "drafts" not in request.url


def submit(page):
    with page.expect_response(is_saving) as saved:
        page.keyboard.press("Control+Enter")
    assert saved.value.ok


def refuses(page, reason, picture=None):
    """The screen says why, and neither the hotkey nor the button sends anything."""
    page.get_by_text(reason).wait_for()
    if picture:
        keep_picture(page, picture)
    sent = []
    page.on("request", note := lambda request: sent.append(request))
    for attempt in (lambda: page.keyboard.press("Control+Enter"), page.get_by_test_id("bottombar-submit-button").click):
        attempt()
        page.wait_for_function("!Htx.isSubmitting")
    page.remove_listener("request", note)
    return not any(map(is_saving, sent))


def keep_picture(page, name):
    """As it is, and on a tablet held upright."""
    if folder := os.environ.get("SPANMILL_TEST_SCREENSHOTS"):
        size = page.viewport_size
        for suffix, shape in (("-tablet", {"width": 820, "height": 1180}), ("", size)):
            page.set_viewport_size(shape)
            page.wait_for_timeout(600)
            page.screenshot(path=Path(folder, f"{name}{suffix}.png"))
