"""A thread that describes itself as a schema.org DiscussionForumPosting."""

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ....core.text import comparable
from ..credit import stated_author
from ..document import Document, Node
from ..structured import Thing, is_a, text_of, things
from .repeated import QUOTES


def read_posting(document: Document) -> Thread | None:
    """The thread, with no question if the data names none. A list of many postings is a board, and no thread."""
    found = things(document)
    postings = [thing for thing in found if is_a(thing, "discussionforumposting")]
    titles = {comparable(text_of(document, posting, "headline", "name")) for posting in postings} - {""}
    if not postings or len({title.removeprefix("re") for title in titles}) > 2:
        return None
    bodies = (_text(document, posting) for posting in postings)
    description = next(filter(None, bodies), "")
    # Themes put comments outside the posting, or call each reply a posting of its own.
    replies = [value for posting in postings for value in posting.get("comment", ()) if isinstance(value, dict)]
    replies = replies or [thing for thing in found if is_a(thing, "comment")] or postings[1:]
    answers = {(a.text, a.author): a for reply in replies if (a := _answer(document, reply)).text != description}
    names = (text_of(document, posting, "headline", "name").replace("\n", " ") for posting in postings)
    return Thread(next(filter(None, names), ""), tuple(answers.values()), description=description or None)


def _text(document: Document, post: Thing) -> str:
    names = ("text", "articlebody", "commenttext", "description")
    shown = (value for name in names for value in post.get(name, ()) if isinstance(value, Node))
    return document.text(next(shown, None), QUOTES) or text_of(document, post, *names, junk=QUOTES)


def _answer(document: Document, post: Thing) -> Answer:
    counters = (value for value in post.get("interactionstatistic", ()) if isinstance(value, dict))
    liking = (counter for counter in counters if "LikeAction" in str(counter.get("interactiontype")))
    count = text_of(document, post, "upvotecount") or text_of(document, next(liking, {}), "userinteractioncount")
    return Answer(_text(document, post), parse_likes(count), **stated_author(document, post))
