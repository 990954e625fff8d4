"""A thread's posts, read with selectors: a user's own, or a forum engine's."""

import re
from collections import Counter
from itertools import takewhile

from ...core.likes import parse_likes
from ...core.recipe.sites import SiteSelectors
from ...core.records import Answer
from .credit import Author, shown_author
from .document import Document, Node, ancestors

_BETWEEN_NAMES = re.compile(r"\s*[,，、]\s*(?:and )?| (?:and|und|et|y|e|и) |\s?和\s?")
_NO_NAME = re.compile(r"^\w+:|(?<=\d),(?=\d{3})")
_OTHERS = re.compile(r"(?:其他|另外)\s?(\d+).*|(\d+) \D+")


def read_answers(document: Document, site: SiteSelectors) -> tuple[Answer, ...]:
    posts = document.all(site.answer)
    around = posts if site.text else boxes(posts, document.first(site.question) or document.first("h1"))
    junk = ", ".join(filter(None, (site.remove, site.likes, site.likers, site.author, site.text or site.answer)))
    answers = []
    for post, box in zip(posts, around, strict=True):
        author = shown_author(document, document.all(site.author, box)) if site.author else Author()
        answers.append(
            Answer(
                document.text(document.first(site.text, post) if site.text else post, junk),
                _likes(document, site, box),
                accepted=bool(site.accepted and document.first(site.accepted, box)),
                author=author.name,
                author_url=author.url,
            )
        )
    return tuple(answers)


def read_description(document: Document, site: SiteSelectors) -> str | None:
    return (site.description and document.text(document.first(site.description), site.remove)) or None


def boxes(posts: list[Node], question: Node | None) -> list[Node]:
    """For each post, the widest element that holds neither another post nor the question."""
    held = Counter(node.mem_id for post in (*posts, question) for node in ancestors(post))
    return [[post, *takewhile(lambda node: held[node.mem_id] == 1, ancestors(post))][-1] for post in posts]


def _likes(document: Document, site: SiteSelectors, box: Node) -> int | None:
    if site.likers and (names := document.line(document.first(site.likers, box))):
        *named, last = _BETWEEN_NAMES.split(_NO_NAME.sub("", names[:500]))
        others = _OTHERS.fullmatch(last) if named else None
        return len(named) + (int(others[1] or others[2]) if others else 1)
    if not site.likes:
        return None
    if site.likes_attribute:
        return parse_likes(document.attribute(site.likes, site.likes_attribute, box))
    return parse_likes(document.line(document.first(site.likes, box)))
