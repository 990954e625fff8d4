"""Any page that describes itself as a schema.org QAPage, FAQPage or HowTo."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ....core.text import Range, comparable
from ...page import Page
from ..articles import read_article
from ..articles.title import page_title
from ..document import Document
from ..headlines import in_parts, list_answer, step_lines, words_start
from ..structured import Thing, is_a, licensed, stated_author, text_of, things, value_text


def parse(document: Document, articles: bool = True) -> Page | None:
    found = things(document)
    questions = _distinct([_question(document, thing) for thing in found if is_a(thing, "question")])
    guides = _distinct([_guide(document, thing) for thing in found if is_a(thing, "howto")])
    is_thread = any(is_a(thing, "qapage") for thing in found)
    if not is_thread:
        questions = [thread for thread in questions if thread.answers]
    guides = [thread for thread in guides if thread.answers]
    if not (questions or guides):
        return None
    # An article often has an FAQ appended, which must not hide its list.
    lists = read_article(document) if guides or (articles and not is_thread) else ()
    threads = [*(_as_shown(guide, lists) for guide in guides), *questions] if guides else [*lists, *questions]
    threads = [replace(thread, key=document.key(document.host)) for thread in _distinct(threads)]
    more = document.links("link[rel=next]") if is_thread else ()
    return Page("list" if guides or lists else "qa", tuple(threads), document.links(), more)


def _distinct(threads: list[Thread]) -> list[Thread]:
    """For each question, the thread with the most answers, since a page may describe itself twice."""
    fullest: dict[str, Thread] = {}
    for thread in threads:
        name = comparable(thread.question)
        if name and (name not in fullest or len(thread.answers) > len(fullest[name].answers)):
            fullest[name] = thread
    return list(fullest.values())


def _question(document: Document, question: Thing) -> Thread:
    answers: dict[tuple[str, str], Answer] = {}
    for role in ("acceptedanswer", "suggestedanswer"):
        for value in question.get(role, ()):
            post = value if isinstance(value, dict) else {"text": [value]}
            text = text_of(document, post, "text", "description")
            likes = parse_likes(text_of(document, post, "upvotecount"))
            # The accepted answer is often listed among the suggested ones too.
            identity = text, text_of(document, post, "datecreated")
            if text and identity not in answers:
                answers[identity] = Answer(text, likes, role == "acceptedanswer", **stated_author(document, post))
    title = text_of(document, question, "name", "headline", "text")
    body = text_of(document, question, "text", "description")
    description = body if comparable(body) not in ("", comparable(title)) else None
    return Thread(title.replace("\n", " "), licensed(document, answers.values()), description=description)


def _guide(document: Document, guide: Thing) -> Thread:
    steps = [*guide.get("step", ()), *guide.get("steps", ())]
    sections = [(_section_name(document, step), list(_steps(document, [step]))) for step in steps]
    passage = list_answer(line for _, lines in sections for line in lines)
    parts = tuple(name for name, lines in sections for _, ranges in lines for start, end in ranges if start < end)
    title = text_of(document, guide, "name", "headline").replace("\n", " ") or page_title(document)
    passage = replace(in_parts(passage, parts), **stated_author(document, guide))
    return Thread(title, licensed(document, [passage]) if passage.spans else ())


def _section_name(document: Document, step: object) -> str:
    return text_of(document, step, "name") if isinstance(step, dict) and is_a(step, "howtosection") else ""


def _steps(document: Document, steps: list[object], sections: int = 2) -> Iterator[tuple[str, list[Range]]]:
    for step in steps:
        if not isinstance(step, dict):
            for line in value_text(document, step).splitlines():
                yield from step_lines(line)
            continue
        parts = step.get("itemlistelement", [])
        if is_a(step, "howtosection") or any(isinstance(part, dict) and is_a(part, "howtostep") for part in parts):
            yield from _steps(document, parts, sections - 1) if sections else ()
            continue
        directions = (text_of(document, p, "text") if isinstance(p, dict) else value_text(document, p) for p in parts)
        text = text_of(document, step, "text", "description") or "\n".join(filter(None, directions))
        yield from _step(text_of(document, step, "name").replace("\n", " "), text)


def _step(name: str, text: str) -> list[tuple[str, list[Range]]]:
    """A step's name is its headline, unless it is only a number or the cut-off start of the text."""
    opening = name.removesuffix("...").removesuffix("…").rstrip()
    if words_start(name) == len(name) or name.isdecimal() or (opening != name and text.startswith(opening)):
        return step_lines(text)
    return step_lines(text if text.startswith(name) else f"{name}\n{text}", len(name))


def _as_shown(guide: Thread, lists: tuple[Thread, ...]) -> Thread:
    """The guide with the page's own text where that has the same steps, as structured data is often shortened."""

    def headlines(thread: Thread) -> list[str]:
        return [comparable(span.text) for span in thread.answers[0].spans]

    shown = next((thread.answers[0] for thread in lists if headlines(thread) == headlines(guide)), None)
    return replace(guide, answers=(replace(guide.answers[0], text=shown.text, spans=shown.spans),)) if shown else guide
