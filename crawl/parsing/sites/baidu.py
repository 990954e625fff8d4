"""Baidu Zhidao, in the desktop layouts of 2013 to 2024 and the mobile one; and Baidu Jingyan, from reported markup."""

import re
from dataclasses import replace
from itertools import islice

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ....core.text import clean_text
from ...page import Page
from ...urls import resolve
from ..articles.title import page_title
from ..document import Document, Node, ancestors
from ..headlines import list_answer, step_lines
from ..structured import Author, shown_author

HOME = "https://zhidao.baidu.com/"
_QUESTION_LINK = r"/question/(\d+)"
_QUESTION_ID = re.compile(rb"""qid\s*:\s*['"](\d+)""")
_SITE_TITLE = re.compile(r"^百度知道(?:$|\s*-|搜索)|_百度知道$")
_NEXT = "a.pager-next"
_ONWARD = "a:is(#wgt-related *, .related-link, .pager-next)"  # Quicker than three selectors that each test the tag.
_JUNK = "[accuse=aContent], .wgt-best-mask, .wgt-answers-mask, .replyask, .f-aid, .w-detail-display-btn"
_AUTHOR = "a.user-name, .wgt-replyer-all-uname"
_SWAPPED, _HOLES = "img.word-replace", "characters_as_images"
_BADGE = re.compile("提问者(?:和网友)?采纳")
# Baidu hides a watermark in mid-sentence: a few words and a serial number, as hexadecimal UTF-8.
_WATERMARK = re.compile(r"(?:32313133|[67][\da-f]|e[4-9][\da-f]{4})(?:[\da-f]{2}){1,40}?3133(?:3\d|6[1-6]){5}")

_JINGYAN_STEPS = "ol.exp-conent-orderlist > li.exp-content-list .content-list-text"  # The site's spelling.
_JINGYAN_LINK = r"/article/([\da-f]+)\.html"


def parse_zhidao(document: Document) -> Page | None:
    if title := document.first("span.ask-title"):
        return _question_page(document, title, _desktop_answers(document))
    if title := document.first(".w-question-box h2"):
        return _question_page(document, title, _mobile_answers(document))
    if document.title == "百度知道 - 信息提示" or document.first("#wgt-none"):
        return Page("missing", reason="deleted")
    if not (_SITE_TITLE.search(document.title) or document.first("dl.result-item a[href*='/question/']")):
        return None
    links = document.links("a[href*='/question/']", _QUESTION_LINK, HOME)
    return Page("listing", links=links, more=document.links(_NEXT, home=HOME))


def _question_page(document: Document, title: Node, answers: list[Answer]) -> Page:
    if document.first(_SWAPPED, title):
        answers = [replace(answer, defect=_HOLES) for answer in answers]
    number = _question_number(document)
    category = document.first("nav.wgt-nav a[href*='/browse/'], nav.wgt-nav a[href*='cid=']")
    thread = Thread(
        document.line(title),
        tuple(answers),
        url=resolve(document.url or HOME, f"/question/{number}.html") if number else None,
        subject=document.line(category) or None,
        key=number and f"zhidao:{number}",
        description=_description(document, title),
    )
    links = document.links(_ONWARD, _QUESTION_LINK, HOME)
    more = document.links(_NEXT, home=HOME) if any("pn=" in link for link in links) else ()
    return Page("qa", (thread,), links, more)


def _question_number(document: Document) -> str:
    in_script = None if document.canonical else _QUESTION_ID.search(document.source)
    return in_script[1].decode() if in_script else document.find_in_address(_QUESTION_LINK)


def _desktop_answers(document: Document) -> list[Answer]:
    answers, all_counters = [], None
    for body in document.all("[accuse=aContent]"):
        number = (body.id or "").rpartition("-")[2]
        boxes = [node for node in islice(ancestors(body), 6) if (node.id or "").endswith(f"answer-{number}")]
        box = boxes[-1] if boxes else None
        # Dislikes stand in the same attribute, under evaluate-bad-NUMBER.
        marks = document.all(f"[data-evaluate], {_AUTHOR}", box) if box else []
        if not (likes := _by_id(marks).get(f"evaluate-{number}")):
            all_counters = _by_id(document.all("[data-evaluate]")) if all_counters is None else all_counters
            likes = all_counters.get(f"evaluate-{number}")
        author = shown_author(document, [node for node in marks if "data-evaluate" not in node.attrs], HOME)
        count = likes.attrs.get("data-evaluate") if likes else None
        answers.append(_answer(document, body, count, bool(box and _is_accepted(body, box)), number, author))
    return answers


def _by_id(nodes: list[Node]) -> dict[str | None, Node]:
    return {node.id: node for node in nodes}


def _is_accepted(body: Node, box: Node) -> bool:
    """Whether the "accepted" badge is in the answer's box, outside its text. Being the top answer is not enough."""
    badges = len(_BADGE.findall(text)) if "提问者" in (text := box.text()) else 0
    return badges > 0 and badges > len(_BADGE.findall(body.text()))


def _mobile_answers(document: Document) -> list[Answer]:
    return [
        _answer(document, body, document.find_line(".enhance-sup b", reply), False, "", Author())
        for reply in document.all(".w-reply")
        if (body := document.first(".full-content", reply))
    ]


def _answer(document: Document, body: Node, likes: str | None, accepted: bool, key: str, author: Author) -> Answer:
    text = document.text(body, _JUNK)
    if "3133" in text:
        text = clean_text(_WATERMARK.sub("", text))
    defect = _HOLES if document.first(_SWAPPED, body) else None
    return Answer(text, parse_likes(likes or ""), accepted, key=key, defect=defect, **author)


def _description(document: Document, title: Node) -> str | None:
    """The question's body and what the asker added later. A long body stands twice: cut short, and whole."""
    box = next((node for node in islice(ancestors(title), 4) if node.id == "wgt-ask"), None)
    parts = document.all(".q-content, .q-supply-content", box) if box else ()
    texts = (document.text(document.first(".conReal", part) or part, ".expend") for part in parts)
    return "\n".join(filter(None, texts)) or None


def parse_jingyan(document: Document) -> Page | None:
    """A Jingyan guide. Its steps have no headlines, so the start of each step is taken as the span."""
    steps = document.all(_JINGYAN_STEPS)
    if not (steps or document.title.startswith("百度经验")):
        return None
    links = document.links(pattern=_JINGYAN_LINK, home="https://jingyan.baidu.com/")
    if not steps:
        return Page("listing", links=links)
    lines = []
    for step in steps:
        found = document.lines(step, marked="b, strong")
        lines += step_lines("\n".join(line.text for line in found), found[0].lead if found else 0)
    number = document.find_in_address(_JINGYAN_LINK)
    thread = Thread(page_title(document), (list_answer(lines),), key=number and f"jingyan:{number}")
    return Page("list", (thread,), links)
