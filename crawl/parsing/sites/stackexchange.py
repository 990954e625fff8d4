"""Stack Overflow and the other Stack Exchange sites."""

import re
from urllib.parse import unquote

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ...page import Page
from ..document import Document, Node
from ..structured import licence_id, licensed, shown_author

_TITLE = "#question-header h1"
_BODY = ".js-post-body, .post-text"
_SUMMARY_LINKS = ".s-post-summary--content-title a, .question-summary a.question-hyperlink"
_QUESTION_LINK = r"/questions/(\d+)"
_NEXT = "a[rel=next]"
_JUNK = "button, [class*=post-notice], .snippet-ctas, .snippet-result, .MathJax_Preview, .MJX_Assistive_MathML"
_NAME = "a[href*='/users/'], [itemprop=name]"
_LICENCE = "data-se-share-sheet-license-url"
_STATUS = re.compile(r" \[(?:closed|duplicate|on hold|migrated)\]$")


def parse(document: Document) -> Page | None:
    title = document.first(_TITLE)
    if not (title and document.first(_BODY)):
        links = document.links(_SUMMARY_LINKS, _QUESTION_LINK)
        return Page("listing", links=links, more=document.links(_NEXT)) if links else None
    number = document.attribute("#question", "data-questionid") or document.find_in_address(_QUESTION_LINK)
    thread = Thread(
        _STATUS.sub("", document.line(title)),
        licensed(document, (_answer(document, post) for post in document.all("div.answer:not(.deleted-answer)"))),
        url=document.url and document.url.partition("?")[0],
        subject=document.find_line(".post-taglist .post-tag") or None,
        key=number and f"stackexchange:{document.host}:{number}",
        description=document.find_text(f"#question :is({_BODY})", junk=_JUNK) or None,
    )
    links = document.links(".linked a.question-hyperlink, .related a, .js-gps-related-questions a", _QUESTION_LINK)
    return Page("qa", (thread,), links, document.links(_NEXT, _QUESTION_LINK))


def _answer(document: Document, post: Node) -> Answer:
    votes = document.first(".js-vote-count, .vote-count-post", post)
    signatures = document.all(".post-signature .user-details", post)  # An editor's stands before the author's.
    names = [*document.all(_NAME, signatures[-1]), signatures[-1]] if signatures else []
    return Answer(
        document.find_text(_BODY, post, _JUNK),
        parse_likes(votes.attrs.get("data-value") or document.line(votes)) if votes else None,
        accepted="accepted-answer" in (post.attrs.get("class") or "").split(),
        key=post.attrs.get("data-answerid") or (post.id or "").removeprefix("answer-"),
        licence=licence_id(unquote(document.attribute(f"[{_LICENCE}]", _LICENCE, post))),
        **shown_author(document, names),
    )
