"""Discourse forums. Every reply is an answer, the asker's too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ....core.text import clean_text
from ...page import Page
from ..document import Document, Node
from ..structured import licensed, shown_author, text_of, things
from ..text import html_text

_MARKUP = "meta[name=generator][content^=Discourse], .crawler-post, #data-preloaded"
_TOPIC = r"/t/(?:(?!\d+/)[^/]+/)?(\d+)(?:[/?]|$)"
_LISTED = r"/t/[^/]+/\d+$|/c/[^?]+$"
_NEXT = "link[rel=next], a[rel=next]"
_JUNK = "button, aside.quote, aside.onebox, .onebox-body, .lightbox-wrapper, .poll, .footnote-ref, .footnote-backref"
_REGULAR_POST, _LIKE = 1, 2


def parse(document: Document) -> Page | None:
    if not document.first(_MARKUP):
        return None
    topic, posts = _preloaded_topic(document), document.all(".crawler-post")
    number = str(topic.get("id") or document.find_in_address(_TOPIC))
    if not (topic or posts):
        if number:
            return Page("other", reason="needs_script")
        return Page("listing", links=document.links(pattern=_LISTED), more=document.links(_NEXT))
    replies = _preloaded_posts(document, topic) if topic else tuple(_printed_posts(document, posts))
    answers = [post for post in replies if post.key != "1"]
    thread = Thread(
        clean_text(topic.get("title", "")) or document.find_line("#topic-title h1, h1 a[href*='/t/']"),
        licensed(document, answers),
        url=document.url and document.url.partition("?")[0],
        subject=document.find_line("#topic-title .category-name, .topic-category .category-name") or None,
        key=number and f"discourse:{document.host}:{number}",
        description=next((post.text for post in replies if post.key == "1"), "") or None,
    )
    links = document.links("#related-topics a, .topic-list a", _LISTED)
    return Page("qa", (thread,), links, document.links(_NEXT))


def _preloaded_topic(document: Document) -> dict[str, Any]:
    """The topic as a browser gets it: JSON within JSON. Empty if it is absent or damaged."""
    store = document.first("#data-preloaded")
    try:
        entries = json.loads(store.attrs.get("data-preloaded") or store.text()) if store else {}
        return next((json.loads(entry) for name, entry in entries.items() if re.fullmatch(r"topic_\d+", name)), {})
    except ValueError:
        return {}


def _preloaded_posts(document: Document, topic: dict[str, Any]) -> tuple[Answer, ...]:
    root = document.attribute("#data-discourse-setup", "data-base-uri")
    return tuple(
        Answer(
            html_text(post.get("cooked") or "", _JUNK),
            sum(action.get("count", 0) for action in post.get("actions_summary", ()) if action.get("id") == _LIKE),
            accepted=bool(post.get("accepted_answer")),
            key=str(post["post_number"]),
            author=post.get("username"),
            author_url=document.link(post.get("username") and f"{root}/u/{post['username']}"),
        )
        for post in topic["post_stream"]["posts"]
        if post.get("post_type", _REGULAR_POST) == _REGULAR_POST
        and not (post.get("hidden") or post.get("user_deleted") or post.get("username") == "system")
    )


def _printed_posts(document: Document, posts: list[Node]) -> Iterator[Answer]:
    """The posts in the plain view that crawlers get."""
    solved = _solution_numbers(document)
    for place, post in enumerate(posts, 1):
        if _is_notice(document, post):
            continue
        position = document.find_line(".crawler-post-infos [itemprop=position]", post).lstrip("#")
        number = position or (post.id or "").removeprefix("post_") or str(place)
        count = document.attribute("[itemprop=userInteractionCount]", "content", post)
        yield Answer(
            document.find_text(".post", post, _JUNK),
            parse_likes(count or document.find_line(".post-likes", post) or "0"),
            accepted=post.attrs.get("itemprop") == "acceptedAnswer" or number in solved,
            key=number,
            **shown_author(document, document.all(".creator [itemprop=name]", post)),
        )


def _solution_numbers(document: Document) -> set[str]:
    """The numbers of the accepted posts, which only the page's structured data gives."""
    posts = (post for thing in things(document) for post in thing.get("acceptedanswer", ()) if isinstance(post, dict))
    return {text_of(document, post, "url").rpartition("/")[2] for post in posts}


def _is_notice(document: Document, post: Node) -> bool:
    """A notice is by the system, or has its action, such as "Closed", after the author's name."""
    author = document.first(".creator", post)
    name = document.find_line("[itemprop=name]", author) if author else ""
    action = document.line(author, junk="a, [itemprop=name]") if name else ""
    return name == "system" or (bool(action) and not action.startswith("("))
