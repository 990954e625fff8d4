"""Reading threads and answers, and the work that people have done on their items."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..output import to_json
from ..workspace import Workspace
from .item_state import ItemState, items_with_states


class StoredAnswer(NamedTuple):
    number: int
    id: str
    question: str
    text: str
    description: str | None = None
    url: str | None = None
    subject: str | None = None
    likes: int | None = None
    accepted: bool = False
    span_count: int = 0
    """How many steps or headlines the answer's page marks in it."""
    confidence: float | None = None
    defect: str | None = None
    edition: int = 0
    paired: bool = False
    """Whether the answer is a document's passage that retrieval found for the question."""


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


_FIELDS = """answers.number, answers.id, question, text, description, url, subject, likes, accepted,
    json_array_length(spans), confidence, defect, edition, question_origin IS NOT NULL AND document IS NOT NULL"""
_ANSWERS = "answers CROSS JOIN threads ON threads.number = answers.thread"
_SUMMARIES = """SELECT answers.number, answers.id, likes, text, page, items.id
    FROM answers LEFT JOIN items ON items.answer = answers.number"""

# These start from the tables of work, which are far smaller than `items`. A model's marks do not count as work.
_WORKED_ON = """
    SELECT id FROM items WHERE state IN ('imported', 'gold')
    UNION SELECT item FROM annotations UNION SELECT item FROM reviews
    UNION SELECT item FROM labels WHERE kind != 'structure' UNION SELECT item FROM splits"""
_HANDED_OUT = """
    SELECT item FROM studio_tasks JOIN items ON items.id = item
    WHERE studio_tasks.state = 'open' AND items.state = 'selected'"""


def stored_answers(workspace: Workspace, also: Iterable[int]) -> Iterator[tuple[Any, ...]]:
    """The fields of each `StoredAnswer` in order of number, as plain tuples, which reach a worker faster.

    An answer that a later parse or import replaced is left out, unless its number is in `also`.
    """
    query = f"""SELECT {_FIELDS} FROM {_ANSWERS}
        WHERE NOT superseded OR answers.number IN (SELECT value FROM json_each(?)) ORDER BY answers.number"""
    return workspace.db.execute(query, (to_json(list(also)),))


def answers_with_sources(workspace: Workspace, after: int) -> Iterator[tuple[Any, ...]]:
    """Number, question, text, description, url, subject, likes, accepted, document and meta of each later answer."""
    query = f"""SELECT answers.number, question, text, description, url, subject, likes, accepted, document, meta
        FROM {_ANSWERS} WHERE answers.number > ? ORDER BY answers.number"""
    return workspace.db.execute(query, (after,))


def find_answer(workspace: Workspace, number: int) -> StoredAnswer:
    return StoredAnswer(*workspace.row(f"SELECT {_FIELDS} FROM {_ANSWERS} WHERE answers.number = ?", number))


def some_answers(workspace: Workspace, limit: int) -> list[StoredAnswer]:
    """A random sample. It goes by id, which is a hash, so the order of import does not change it."""
    chosen = "SELECT number FROM answers WHERE NOT superseded ORDER BY id LIMIT ?"
    rows = workspace.db.execute(f"SELECT {_FIELDS} FROM {_ANSWERS} WHERE answers.number IN ({chosen})", (limit,))
    return [StoredAnswer(*row) for row in rows]


def thread_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM threads")


def answer_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM answers")


def superseded_count(workspace: Workspace) -> int:
    """The number of answers that a later parse or import replaced. They stay stored, with all work on them."""
    return workspace.count("SELECT count(*) FROM answers WHERE superseded")


def answered_thread_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(DISTINCT thread) FROM answers")


def count_answers_after(workspace: Workspace, number: int) -> int:
    return workspace.count("SELECT count(*) FROM answers WHERE number > ?", number)


def newest_answer(workspace: Workspace) -> int:
    return workspace.count("SELECT max(number) FROM answers")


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
    rows = workspace.db.execute(f"{_SUMMARIES} WHERE thread = ? ORDER BY answers.number", (thread.number,))
    return list(map(AnswerSummary._make, rows))


def answer_behind(workspace: Workspace, item_id: str) -> AnswerSummary | None:
    """The answer that was selected as this item; None if the item was imported."""
    row = workspace.db.execute(f"{_SUMMARIES} WHERE items.id = ?", (item_id,)).fetchone()
    return row and AnswerSummary._make(row)


def worked_on(workspace: Workspace, handed_out: bool = False) -> dict[str, int | None]:
    """The items that were imported, annotated, reviewed or released, each with the number of its answer.

    With `handed_out`, also the selected items that have a task in Label Studio.
    """
    ids = f"{_WORKED_ON} UNION {_HANDED_OUT}" if handed_out else _WORKED_ON
    return dict(workspace.db.execute(f"SELECT id, answer FROM items WHERE id IN ({ids})"))


def unselected_work_count(workspace: Workspace) -> int:
    """How many of the items in `worked_on` are imported, gold or retired."""
    return workspace.count(
        """SELECT count(*) FROM items WHERE state IN ('imported', 'gold', 'retired') AND (
            state != 'retired'
            OR EXISTS (SELECT 1 FROM annotations WHERE item = items.id)
            OR EXISTS (SELECT 1 FROM reviews WHERE item = items.id)
            OR EXISTS (SELECT 1 FROM labels WHERE item = items.id AND kind != 'structure')
            OR EXISTS (SELECT 1 FROM splits WHERE item = items.id))"""
    )


def ever_annotated_count(workspace: Workspace) -> int:
    """How many items people have annotated, whatever the items' states."""
    return workspace.count("SELECT count(DISTINCT item) FROM annotations")


def annotation_outcomes(
    workspace: Workspace, states: Iterable[ItemState], limit: int
) -> list[tuple[int, ItemState, int]]:
    """A random sample of annotated items in these states: each one's answer, its state and its count of spans."""
    query = f"""
        SELECT items.answer, states.state, json_array_length(coalesce(labels.spans, verdicts.spans, '[]'))
        FROM {items_with_states(workspace)}
        WHERE items.answer NOT NULL AND items.id IN (SELECT item FROM annotations)
            AND states.state IN (SELECT value FROM json_each(?))
        ORDER BY items.id LIMIT ?"""
    return workspace.db.execute(query, (to_json(list(states)), limit)).fetchall()
