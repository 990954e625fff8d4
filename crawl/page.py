"""What a parser makes of one page."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from ..core.records import Answer, SetAside, Thread

PARSER_VERSION = 4
"""Raise it whenever a parser would read a stored page differently, so that stored pages are parsed again."""

MAX_PAGE_BYTES = 16 << 20

PageKind = Literal["qa", "list", "listing", "blocked", "missing", "other"]

REFUSALS = {
    "empty": "the page is empty; save or fetch it again",
    "not_html": "this is not an HTML page; save the page as HTML",
    "too_large": "the page holds more than 16 MiB once unpacked; save only the part with the question",
    "too_deep": "the markup is nested or tangled beyond any real page; save the page again from a browser",
    "parser_error": "a parser failed; report the page to that parser's authors",
}
"""Why a page could not be read at all."""

REASONS = REFUSALS | {
    "cut_off": "the page is cut off before its end; save or fetch it again",
    "captcha": "the site sent a captcha or a browser check; try again later, or import pages saved from a browser",
    "login": "the site asks for a login; import pages saved from a browser",
    "too_frequent": "the site says that requests come too often; try again later with a longer --delay",
    "deleted": "the site says that the page is gone",
    "withheld": "the site withholds this article",
    "needs_script": "the posts are loaded by a script; import the page as saved from a browser",
    "no_question": "the page has answers, but no title to take as their question; describe the site under [sites]",
    "no_steps": "the article has no steps with headlines",
    "no_parser": "no parser knows this markup; describe the site under [sites] in the recipe",
    "no_parser_articles_off": "no parser knows this markup; describe the site under [sites] in the recipe, "
    "or if it is a list article, use the webqa recipe",
    "no_list": "the title asks a question or promises a list, but the text holds no list of answers",
}
"""Every value of `Page.reason`, in words."""


@dataclass(frozen=True, slots=True)
class Page:
    """The threads and links of one page."""

    kind: PageKind
    threads: tuple[Thread, ...] = ()
    links: tuple[str, ...] = ()
    """Canonical, absolute URLs worth following."""
    more: tuple[str, ...] = ()
    """The links that lead to the next page of the same thread or listing."""
    site: str | None = None
    """The parser that read the page."""
    url: str | None = None
    """The address given, or else the one in the markup."""
    encoding: str | None = None
    reason: str | None = None
    """Why the page gave nothing, or less than it should: a key of `REASONS`."""
    detail: str = ""
    """What is known beyond the reason, such as a parser's exception."""

    @property
    def refused(self) -> bool:
        return self.reason in REFUSALS

    @property
    def is_content(self) -> bool:
        """Whether to store the page. One on which a parser failed is stored, to be parsed again after a fix."""
        return self.kind != "blocked" and (not self.refused or self.reason == "parser_error")

    @property
    def message(self) -> str:
        """The reason in words: the cause, then the remedy."""
        words = REASONS.get(self.reason or "", self.reason or "")
        return f"{words} ({self.detail})" if words and self.detail else words or self.detail

    def set_aside(self, file: str, place: str) -> SetAside:
        return SetAside(file, place, self.reason or self.kind, self.message or "it holds no thread")

    def as_json(self) -> dict[str, Any]:
        threads = [asdict(thread) | {"answers": list(map(_as_json, thread.answers))} for thread in self.threads]
        return asdict(self) | {"threads": threads}


def _as_json(answer: Answer) -> dict[str, Any]:
    parts = [span.part for span in answer.spans if span.part is not None]
    return asdict(answer) | {"spans": [replace(span, part=None).as_json() for span in answer.spans], "parts": parts}


@dataclass(frozen=True, slots=True)
class Reparsed:
    """What came of parsing stored pages again."""

    pages: int
    threads: int  # Only new threads and answers are counted.
    answers: int
    superseded: int
    """Answers that their page no longer gives in the same words."""
    unreadable: int
    """Pages whose archive file is missing or damaged. They keep their earlier parse."""
