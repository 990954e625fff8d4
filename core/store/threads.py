"""Threads and their answers. What arrives again adds to what is known, and never erases it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..records import Thread, stable_id
from ..workspace import Workspace
from .spans import pack_parts, pack_spans

_THREAD_COLUMNS = ("id", "question", "url", "site", "subject", "description")
_ANSWER_COLUMNS = ("id", "key", "text", "likes", "accepted", "spans", "defect", "author", "author_url", "licence")
_ANSWER_COLUMNS += ("confidence", "parts")


class PackedThread(NamedTuple):
    """A thread as its rows. These travel between processes, and wait in a batch, far more cheaply than records."""

    row: tuple[Any, ...]
    answers: tuple[tuple[Any, ...], ...]
    characters: int
    has_likes: bool

    @classmethod
    def of(cls, thread: Thread) -> "PackedThread":
        thread_id, answers, characters = thread.id, [], len(thread.description or "")
        has_likes = False
        earlier: dict[tuple[str, str], int] = {}
        for answer in thread.answers:
            key, text = answer.key, answer.text
            characters += len(text)
            has_likes |= answer.likes is not None
            place = earlier[key, text] = earlier.get((key, text), 0) + 1  # Two people can post the very same words.
            answers.append(
                (
                    stable_id("answer", thread_id, key, text, str(place)),
                    key or None,
                    text,
                    answer.likes,
                    int(answer.accepted),
                    pack_spans(text, answer.spans) if answer.spans else "[]",
                    answer.defect,
                    answer.author,
                    answer.author_url,
                    answer.licence,
                    answer.confidence,
                    pack_parts(answer.parts),
                )
            )
        row = (thread_id, thread.question, thread.url, thread.site, thread.subject, thread.description)
        return cls(row, tuple(answers), characters, has_likes)


class _Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    unique: str
    merged: Mapping[str, str]
    """What each column becomes when its row arrives again."""
    also: str = ""

    def store(self, workspace: Workspace, rows: Sequence[tuple[Any, ...]]) -> None:
        """Add or merge the rows. One that would not change is not written."""
        # Most sources fill few columns, and sqlite3 takes longer to bind a None than any other value.
        values = zip(self.columns, zip(*rows, strict=True), strict=False)
        if not (filled := {name: column for name, column in values if column.count(None) < len(rows)}):
            return
        names, merged = ", ".join(self.merged), ", ".join(self.merged.values())
        workspace.db.executemany(
            f"""INSERT INTO {self.name} ({", ".join(filled)}) VALUES ({", ".join("?" * len(filled))})
            ON CONFLICT ({self.unique}) DO UPDATE SET ({names}) = ({merged}){self.also}
            WHERE ({names}) IS NOT ({merged})""",
            zip(*filled.values(), strict=True),
        )


_THREADS = _Table(
    "threads",
    _THREAD_COLUMNS,
    "id",
    {name: f"coalesce({name}, excluded.{name})" for name in ("url", "site", "subject")}
    | {"description": "coalesce(excluded.description, description)"},
)

# Only a new parse of the same page can take spans away.
_NEW_SPANS = "excluded.spans != '[]' OR excluded.page = page"
_ANSWERS = _Table(
    "answers",
    (*_ANSWER_COLUMNS, "thread", "page", "edition"),
    "thread, id",
    {
        # The highest count of likes wins, so that the order in which copies arrive changes nothing.
        "likes": "coalesce(max(likes, excluded.likes), likes, excluded.likes)",
        "accepted": "max(accepted, excluded.accepted)",
        "defect": "iif(excluded.page IS NULL, defect, excluded.defect)",
        "superseded": "0",
        # `user12` stands in for a name that a dump lacks.
        "author": "iif(excluded.author IS NULL OR (excluded.author GLOB 'user[0-9]*' AND author IS NOT NULL), "
        "author, excluded.author)",
    }
    | {name: f"iif({_NEW_SPANS}, excluded.{name}, {name})" for name in ("spans", "confidence", "parts")}
    | {name: f"coalesce(excluded.{name}, {name})" for name in ("author_url", "licence")},
    also=", page = coalesce(excluded.page, page)",
)


def add_threads(workspace: Workspace, threads: Iterable[Thread], page: str | None = None) -> Counter[str]:
    """Store what is new, joining the pages of one thread. Counts new `threads` and `answers`, and `repeats`.

    If they come from a stored `page`, they replace what an earlier parse of it gave.
    """
    return add_packed_threads(workspace, list(map(PackedThread.of, threads)), page)


def add_packed_threads(
    workspace: Workspace, threads: Sequence[PackedThread], page: str | None = None, edition: int = 0
) -> Counter[str]:
    """`add_threads` for packed ones. Those of an import carry its `edition`."""
    with workspace.transaction() as db:
        before = db.total_changes
        last_thread, last_answer = _last_numbers(workspace)
        if page is not None:
            db.execute("UPDATE answers SET superseded = 1 WHERE page = ?", (page,))
        _THREADS.store(workspace, [thread.row for thread in threads])
        numbers = _numbers(workspace, [thread.row[0] for thread in threads])
        rows = [(*answer, numbers[row[0]], page, edition) for row, answers, _, _ in threads for answer in answers]
        _ANSWERS.store(workspace, rows)
        if edition:
            known = ((numbers[row[0]], answers) for row, answers, _, _ in threads if numbers[row[0]] <= last_thread)
            _put_older_behind(workspace, known, edition)
        if db.total_changes != before:
            workspace.touch("threads")
        new_thread, new_answer = _last_numbers(workspace)
    answers = new_answer - last_answer
    return Counter(threads=new_thread - last_thread, answers=answers, repeats=len(rows) - answers)


def next_edition(workspace: Workspace) -> int:
    """A number above that of every earlier import."""
    return workspace.revision("threads") + 1


def _last_numbers(workspace: Workspace) -> tuple[int, int]:
    return workspace.count("SELECT max(number) FROM threads"), workspace.count("SELECT max(number) FROM answers")


def _numbers(workspace: Workspace, ids: list[str]) -> dict[str, int]:
    query = "SELECT id, number FROM threads WHERE id IN (SELECT value FROM json_each(?))"
    return dict(workspace.db.execute(query, (json.dumps(ids),)))


def _put_older_behind(
    workspace: Workspace, known: Iterable[tuple[int, Iterable[tuple[Any, ...]]]], edition: int
) -> None:
    """Make this import's answers the latest of their threads, and supersede other texts under the same keys.

    A thread that comes just as it last came is left alone, so that repeating an import changes nothing.
    """
    brought: defaultdict[int, dict[str, str | None]] = defaultdict(dict)
    for number, answers in known:
        brought[number].update(answer[:2] for answer in answers)
    query = "SELECT number, thread, id, key, edition FROM answers WHERE thread IN (SELECT value FROM json_each(?))"
    stored = list(workspace.rows(query, json.dumps(list(brought))))
    latest: dict[int, int] = {}
    for answer in stored:
        latest[answer.thread] = max(latest.get(answer.thread, 0), answer.edition)
    came = [answer for answer in stored if answer.id in brought[answer.thread]]
    changed = {answer.thread for answer in came if answer.edition < latest[answer.thread]}
    keys = {(answer.thread, answer.key) for answer in came if answer.key}
    workspace.db.executemany(
        "UPDATE answers SET edition = ? WHERE number = ?",
        [(edition, answer.number) for answer in came if answer.thread in changed and answer.edition != edition],
    )
    workspace.db.executemany(
        "UPDATE answers SET superseded = 1 WHERE number = ? AND NOT superseded",
        [(one.number,) for one in stored if (one.thread, one.key) in keys and one.id not in brought[one.thread]],
    )
