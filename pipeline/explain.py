"""The history of one record, for `explain`. Each stage gives its own lines."""

from collections.abc import Iterator
from dataclasses import replace

from ..agreement import story as gate
from ..annotate.campaign import story as campaign
from ..core.errors import SpanmillError
from ..core.output import plural
from ..core.privacy import hidden_ids
from ..core.records import Item, SetAside
from ..core.store.answers import StoredThread, answer_behind, answers_of, find_threads
from ..core.store.item_state import READY, item_state
from ..core.store.items import find_item, imported_item_ids
from ..core.store.set_aside import set_aside_records
from ..core.workspace import Workspace
from ..crawl import account as crawl
from ..dataset.release.notes import release_story
from ..dataset.retrieval import pairing
from ..dataset.selection.samples import answer_story

_EXCERPT = 80


def story(workspace: Workspace, key: str) -> list[str]:
    key = key.encode("utf-8", "replace").decode().strip()
    if lines := list(_story(workspace, key)):
        return lines
    # An id that holds a personal detail is published as a hash.
    if own := hidden_ids(imported_item_ids(workspace)).get(key):
        return list(_story(workspace, own))
    raise SpanmillError(
        f"Nothing in this workspace is called {key!r}. Give an example's id, a page's URL or a whole question."
    )


def _story(workspace: Workspace, key: str) -> Iterator[str]:
    if item := find_item(workspace, key):
        yield from _item_story(workspace, item)
        return
    yield from pairing.story(workspace, key)
    yield from crawl.story(workspace, key)
    pages = crawl.page_ids(workspace, key)
    for thread in find_threads(workspace, key, pages):
        yield from _thread_story(workspace, thread, told_pages=pages)
    for item_id in imported_item_ids(workspace, key):
        yield from _story(workspace, item_id)
    for record in set_aside_records(workspace, about=key) if key else ():
        yield _set_aside_line(record)


def _thread_story(workspace: Workspace, thread: StoredThread, told_pages: list[str]) -> Iterator[str]:
    answers = answers_of(workspace, thread)
    for page in dict.fromkeys(answer.page for answer in answers if answer.page and answer.page not in told_pages):
        yield from crawl.story(workspace, page)
    yield f"Thread {thread.id}, with {plural(len(answers), 'answer')}: {thread.question}"
    for answer in answers:
        excerpt = " ".join(answer.text[:_EXCERPT].split()) + "…" * (len(answer.text) > _EXCERPT)
        likes = "likes unknown" if answer.likes is None else plural(answer.likes, "like")
        yield f"Answer {answer.id}, {likes}: {excerpt}"
        later = _later_steps(workspace, answer.item) if answer.item else ()
        yield from (f"  {line}" for line in (*answer_story(workspace, answer.number), *later))


def _item_story(workspace: Workspace, item: Item) -> Iterator[str]:
    source = (f", from {item.url}" if item.url else "") + (f", by {item.author}" if item.author else "")
    yield f"Item {item.id}{source}"
    for name, text in (("Question", item.question), ("Description", item.description), ("Context", item.context)):
        if text:
            yield f"{name}: " + text.replace("\n", "\n  ")
    if item.document:
        yield pairing.place_of(item)
    if answer := answer_behind(workspace, item.id):
        yield from crawl.story(workspace, answer.page) if answer.page else ()
        yield from answer_story(workspace, answer.number)
    else:
        yield "It was imported, so it skips selection."
    yield from _later_steps(workspace, item.id)


def _later_steps(workspace: Workspace, item_id: str) -> Iterator[str]:
    yield from campaign.story(workspace, item_id)
    state = item_state(workspace, item_id)
    for record in set_aside_records(workspace, about=item_id):
        # A message is the cause and then the remedy, which a finished item no longer needs.
        yield _set_aside_line(replace(record, message=record.message.rsplit("; ", 1)[0]) if state in READY else record)
    yield from gate.story(workspace, item_id)
    yield f"State: {campaign.state_in_words(workspace, item_id)}."
    yield from release_story(workspace, item_id)


def _set_aside_line(record: SetAside) -> str:
    whose = f" the work of {record.annotator}" if record.annotator else ""
    return f"Set aside{whose} from {record}"
