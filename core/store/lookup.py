"""Counting and finding stored records."""

from collections.abc import Iterator
from typing import NamedTuple

from ..records import Item
from ..workspace import Workspace
from .item_state import IN_PLAY
from .items import all_items


class StoredThread(NamedTuple):
    number: int
    id: str
    question: str


class AnswerSummary(NamedTuple):
    number: int
    id: str
    likes: int | None
    text: str
    page: str | None
    item: str | None


_ANSWERS = """SELECT answers.number, answers.id, likes, text, page, items.id
    FROM answers LEFT JOIN items ON items.answer = answers.number"""


def thread_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM threads")


def answer_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM answers")


def find_threads(workspace: Workspace, key: str, pages: list[str]) -> list[StoredThread]:
    """The threads that were parsed from these pages, or else those with this id, URL, answer id or question."""
    for condition, parameters in (  # Indexed look-ups first; the last two read a whole table.
        (f"number IN (SELECT thread FROM answers WHERE page IN ({', '.join('?' * len(pages))}))", pages),
        ("id = ?1 OR url = ?1", [key]),
        ("number IN (SELECT thread FROM answers WHERE id = ?)", [key]),
        ("question = ?", [key]),
    ):
        rows = workspace.db.execute(f"SELECT number, id, question FROM threads WHERE {condition}", parameters)
        if found := list(map(StoredThread._make, rows)):
            return found
    return []


def questions_under(workspace: Workspace, prefix: str, limit: int) -> dict[str, str]:
    """The questions of up to `limit` threads whose URL starts with `prefix`, by URL."""
    query = "SELECT url, question FROM threads WHERE url >= ?1 AND url < ?1 || char(0x10FFFF) LIMIT ?2"
    return dict(workspace.db.execute(query, (prefix, limit)))


def answers_of(workspace: Workspace, thread: StoredThread) -> list[AnswerSummary]:
    rows = workspace.db.execute(f"{_ANSWERS} WHERE thread = ? ORDER BY answers.number", (thread.number,))
    return list(map(AnswerSummary._make, rows))


def answer_behind(workspace: Workspace, item_id: str) -> AnswerSummary | None:
    """The answer that was selected as this item; None if the item was imported."""
    row = workspace.db.execute(f"{_ANSWERS} WHERE items.id = ?", (item_id,)).fetchone()
    return row and AnswerSummary._make(row)


def imported_item_ids(workspace: Workspace, url_or_question: str | None = None) -> list[str]:
    query = "SELECT id FROM items WHERE answer IS NULL AND (?1 IS NULL OR ?1 IN (url, question))"
    return [row.id for row in workspace.rows(query, url_or_question)]


def superseded_count(workspace: Workspace) -> int:
    """The number of answers that a later parse or import replaced. They stay stored, with all work on them."""
    return workspace.count("SELECT count(*) FROM answers WHERE superseded")


def held_out_items(workspace: Workspace) -> Iterator[Item]:
    """Gold items, and those that were ever in valid or test."""
    return all_items(workspace, "state = 'gold' OR id IN (SELECT item FROM splits WHERE split != 'train')")


def usable_items(workspace: Workspace) -> Iterator[Item]:
    """The items that are not gold, retired or taken down."""
    return all_items(workspace, f"{IN_PLAY} AND id NOT IN (SELECT item FROM outcomes WHERE reason = 'takedown')")
