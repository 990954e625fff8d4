"""Q&A sites that need no more than selectors. Their markup is as others have reported it."""

import re
from typing import NamedTuple

from ....core.recipe.sites import SiteSelectors
from ....core.records import Thread
from ...page import Page
from ..articles.title import page_title
from ..document import Document
from ..posts import read_answers


class DeclaredSite(NamedTuple):
    name: str
    title: str
    """Its name as it stands at either end of a page's title."""
    host: str
    question_link: str
    """A pattern whose group is the question's number."""
    selectors: SiteSelectors

    def parse(self, document: Document) -> Page | None:
        # Other sites may have the same class names, so its name or its kind of address must show too.
        number = document.find_in_address(self.question_link)
        named = document.host == self.host or re.search(rf"(?:^|[-_] ?){self.title}(?:$| ?[-_])", document.title)
        if not (named or number):
            return None
        question, answers = document.find_line(self.selectors.question), read_answers(document, self.selectors)
        links = document.links(pattern=self.question_link, home=f"https://{self.host}/")
        if not (answers or question):
            return Page("listing", links=links) if named else None
        thread = Thread(question or page_title(document), answers, key=number and f"{self.name}:{number}")
        return Page("qa", (thread,), links)


SOGOU = DeclaredSite(
    "sogou",
    "搜狗问问",
    "wenwen.sogou.com",
    r"/(?:z|question)/q(\d+)\.htm",
    SiteSelectors(question="#question_title_val", answer="pre.replay-info-txt", likes=".txt-num"),
)
WENDA = DeclaredSite(
    "360",
    "360问答",
    "wenda.so.com",
    r"/q/(\d+)",
    SiteSelectors(
        question=".question-content :is(h1, h2), .question-content:not(:has(h1, h2))", answer=".answer-content"
    ),
)
