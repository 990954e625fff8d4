"""A user's own site, described by selectors."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from .section import Section


def _checked_selector(selector: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        if selector:
            LexborHTMLParser("").css(selector)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector; write one such as 'div.answer > p', without XPath or ::text") from error
    return selector


def _checked_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error}); write one such as '/question/\\d+'") from error
    return pattern


def _bare_host(host: str) -> str:
    """`example.org`, however much of a URL was pasted."""
    return re.sub(r"^\w+://|(?::\d+)?(?:/.*)?$", "", host.strip().lower())


Selector = Annotated[str, AfterValidator(_checked_selector)]

SITE_EXAMPLE = """[sites.garden]
question = "h1.title"
answer = "div.reply .body"
likes = ".votes"
follow = ['/thread/\\d+']"""


class SiteSelectors(Section):
    """How to read a site that has no parser. Try it on a saved page: `build-dataset parse -w DIR PAGE`."""

    question: Selector = Field(min_length=1)
    """CSS selector of the question."""
    answer: Selector = Field(min_length=1)
    """CSS selector of each answer."""
    text: Selector = ""
    """The text within an answer, if the answer's element holds more than that."""
    likes: Selector = ""
    """The count of likes, in or beside an answer."""
    likes_attribute: str = ""
    """The attribute that holds the count, if the element's text does not."""
    likers: Selector = ""
    """Who liked an answer, where the site names them and gives no count: "Ann, Bo and 3 others" is 5."""
    author: Selector = ""
    """The name of an answer's author, in or beside the answer. Its link, if it has one, is kept too."""
    description: Selector = ""
    """The question's body."""
    first_is_question: bool = False
    """Whether the first match of `answer` on a thread's first page is the question's body, as in a forum."""
    licence: str = ""
    """The licence of the answers, such as `cc-by-sa-4.0`. Without it, the one that the page links to is taken."""
    accepted: Selector = ""
    """What marks an accepted answer: its own class, or a badge in or beside it."""
    spans: Selector = ""
    """The headlines within an answer, for a site of lists. All matches of `answer` then form one passage."""
    subject: Selector = ""
    """The page's category."""
    remove: Selector = ""
    """What to leave out of the text, such as signatures and adverts."""
    follow: list[Annotated[str, AfterValidator(_checked_pattern)]] = []
    """Regular expressions. A link is followed if one is found in its URL; with none, every link is."""
    next_page: Selector = ""
    """The link to the next page of the same thread or listing."""
    hosts: list[Annotated[str, AfterValidator(_bare_host)]] = []
    """Use these selectors only on these hosts. With none, they are tried on every page."""
