"""Baidu Jingyan, from reported markup. Its steps have no headlines, so each one's opening stands in."""

from ....core.records import Thread
from ...page import Page
from ..articles.title import page_title
from ..document import Document
from ..headlines import list_answer, step_lines

HOME = "https://jingyan.baidu.com/"
_STEPS = "ol.exp-conent-orderlist > li.exp-content-list .content-list-text"  # "conent" is the site's spelling.
_ARTICLE_LINK = r"/article/([\da-f]+)\.html"


def parse(document: Document) -> Page | None:
    steps = document.all(_STEPS)
    if not (steps or document.title.startswith("百度经验")):
        return None
    links = document.links(pattern=_ARTICLE_LINK, home=HOME)
    if not steps:
        return Page("listing", links=links)
    lines = []
    for step in steps:
        found = document.lines(step, marked="b, strong")
        lines += step_lines("\n".join(line.text for line in found), found[0].lead if found else 0)
    number = document.find_in_address(_ARTICLE_LINK)
    thread = Thread(page_title(document), (list_answer(lines),), key=number and f"jingyan:{number}")
    return Page("list", (thread,), links)
