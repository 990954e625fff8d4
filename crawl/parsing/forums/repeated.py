"""The posts of an engine that we have never seen: similar elements of unrepeated text, with a date between each two."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from ....core.likes import parse_likes
from ....core.records import Answer
from ....core.text import comparable
from ..credit import shown_author
from ..document import Document, Node
from ..headlines import MONTH, size
from ..posts import boxes
from ..visibility import UNSEEN

QUOTES = (
    "blockquote:not([class*=content], [class*=text]), [class*=quote i]:not([class*=content], [class*=select i]), "
    "[class*=signature i], .sig, [id^=sig], [class*=edited i], [class*=lastedit i], button"
)
_AUTHORS = (
    "[itemprop=author] [itemprop=name], a[class*=user i], a[class*=author i], a[class*=name i], a[href*=user], "
    "a[href*=member], a[href*=profile], a[href*='/u/'], a[href*='/~'], a[href*=people], a[href*=uid]",
    "[class*=username i], [class*=nick i], [class*=poster i], [class*=author i], .name",
)
_LIKES = (
    ":is([class*=like i], [class*=vote i], [class*=score i], [class*=thank i], [class*=zan]):not([class*=dislike i])"
)
_TITLE_LINK = (
    ":is(:is(h1, h2, h3, h4, [class*=title]) a, a[class*=title], a[class*=subject])"
    "[href]:not([href*='#'], [href*=user])"
)
_TIMESTAMP = re.compile(
    rf"\d\d?:\d\d|\d{{1,4}}[-/.年]\d\d?[-/.月]\d|\b{MONTH}\.? \d|\d(?:st|nd|rd|th)? {MONTH}\b"
    r"|(?:\d|\ban?) ?[a-z]{1,7}\.? ago\b|(?:[秒天周月年]|分[钟鐘]|小[时時])前|^(?:yesterday|today|昨天|前天)",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_REPLY_NAME = re.compile("comment|repl[yi]|answer", re.IGNORECASE)
_LONGEST_TIMESTAMP = 90
_TEMPLATE_COST = 25
_SENTENCE = 60


@dataclass(frozen=True, slots=True)
class Posts:
    answers: tuple[Answer, ...]
    first: Node
    """The first post with its frame."""
    opening: str | None
    """The question's body if it is marked up unlike the replies, even if empty; None if it may be the first post."""
    share: float
    """How much of the page's own text the posts hold."""


@dataclass(slots=True)
class _Element:
    node: Node
    start: int
    end: int = 0
    """It holds the pieces of text from `start` up to `end`."""


def find_posts(document: Document, title: str) -> Posts | None:
    if not any(map(document.first, _AUTHORS)):
        return None
    texts, linked, groups = _walk(document)
    starts = {element.node.mem_id: element.start for group in groups for element in group}
    stamps = [i for i, text in enumerate(texts) if len(text) <= _LONGEST_TIMESTAMP and _TIMESTAMP.search(text)]
    if len(stamps) < 2:
        return None
    # What a theme writes comes again in each post, with other numbers; what a person writes comes once.
    shapes = [_DIGITS.sub("", text) for text in texts]
    times, stamped = Counter(shapes), set(stamps)
    fresh = [
        0 if linked[i] or i in stamped or (times[shapes[i]] > 1 and size(text) < 2 * _SENTENCE) else size(text)
        for i, text in enumerate(texts)
    ]
    worth = [0]
    for i, text in enumerate(texts):
        of_template = not fresh[i] and (i in stamped or times[shapes[i]] > 2) and len(text) > 1
        worth.append(worth[-1] + min(fresh[i], 300) - _TEMPLATE_COST * of_template)
    dated = (group for group in map(_outermost, groups) if len(group) > 1 and _is_dated(group, stamps))
    bodies = max(dated, key=lambda group: sum(worth[e.end] - worth[e.start] for e in group), default=None)
    if not bodies or sum(worth[body.end] > worth[body.start] for body in bodies) < len(bodies) / 2:
        return None
    frames = boxes([body.node for body in bodies], None)
    answers = tuple(_answer(document, body.node, frame) for body, frame in zip(bodies, frames, strict=True))
    if _are_teasers(document, frames) or sum(bool(answer.author) for answer in answers) < len(answers) / 2:
        return None
    named, top = comparable(title), starts.get(frames[0].mem_id, 0)
    heading = next((i for i in range(top - 1, -1, -1) if len(texts[i]) < 500 and comparable(texts[i]) == named), top)
    between = [i for i in range(heading + 1, top) if fresh[i] >= _SENTENCE and named not in comparable(texts[i])]
    opening = "\n".join(texts[i] for i in between)
    is_reply = _REPLY_NAME.search(bodies[0].node.attrs.get("class") or "") and _stamps_in(stamps, heading, top)
    apart = is_reply or size(opening) > 5 * _SENTENCE
    apart = apart and answers[0].author not in texts[heading:top]  # A thread's header names who opened it.
    held = sum(sum(fresh[body.start : body.end]) for body in bodies)
    outside = sum(length for length in (*fresh[:top], *fresh[bodies[-1].end :]) if length >= _SENTENCE)
    return Posts(answers, frames[0], opening if apart else None, held / (held + outside + 1))


def _walk(document: Document) -> tuple[list[str], list[bool], list[list[_Element]]]:
    """The page's pieces of text outside quotes, whether each is a link, and its elements grouped by how they look."""
    texts: list[str] = []
    linked: list[bool] = []
    groups: dict[tuple[str | None, str], list[_Element]] = defaultdict(list)
    quotes = {node.mem_id for node in document.all(QUOTES)}
    opened: list[_Element] = []
    node, links = document.tree.body, 0
    while node is not None or opened:
        if node is None:
            element = opened.pop()
            element.end, links = len(texts), links - (element.node.tag == "a")
            node = element.node
        elif node.is_text_node:
            if text := " ".join((node.text_content or "").split()):
                texts.append(text)
                linked.append(links > 0)
        elif node.first_child is not None and node.tag not in UNSEEN and node.mem_id not in quotes:
            opened.append(element := _Element(node, len(texts)))
            for signature in _signatures(node):
                groups[node.tag, signature].append(element)
            node, links = node.first_child, links + (node.tag == "a")
            continue
        node = node.next if opened else None
    return texts, linked, list(groups.values())


def _signatures(node: Node) -> set[str]:
    """The classes and ids, without their numbers, that the element may share with its counterpart in other posts."""
    attributes = node.attributes
    named = (f"{name}={attributes[name]}" for name in ("id", "itemprop", "data-role", "slot") if name in attributes)
    own = {_DIGITS.sub("", look) for look in (*(attributes.get("class") or "").split(), *named)}
    parent = node.parent and (node.parent.attrs.get("class") or "").partition(" ")[0]
    return own or {f"{parent} >"}


def _outermost(group: list[_Element]) -> list[_Element]:
    kept: list[_Element] = []
    for element in group:
        if not kept or element.start >= kept[-1].end:
            kept.append(element)
    return kept


def _stamps_in(stamps: list[int], start: int, end: int) -> int:
    return bisect_left(stamps, end) - bisect_left(stamps, start)


def _is_dated(group: list[_Element], stamps: list[int]) -> bool:
    gaps = [_stamps_in(stamps, above.end, below.start) > 0 for above, below in pairwise(group)]
    return sum(gaps) >= 0.8 * len(gaps)


def _are_teasers(document: Document, frames: list[Node]) -> bool:
    """Whether each has a title of its own that leads to another page, as on a board or a blog's front page."""
    links = (document.first(_TITLE_LINK, frame) for frame in frames)
    return len({title for link in links if size(title := document.line(link)) > 25}) > max(1, len(frames) / 2)


def _answer(document: Document, body: Node, frame: Node) -> Answer:
    own = {node.mem_id for node in body.traverse()}

    def beside(selector: str) -> list[Node]:
        return [node for node in document.all(selector, frame) if node.mem_id not in own][:10]

    author = shown_author(document, (node for selector in _AUTHORS for node in beside(selector)))
    counts = (parse_likes(document.line(node)) for node in beside(_LIKES) if node.mem_id != frame.mem_id)
    likes = next((count for count in counts if count is not None), None)
    return Answer(document.text(body, QUOTES), likes, **author)
