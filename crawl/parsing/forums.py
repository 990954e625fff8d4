"""Forum threads. The first post is the question, and every later one is an answer, the asker's too."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from ...core.likes import parse_likes
from ...core.records import Answer, Thread
from ...core.text import comparable
from ..page import Page
from .articles.title import page_title
from .document import Document, Node
from .engines import ENGINES
from .headlines import MONTH, size
from .selectors import next_page, post_boxes, read_answers, split_opening, thread_key
from .structured import Thing, is_a, licensed, shown_author, stated_author, text_of, things
from .text import UNSEEN

_UNLOADED = "shreddit-post > h1"
# Without the conditions that follow a colon, one quick search tells most pages from all engines.
_ANY_POST = ", ".join([_UNLOADED, *(re.split(r"(?<!^):", site.answer)[0] for _, site in ENGINES)])
_FORUM_ADDRESS = re.compile(
    r"(?i)forum|\bbbs\b|[/.](?:boards?|community|threads?|topics?|discussions?)[/.-]|(?:show|view)t"
)
_FORUM_TITLE = re.compile(r"(?i)[-|–_•/].*(?:\bforums?\b|message board|[论論][坛壇])")
_WORTH_FOLLOWING = (
    r"(?i)^(?!.{0,400}(?:\b(?:members?|memberlist|users?|u|profile|space|log-?(?:in|out|ging)|register|ucp|search|posting|goto"
    r"|(?:new)?reply|report|print(?:thread)?|attachments?|reactions|do=\w+|posts?[/-]\d+|p=\d{3,})\b(?![^?]{0,200}-\w+-)"
    r"|\.(?:jpe?g|png|gif|webp|pdf|zip|rar)$))"
)
_PAGE_NUMBER = re.compile(r"\s*[-|–]\s*(?:page \d+(?: of \d+)?|第\s?\d+\s?[页頁]).*", re.IGNORECASE)
_SITE_NAME = re.compile(r"(?:\s[-|–•@/]\s|_)(?!.*(?:\s[-|–•@/]\s|_)).*")
_LEAST_SHARE, _LEAST_SHARE_UNDECLARED = 0.3, 0.8
_LONGEST_OPENING = 1200

_QUOTES = (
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


def parse_engine(document: Document) -> Page | None:
    """The thread on a page of one of the forum engines in `ENGINES`."""
    if not document.first(_ANY_POST):
        return None
    name, site = next(((name, site) for name, site in ENGINES if document.first(site.answer)), ("", None))
    if site is None:
        return Page("other", reason="needs_script") if document.first(_UNLOADED) else None
    description, posts = document.find_text(site.description, junk=site.remove) or None, document.all(site.answer)
    read = zip(posts, read_answers(document, site), strict=True)  # A solution may stand at the top and in its place.
    answers = tuple({(post.id or post.mem_id, answer.text): answer for post, answer in read}.values())
    if any(answer.likes for answer in answers):  # Where some posts show likes, the others have none.
        answers = tuple(replace(answer, likes=answer.likes or 0) for answer in answers)
    if site.first_is_question:
        first = posts[0] if site.text else post_boxes(posts, document.first(site.question))[0]
        description, answers = split_opening(document, first, answers)
    question = document.find_line(site.question, junk=site.remove).removeprefix("回复：") or _title(document)
    thread = Thread(question, answers, subject=document.find_line(site.subject) or None, description=description)
    return _page(document, name, thread, site.next_page)


def parse_declared(document: Document) -> Page | None:
    """A thread on a page that says it is a forum's: in its structured data, its address or its title."""
    stated = _stated_thread(document)
    if not (stated or _FORUM_ADDRESS.search(document.url or "") or _FORUM_TITLE.search(document.title[:500])):
        return None
    question = (stated and stated.question) or _title(document)
    shown = _repeated_posts(document, question, 0 if stated else _LEAST_SHARE, stated=stated)
    if stated and not (shown and len(shown.answers) > len(stated.answers)):  # The data often lists only a few replies.
        return _page(document, "forum", replace(stated, question=question))
    return shown and _page(document, "forum", shown)


def parse_undeclared(document: Document) -> Page | None:
    """The thread on any other page. Its posts must be nearly all of its text, which rules out an article's comments."""
    thread = _repeated_posts(document, _title(document), _LEAST_SHARE_UNDECLARED, least_posts=3)
    return _page(document, "forum", thread) if thread and size(thread.description or "") <= _LONGEST_OPENING else None


def _page(document: Document, site: str, thread: Thread, next_selector: str = "") -> Page:
    # Some themes show the first post twice.
    repeats = bool(thread.answers) and thread.answers[0].text == thread.description
    answers = (replace(a, text=_without_subject(a.text, thread.question)) for a in thread.answers[repeats:])
    description = thread.description and _without_subject(thread.description, thread.question)
    thread = replace(
        thread, answers=licensed(document, answers), key=thread_key(document, site), description=description
    )
    return Page("qa", (thread,), document.links(pattern=_WORTH_FOLLOWING), next_page(document, next_selector), site)


def _without_subject(text: str, question: str) -> str:
    first, _, rest = text.partition("\n")
    return rest if first.startswith("Re:") and first[3:].strip() == question else text


def _title(document: Document) -> str:
    """The heading with which the page's title starts, or else that title without the site's name."""
    title = _PAGE_NUMBER.sub("", document.title[:500])
    headings = (document.line(node) for node in document.all("h1, h2, [itemprop=headline], td.navbar strong")[:20])
    starts = [text for text in headings if comparable(text) and comparable(title).startswith(comparable(text))]
    if starts or document.first("h1"):
        return max(starts, key=len, default="") or page_title(document)
    return _SITE_NAME.sub("", title) if title == document.title else title


def _stated_thread(document: Document) -> Thread | None:
    """The thread in a schema.org DiscussionForumPosting. None if there are many titles, as on a board's index."""
    found = things(document)
    postings = [thing for thing in found if is_a(thing, "discussionforumposting")]
    titles = {comparable(text_of(document, posting, "headline", "name")) for posting in postings} - {""}
    if not postings or len({title.removeprefix("re") for title in titles}) > 2:
        return None
    bodies = (_stated_text(document, posting) for posting in postings)
    description = next(filter(None, bodies), "")
    # Themes put comments outside the posting, or call each reply a posting of its own.
    replies = [value for posting in postings for value in posting.get("comment", ()) if isinstance(value, dict)]
    replies = replies or [thing for thing in found if is_a(thing, "comment")] or postings[1:]
    answers = {(a.text, a.author): a for reply in replies if (a := _stated_answer(document, reply)).text != description}
    names = (text_of(document, posting, "headline", "name").replace("\n", " ") for posting in postings)
    return Thread(next(filter(None, names), ""), tuple(answers.values()), description=description or None)


def _stated_text(document: Document, post: Thing) -> str:
    names = ("text", "articlebody", "commenttext", "description")
    shown = (value for name in names for value in post.get(name, ()) if isinstance(value, Node))
    return document.text(next(shown, None), _QUOTES) or text_of(document, post, *names, junk=_QUOTES)


def _stated_answer(document: Document, post: Thing) -> Answer:
    counters = (value for value in post.get("interactionstatistic", ()) if isinstance(value, dict))
    liking = (counter for counter in counters if "LikeAction" in str(counter.get("interactiontype")))
    count = text_of(document, post, "upvotecount") or text_of(document, next(liking, {}), "userinteractioncount")
    return Answer(_stated_text(document, post), parse_likes(count), **stated_author(document, post))


@dataclass(slots=True)
class _Element:
    node: Node
    start: int
    end: int = 0
    """The element holds the page's pieces of text from index `start` up to `end`."""


def _repeated_posts(
    document: Document, title: str, least_share: float, least_posts: int = 2, stated: Thread | None = None
) -> Thread | None:
    """The thread of an unknown engine. Posts are similar elements with unrepeated text and a date between each two.

    They must hold `least_share` of the page's own text. `stated` is what its structured data says.
    """
    if not any(map(document.first, _AUTHORS)):
        return None
    texts, linked, groups = _texts_and_groups(document)
    starts = {element.node.mem_id: element.start for group in groups for element in group}
    stamps = [i for i, text in enumerate(texts) if len(text) <= _LONGEST_TIMESTAMP and _TIMESTAMP.search(text)]
    if len(stamps) < 2:
        return None
    # Template text repeats in each post, apart from its numbers. Text that a person wrote occurs only once.
    shapes = [_DIGITS.sub("", text) for text in texts]
    times, stamped = Counter(shapes), set(stamps)
    own_sizes = [
        0 if linked[i] or i in stamped or (times[shapes[i]] > 1 and size(text) < 2 * _SENTENCE) else size(text)
        for i, text in enumerate(texts)
    ]
    score_before = [0]
    for i, text in enumerate(texts):
        of_template = not own_sizes[i] and (i in stamped or times[shapes[i]] > 2) and len(text) > 1
        score_before.append(score_before[-1] + min(own_sizes[i], 300) - _TEMPLATE_COST * of_template)
    dated = (group for group in map(_outermost, groups) if len(group) > 1 and _is_dated(group, stamps))
    bodies = max(dated, key=lambda group: sum(score_before[e.end] - score_before[e.start] for e in group), default=None)
    if not bodies or sum(score_before[body.end] > score_before[body.start] for body in bodies) < len(bodies) / 2:
        return None
    frames = post_boxes([body.node for body in bodies], None)
    top = starts.get(frames[0].mem_id, 0)
    held = sum(sum(own_sizes[body.start : body.end]) for body in bodies)
    outside = sum(length for length in (*own_sizes[:top], *own_sizes[bodies[-1].end :]) if length >= _SENTENCE)
    if len(bodies) < least_posts or held / (held + outside + 1) < least_share:
        return None
    answers = tuple(_shown_answer(document, body.node, frame) for body, frame in zip(bodies, frames, strict=True))
    if _are_teasers(document, frames) or sum(bool(answer.author) for answer in answers) < len(answers) / 2:
        return None
    named = comparable(title)
    heading = next((i for i in range(top - 1, -1, -1) if len(texts[i]) < 500 and comparable(texts[i]) == named), top)
    between = [i for i in range(heading + 1, top) if own_sizes[i] >= _SENTENCE and named not in comparable(texts[i])]
    opening = "\n".join(texts[i] for i in between)
    is_reply = _REPLY_NAME.search(bodies[0].node.attrs.get("class") or "") and _stamps_in(stamps, heading, top)
    is_by_asker = answers[0].author in texts[heading:top]  # A thread's header names who opened it.
    is_stated_body = stated and comparable(answers[0].text)[:50] in comparable(stated.description or "")
    if is_by_asker or is_stated_body or not (is_reply or size(opening) > 5 * _SENTENCE):
        opening, answers = split_opening(document, frames[0], answers)  # Else the body is marked up unlike the replies.
    return Thread(title, answers, description=opening or None)


def _texts_and_groups(document: Document) -> tuple[list[str], list[bool], list[list[_Element]]]:
    """The page's pieces of text outside quotes, whether each is a link, and its elements grouped by tag and class."""
    texts: list[str] = []
    linked: list[bool] = []
    groups: dict[tuple[str | None, str], list[_Element]] = defaultdict(list)
    quotes = {node.mem_id for node in document.all(_QUOTES)}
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
    """Whether most of these elements have their own linked title, as on a board's index or a blog's front page."""
    links = (document.first(_TITLE_LINK, frame) for frame in frames)
    return len({title for link in links if size(title := document.line(link)) > 25}) > max(1, len(frames) / 2)


def _shown_answer(document: Document, body: Node, frame: Node) -> Answer:
    own = {node.mem_id for node in body.traverse()}

    def beside(selector: str) -> list[Node]:
        return [node for node in document.all(selector, frame) if node.mem_id not in own][:10]

    author = shown_author(document, (node for selector in _AUTHORS for node in beside(selector)))
    counts = (parse_likes(document.line(node)) for node in beside(_LIKES) if node.mem_id != frame.mem_id)
    likes = next((count for count in counts if count is not None), None)
    return Answer(document.text(body, _QUOTES), likes, **author)
