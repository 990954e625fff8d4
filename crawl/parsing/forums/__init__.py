"""Forum threads. The first post is the question, and every later one is an answer, the asker's too."""

import re
from dataclasses import replace

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ....core.text import comparable
from ...page import Page
from ..articles.title import page_title
from ..credit import licensed, stated_author
from ..document import Document, Node
from ..headlines import size
from ..posts import boxes, next_page, read_answers, split_opening, thread_key
from ..structured import Thing, is_a, text_of, things
from .engines import ENGINES
from .repeated import QUOTES, Posts, find_posts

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


def parse_engine(document: Document) -> Page | None:
    """A thread from an engine that we know."""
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
        first = posts[0] if site.text else boxes(posts, document.first(site.question))[0]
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
    posts = find_posts(document, question)
    if posts and stated and comparable(posts.answers[0].text)[:50] in comparable(stated.description or ""):
        posts = replace(posts, opening=None)
    shown = _thread(document, question, posts) if posts and (stated or posts.share >= _LEAST_SHARE) else None
    if stated and not (shown and len(shown.answers) > len(stated.answers)):  # The data often lists only a few replies.
        return _page(document, "forum", replace(stated, question=question))
    return shown and _page(document, "forum", shown)


def parse_undeclared(document: Document) -> Page | None:
    """A thread on any other page: only if its posts are nearly all of it, as the comments on an article are not."""
    question = _title(document)
    posts = find_posts(document, question)
    if not posts or posts.share < _LEAST_SHARE_UNDECLARED or len(posts.answers) < 3:
        return None
    thread = _thread(document, question, posts)
    return _page(document, "forum", thread) if size(thread.description or "") <= _LONGEST_OPENING else None


def _thread(document: Document, question: str, posts: Posts) -> Thread:
    if posts.opening is not None:
        return Thread(question, posts.answers, description=posts.opening or None)
    description, answers = split_opening(document, posts.first, posts.answers)
    return Thread(question, answers, description=description)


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
    """A schema.org DiscussionForumPosting, with no question if it names none. Many postings are a board."""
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
    return document.text(next(shown, None), QUOTES) or text_of(document, post, *names, junk=QUOTES)


def _stated_answer(document: Document, post: Thing) -> Answer:
    counters = (value for value in post.get("interactionstatistic", ()) if isinstance(value, dict))
    liking = (counter for counter in counters if "LikeAction" in str(counter.get("interactiontype")))
    count = text_of(document, post, "upvotecount") or text_of(document, next(liking, {}), "userinteractioncount")
    return Answer(_stated_text(document, post), parse_likes(count), **stated_author(document, post))
