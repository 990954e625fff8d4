"""A pure parser for each site: `parse(document)` gives a `Page`, or None if the markup is not that site's."""

import re
from collections.abc import Callable

from ....core.recipe.crawl import SiteSelectors
from ....core.records import Thread
from ...page import Page
from ..articles.title import page_title
from ..document import Document
from ..selectors import read_answers
from . import baidu, discourse, stackexchange, wikihow, zhihu

Parser = Callable[[Document], Page | None]


def _by_selectors(name: str, title: str, host: str, question_link: str, site: SiteSelectors) -> Parser:
    """A site's parser. `title` is its name in page titles, and the group in `question_link` is a question's id."""

    def parse(document: Document) -> Page | None:
        # Other sites may have the same class names, so its name or its kind of address must show too.
        number = document.find_in_address(question_link)
        named = document.host == host or re.search(rf"(?:^|[-_] ?){title}(?:$| ?[-_])", document.title)
        if not (named or number):
            return None
        question, answers = document.find_line(site.question), read_answers(document, site)
        links = document.links(pattern=question_link, home=f"https://{host}/")
        if not (answers or question):
            return Page("listing", links=links) if named else None
        thread = Thread(question or page_title(document), answers, key=number and f"{name}:{number}")
        return Page("qa", (thread,), links)

    return parse


_SOGOU = SiteSelectors(question="#question_title_val", answer="pre.replay-info-txt", likes=".txt-num")
_360 = SiteSelectors(
    question=".question-content :is(h1, h2), .question-content:not(:has(h1, h2))", answer=".answer-content"
)

BUILT_IN: dict[str, Parser] = {
    "zhidao": baidu.parse_zhidao,
    "wikihow": wikihow.parse,
    "zhihu": zhihu.parse,
    "stackexchange": stackexchange.parse,
    "discourse": discourse.parse,
    "jingyan": baidu.parse_jingyan,
    "sogou": _by_selectors("sogou", "搜狗问问", "wenwen.sogou.com", r"/(?:z|question)/q(\d+)\.htm", _SOGOU),
    "360": _by_selectors("360", "360问答", "wenda.so.com", r"/q/(\d+)", _360),
}
