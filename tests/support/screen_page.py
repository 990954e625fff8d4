"""Using the annotators' screen in a browser, as a person does. SPANMILL_TEST_SCREENSHOTS=DIR keeps pictures.

Nothing here waits for a time to pass: each step waits for the state that it needs.
"""

import os
import time
from pathlib import Path

from scripted_team import PASSWORD

# The left and right ends of some words in an element's text, after scrolling them into view.
_ENDS = """(box, words) => {
    const nodes = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode() && !nodes.currentNode.data.includes(words));
    const [node, range] = [nodes.currentNode, new Range()];
    range.setStart(node, node.data.indexOf(words));
    range.setEnd(node, node.data.indexOf(words) + words.length);
    const pane = box.closest("#reading"), frame = pane?.getBoundingClientRect();
    if (pane) pane.scrollTop += range.getBoundingClientRect().top - (frame.top + frame.bottom) / 2;
    const rows = [...range.getClientRects()].filter((row) => row.width);
    const [first, last] = [rows[0], rows.at(-1)];
    return [[first.left + 2, (first.top + first.bottom) / 2], [last.right - 2, (last.top + last.bottom) / 2]];
}"""


def enter(page, name, password=PASSWORD):
    """Fill in the page to sign up or to log in."""
    page.fill("#email", name)
    page.fill("#password", password)
    page.click("button[type=submit]")


def ends(box, words):
    return box.evaluate(_ENDS, words)


def drag_between(page, first, last):
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=2)
    page.mouse.up()


class Screen:
    def __init__(self, page):
        self.page, self.text = page, page.locator(".passage .text")

    def log_in(self, person):
        session = person.http.cookies["sessionid"]
        self.page.context.add_cookies([{"name": "sessionid", "value": session, "domain": "127.0.0.1", "path": "/"}])

    def open(self, person, link):
        """Returns the guidelines, which open first."""
        self.log_in(person)
        self.page.goto(link)
        return self.close_guidelines()

    def close_guidelines(self):
        self.page.locator("#guidelines[open]").wait_for()
        text = self.page.inner_text("#guidelines-text")
        self.keep_picture("guidelines")
        self.press("Escape")
        return text

    def shows(self, question=""):
        """Wait until a task with this question can be worked on, and give its whole question."""
        return self.page.locator("#screen:not([inert]) #question", has_text=question).inner_text()

    def says(self, words):
        self.page.get_by_text(words).filter(visible=True).first.wait_for()

    @property
    def spans(self):
        return self.page.locator("#spans .words").all_text_contents()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, *texts):
        for words in texts:
            drag_between(self.page, *ends(self.text, words))

    def click(self, words, times=1):
        self.page.mouse.click(*ends(self.text, words)[0], click_count=times)

    def tap(self, words):
        """The browser sends a tap's click a little later."""
        self.page.evaluate("() => { window.tapped = new Promise((done) => addEventListener('click', () => done())) }")
        self.page.touchscreen.tap(*ends(self.text, words)[0])
        self.page.evaluate("window.tapped")

    def handle(self, side):
        box = self.page.locator(f".handle.{side}").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def swipe(self, first, last, steps=4, seconds=0.01):
        """Each event says its own time, so that the finger is as quick on a slow machine."""
        screen, began = self.page.context.new_cdp_session(self.page), time.time()
        for step, kind in enumerate(["touchStart", *["touchMove"] * steps, "touchEnd"]):
            x, y = (start + (end - start) * step / steps for start, end in zip(first, last, strict=True))
            points = [] if kind == "touchEnd" else [{"x": x, "y": y}]
            event = {"type": kind, "touchPoints": points, "timestamp": began + seconds * step / steps}
            screen.send("Input.dispatchTouchEvent", event)

    def submit(self, by=None):
        with self.page.expect_response(lambda response: "/annotations" in response.url) as saved:
            by() if by else self.press("Control+Enter")
        assert saved.value.ok

    def refuses(self, reason):
        """The screen says why, and sends nothing: while it sends, it is inert."""
        self.press("Control+Enter")
        return reason in self.page.inner_text("#notice") and not self.page.locator("#screen[inert]").count()

    def is_in_view(self, selector):
        """Whole, and with nothing over its middle."""
        return self.page.locator(selector).first.evaluate(
            """(element) => {
                const { left, right, top, bottom } = element.getBoundingClientRect();
                const front = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
                const within = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
                return within && (element.closest(".passage") ?? element).contains(front);
            }"""
        )

    def keep_picture(self, name):
        if folder := os.environ.get("SPANMILL_TEST_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"))
