"""360 Wenda, from reported markup."""

from ....core.records import Answer, Thread
from ...page import Page
from ..document import Document

HOME = "https://wenda.so.com/"
_QUESTION_LINK = r"/q/(\d+)"


def parse(document: Document) -> Page | None:
    # Its class names are common on other sites, so its name or its kind of address must show too.
    number = document.find_in_address(_QUESTION_LINK)
    question = document.first(".question-content")
    if not ("360问答" in document.title or document.host == "wenda.so.com" or (number and question)):
        return None
    links = document.links(pattern=_QUESTION_LINK, home=HOME)
    if not question:
        return Page("listing", links=links)
    answers = tuple(Answer(document.text(body)) for body in document.all(".answer-content"))
    title = document.line(document.first("h1, h2", question) or question)
    return Page("qa", (Thread(title, answers, key=number and f"360:{number}"),), links)
