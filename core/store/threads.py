"""Threads and their answers. What arrives again adds to what is known, and never erases it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from ..executor import batched
from ..output import to_json
from ..records import Thread, stable_id
from ..workspace import Workspace
from .spans import pack_spans

_ROWS_PER_STATEMENT = 200  # Starting a statement costs about as much as storing a row.

_OF_SOURCE = ("author_url", "licence", "document", "document_start", "document_page", "headings", "split")

_Columns = dict[str, list[Any]]


@dataclass
class PackedThreads:
    """Threads as the columns of their tables, which travel between processes far more cheaply than records."""

    threads: _Columns
    answers: _Columns
    sizes: list[int]
    """How many of the answers belong to each thread."""
    characters: int

    @classmethod
    def of(cls, records: Iterable[Thread]) -> "PackedThreads":
        given = list(records)
        found = [answer for thread in given for answer in thread.answers]
        sizes = [len(thread.answers) for thread in given]
        threads = _columns(given, "id", "question", "url", "site", "subject", "description", "question_origin")
        answers = _columns(found, "text", "likes", "defect", "author", "confidence", *_OF_SOURCE) | {
            "key": [answer.key or None for answer in found],
            "accepted": [1 if answer.accepted else 0 for answer in found],
            "spans": [pack_spans(answer.text, answer.spans) if answer.spans else "[]" for answer in found],
            "meta": [to_json(answer.meta) if answer.meta else None for answer in found],
        }
        answers["id"] = _answer_ids(threads["id"], sizes, answers["key"], answers["text"])
        characters = sum(map(len, chain(answers["text"], filter(None, threads["description"]))))
        return cls(threads, answers, sizes, characters)

    def set_key(self, index: int, key: str) -> None:
        """Give one thread and its answers the ids that they would have had with this `Thread.key`."""
        own = self.threads["id"][index] = Thread(self.threads["question"][index], key=key).id
        start, size = sum(self.sizes[:index]), self.sizes[index]
        answers, part = self.answers, slice(start, start + size)
        answers["id"][part] = _answer_ids([own], [size], answers["key"][part], answers["text"][part])

    def extend(self, later: "PackedThreads") -> None:
        for columns, more in ((self.threads, later.threads), (self.answers, later.answers)):
            for name, column in columns.items():
                column += more[name]
        self.sizes += later.sizes
        self.characters += later.characters

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def has_likes(self) -> bool:
        return _is_filled(self.answers["likes"])


def _columns(records: Sequence[object], *names: str) -> _Columns:
    return {name: list(map(attrgetter(name), records)) for name in names}


def _is_filled(column: list[Any]) -> bool:
    return bool(column) and (column[0] is not None or column.count(None) < len(column))


def _answer_ids(threads: list[str], sizes: list[int], keys: list[str | None], texts: list[str]) -> list[str]:
    ids, answers = [], zip(keys, texts, strict=True)
    for thread, size in zip(threads, sizes, strict=True):
        earlier: dict[tuple[str | None, str], int] = {}
        for answer in islice(answers, size):
            place = earlier[answer] = earlier.get(answer, 0) + 1  # Two people can post the very same words.
            ids.append(stable_id("answer", thread, answer[0] or "", answer[1], str(place)))
    return ids


class _Table(NamedTuple):
    name: str
    unique: str
    merged: Mapping[str, str]
    """What each column becomes when its row arrives again."""
    also: str = ""

    def store(self, workspace: Workspace, columns: _Columns) -> None:
        """Add or merge the rows. One that would not change is not written."""
        # Most sources fill few columns, and sqlite3 takes longer to bind a None than any other value.
        if not (filled := {name: column for name, column in columns.items() if _is_filled(column)}):
            return
        names, merged = ", ".join(self.merged), ", ".join(self.merged.values())
        slots, values = f"({', '.join('?' * len(filled))})", chain.from_iterable(zip(*filled.values(), strict=True))
        whole, rest = divmod(len(columns["id"]), _ROWS_PER_STATEMENT)
        for statements, rows in ((whole, _ROWS_PER_STATEMENT), (rest, 1)):
            if statements:
                workspace.db.executemany(
                    f"""INSERT INTO {self.name} ({", ".join(filled)}) VALUES {", ".join([slots] * rows)}
                    ON CONFLICT ({self.unique}) DO UPDATE SET ({names}) = ({merged}){self.also}
                    WHERE ({names}) IS NOT ({merged})""",
                    islice(batched(values, rows * len(filled)), statements),
                )


_THREADS = _Table(
    "threads",
    "id",
    {name: f"coalesce({name}, excluded.{name})" for name in ("url", "site", "subject", "question_origin")}
    | {"description": "coalesce(excluded.description, description)"},
)

# Only a new parse of the same page can take spans away.
_NEW_SPANS = "excluded.spans != '[]' OR excluded.page = page"
_ANSWERS = _Table(
    "answers",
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
    | {name: f"iif({_NEW_SPANS}, excluded.{name}, {name})" for name in ("spans", "confidence")}
    | {name: f"coalesce(excluded.{name}, {name})" for name in (*_OF_SOURCE, "meta")},
    also=", page = coalesce(excluded.page, page)",
)


def add_threads(workspace: Workspace, threads: Iterable[Thread], page: str | None = None) -> Counter[str]:
    """Store what is new, joining the pages of one thread. Counts new `threads` and `answers`, and `repeats`.

    If they come from a stored `page`, they replace what an earlier parse of it gave.
    """
    return add_packed_threads(workspace, PackedThreads.of(threads), page)


def add_packed_threads(
    workspace: Workspace, packed: PackedThreads, page: str | None = None, edition: int = 0
) -> Counter[str]:
    """`add_threads` for packed ones. Those of an import carry its `edition`."""
    with workspace.transaction() as db:
        before = db.total_changes
        last_thread, last_answer = _last_numbers(workspace)
        if page is not None:
            db.execute("UPDATE answers SET superseded = 1 WHERE page = ?", (page,))
        _THREADS.store(workspace, packed.threads)
        numbers = list(chain.from_iterable(map(repeat, _numbers(workspace, packed.threads["id"]), packed.sizes)))
        count = len(numbers)
        shared = {"thread": numbers, "page": [page] * count, "edition": [edition] * count}
        _ANSWERS.store(workspace, packed.answers | shared)
        if edition:
            came = zip(numbers, packed.answers["id"], strict=True)
            _put_older_behind(workspace, {(thread, own) for thread, own in came if thread <= last_thread}, edition)
        if db.total_changes != before:
            workspace.touch("threads")
        new_thread, new_answer = _last_numbers(workspace)
    answers = new_answer - last_answer
    return Counter(threads=new_thread - last_thread, answers=answers, repeats=count - answers)


def next_edition(workspace: Workspace) -> int:
    """A number above that of every earlier import."""
    return workspace.revision("threads") + 1


def _last_numbers(workspace: Workspace) -> tuple[int, int]:
    return workspace.count("SELECT max(number) FROM threads"), workspace.count("SELECT max(number) FROM answers")


def _numbers(workspace: Workspace, ids: list[str]) -> list[int]:
    query = """SELECT number FROM json_each(?) AS given CROSS JOIN threads ON threads.id = given.value
        ORDER BY given.key"""
    return [number for (number,) in workspace.db.execute(query, (json.dumps(ids),))]


def _put_older_behind(workspace: Workspace, brought: set[tuple[int, str]], edition: int) -> None:
    """Make this import's answers the latest of their threads, and supersede other texts under the same keys.

    `brought` holds the thread and id of each. A thread that comes just as it last came is left alone, so that
    repeating an import changes nothing.
    """
    query = "SELECT number, thread, id, key, edition FROM answers WHERE thread IN (SELECT value FROM json_each(?))"
    stored = list(workspace.rows(query, json.dumps([thread for thread, _ in brought])))
    latest: dict[int, int] = {}
    for answer in stored:
        latest[answer.thread] = max(latest.get(answer.thread, 0), answer.edition)
    came = [answer for answer in stored if (answer.thread, answer.id) in brought]
    changed = {answer.thread for answer in came if answer.edition < latest[answer.thread]}
    keys = {(answer.thread, answer.key) for answer in came if answer.key}
    workspace.db.executemany(
        "UPDATE answers SET edition = ? WHERE number = ?",
        [(edition, answer.number) for answer in came if answer.thread in changed and answer.edition != edition],
    )
    workspace.db.executemany(
        "UPDATE answers SET superseded = 1 WHERE number = ? AND NOT superseded",
        [(one.number,) for one in stored if (one.thread, one.key) in keys and (one.thread, one.id) not in brought],
    )
