"""Sogou Wenwen, from reported markup."""

from ....core.recipe.sites import SiteSelectors
from ....core.records import Thread
from ...page import Page
from ..articles.title import page_title
from ..document import Document
from ..posts import read_answers

HOME = "https://wenwen.sogou.com/"
_QUESTION_LINK = r"/(?:z|question)/q(\d+)\.htm"
_LAYOUT = SiteSelectors(question="#question_title_val", answer="pre.replay-info-txt", likes=".txt-num")


def parse(document: Document) -> Page | None:
    if not (document.first(_LAYOUT.answer) or document.title.startswith("搜狗问问")):
        return None
    links = document.links(pattern=_QUESTION_LINK, home=HOME)
    if not (answers := read_answers(document, _LAYOUT)):
        return Page("listing", links=links)
    number = document.find_in_address(_QUESTION_LINK)
    question = document.line(document.first(_LAYOUT.question)) or page_title(document)
    return Page("qa", (Thread(question, answers, key=number and f"sogou:{number}"),), links)
