"""`build-dataset explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ..console import plural, show, show_json
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.workspace import Workspace

_EXCERPT = 80


def command(
    key: Annotated[
        str, typer.Argument(metavar="ID_OR_URL", help="An id of any record, a URL, an imported file or a question.")
    ],
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Tell one record's story, from its page to its release."""
    from ...core.workspace import Workspace

    with Workspace(folder) as workspace, workspace.snapshot():
        lines = list(_story(workspace, key.encode("utf-8", "replace").decode().strip()))
    if not lines:
        raise SpanmillError(
            f"Nothing in this workspace is called {key!r}. Give an example's id, a page's URL or a whole question."
        )
    if as_json:
        show_json({"key": key, "story": lines})
    else:
        show("\n".join(lines))


def _story(workspace: "Workspace", key: str) -> Iterator[str]:
    from ...crawl import funnel as crawl

    db = workspace.db
    if item := db.execute("SELECT answer FROM items WHERE id = ?", (key,)).fetchone():
        yield from _item_story(workspace, key, item[0])
        return
    yield from crawl.story(workspace, key)
    pages = crawl.page_ids(workspace, key)
    for thread in _threads(workspace, key, pages):
        yield from _thread_story(workspace, thread, told_pages=pages)
    imported = "SELECT id FROM items WHERE answer IS NULL AND ?1 IN (url, question)"
    for (item_id,) in db.execute(imported, (key,)):
        yield from _item_story(workspace, item_id, None)
    for record, message in db.execute("SELECT record, message FROM set_aside WHERE source = ?", (key,)):
        yield f"Set aside from this source, {record}: {message}"


def _threads(workspace: "Workspace", key: str, pages: list[str]) -> list[int]:
    """Indexed look-ups first; the last two read a whole table."""
    by_page = f"SELECT DISTINCT thread FROM answers WHERE page IN ({', '.join('?' * len(pages))})"
    for query, parameters in (
        (by_page, pages),
        ("SELECT number FROM threads WHERE id = ?1 OR url = ?1", [key]),
        ("SELECT thread FROM answers WHERE id = ?", [key]),
        ("SELECT number FROM threads WHERE question = ?", [key]),
    ):
        if found := [number for (number,) in workspace.db.execute(query, parameters)]:
            return found
    return []


def _thread_story(workspace: "Workspace", thread: int, told_pages: list[str]) -> Iterator[str]:
    from ...crawl import funnel as crawl
    from ...dataset.selection.funnel import answer_story

    db = workspace.db
    answers = db.execute(
        """SELECT answers.number, answers.id, likes, text, page, items.id FROM answers
        LEFT JOIN items ON items.answer = answers.number WHERE thread = ? ORDER BY answers.number""",
        (thread,),
    ).fetchall()
    for page in dict.fromkeys(row[4] for row in answers if row[4] and row[4] not in told_pages):
        yield from crawl.story(workspace, page)
    thread_id, question = db.execute("SELECT id, question FROM threads WHERE number = ?", (thread,)).fetchone()
    yield f"Thread {thread_id}, with {plural(len(answers), 'answer')}: {question}"
    for number, answer_id, likes, text, _, item_id in answers:
        excerpt = " ".join(text[:_EXCERPT].split()) + "…" * (len(text) > _EXCERPT)
        yield f"Answer {answer_id}, {'likes unknown' if likes is None else plural(likes, 'like')}: {excerpt}"
        steps = [*answer_story(workspace, number), *(_later_steps(workspace, item_id) if item_id else ())]
        yield from (f"  {line}" for line in steps)


def _item_story(workspace: "Workspace", item_id: str, answer: int | None) -> Iterator[str]:
    from ...crawl import funnel as crawl
    from ...dataset.selection.funnel import answer_story

    query = "SELECT question, context, url FROM items WHERE id = ?"
    question, context, url = workspace.db.execute(query, (item_id,)).fetchone()
    yield f"Item {item_id}" + (f", from {url}" if url else "")
    yield f"Question: {question}"
    yield "Context: " + context.replace("\n", "\n  ")
    if answer is None:
        yield "It was imported, so it skips selection."
    else:
        if page := workspace.db.execute("SELECT page FROM answers WHERE number = ?", (answer,)).fetchone()[0]:
            yield from crawl.story(workspace, page)
        yield from answer_story(workspace, answer)
    yield from _later_steps(workspace, item_id)


def _later_steps(workspace: "Workspace", item_id: str) -> Iterator[str]:
    from ...agreement import funnel as agreement
    from ...annotate.campaign import funnel as annotate
    from ...dataset.release.story import release_story

    yield from annotate.story(workspace, item_id)
    yield from agreement.story(workspace, item_id)
    yield from release_story(workspace, item_id)
