"""Storing threads and their answers. A record that is stored again adds to what is known, and never erases it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..output import to_json
from ..records import Thread, stable_id
from ..workspace import Workspace, is_filled
from .spans import pack_spans

_OF_SOURCE = ("author_url", "licence", "document", "document_start", "document_page", "headings", "split")

_PLACEHOLDER_NAME = "'user[0-9]*'"  # `user12` stands in for a name that a dump lacks.

_Columns = dict[str, list[Any]]


@dataclass
class PackedThreads:
    """Threads as the columns of their tables, which are far cheaper to send between processes than records."""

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
        answers = _columns(found, "text", "likes", "defect", "author", "confidence", "edited_at", *_OF_SOURCE) | {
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
        return is_filled(self.answers["likes"])


def _columns(records: Sequence[object], *names: str) -> _Columns:
    values = list(chain.from_iterable(map(attrgetter(*names), records)))
    return {name: values[at :: len(names)] for at, name in enumerate(names)}


def _answer_ids(threads: list[str], sizes: list[int], keys: list[str | None], texts: list[str]) -> list[str]:
    ids, answers = [], zip(keys, texts, strict=True)
    for thread, size in zip(threads, sizes, strict=True):
        earlier: dict[tuple[str | None, str], int] = {}
        for answer in islice(answers, size):
            place = earlier[answer] = earlier.get(answer, 0) + 1  # Two people can post the very same words.
            ids.append(stable_id("answer", thread, answer[0] or "", answer[1], str(place)))
    return ids


class _Upsert(NamedTuple):
    name: str
    unique: str
    merged: Mapping[str, str]
    """For each column, the SQL for its value when the row is stored again."""
    also: str = ""

    def store(self, workspace: Workspace, columns: _Columns, is_again: bool = False) -> None:
        """Insert or merge the rows, skipping unchanged ones. With `is_again`, they only fill empty columns."""
        merges = {name: f"coalesce({name}, excluded.{name})" for name in self.merged} if is_again else dict(self.merged)
        if is_again and "author" in merges:
            is_unknown = f"author IS NULL OR author GLOB {_PLACEHOLDER_NAME}"
            merges["author"] = f"iif({is_unknown}, {self.merged['author']}, author)"
        names, merged = ", ".join(merges), ", ".join(merges.values())
        update = f"DO UPDATE SET ({names}) = ({merged}){self.also} WHERE ({names}) IS NOT ({merged})"
        workspace.insert_columns(self.name, columns, f"ON CONFLICT ({self.unique}) {update}")


_THREADS = _Upsert(
    "threads",
    "id",
    {name: f"coalesce({name}, excluded.{name})" for name in ("url", "site", "subject", "question_origin")}
    | {"description": "coalesce(excluded.description, description)"},
)

# Only a new parse of the same page can take spans away.
_NEW_SPANS = "excluded.spans != '[]' OR excluded.page = page"
_ANSWERS = _Upsert(
    "answers",
    "thread, id",
    {
        # The highest count of likes wins, so that the order in which copies arrive changes nothing.
        "likes": "coalesce(max(likes, excluded.likes), likes, excluded.likes)",
        "accepted": "max(accepted, excluded.accepted)",
        "defect": "iif(excluded.page IS NULL, coalesce(excluded.defect, defect), excluded.defect)",
        "superseded": "iif(excluded.key IS NULL OR excluded.edition = 0, 0, superseded)",
        "edited_at": "coalesce(max(edited_at, excluded.edited_at), edited_at, excluded.edited_at)",
        "author": f"iif(excluded.author IS NULL OR (excluded.author GLOB {_PLACEHOLDER_NAME} AND author IS NOT NULL), "
        "author, excluded.author)",
    }
    | {name: f"iif({_NEW_SPANS}, excluded.{name}, {name})" for name in ("spans", "confidence")}
    | {name: f"coalesce(excluded.{name}, {name})" for name in (*_OF_SOURCE, "meta")},
    also=", page = coalesce(excluded.page, page)",
)


def add_threads(workspace: Workspace, threads: Iterable[Thread], page: str | None = None) -> Counter[str]:
    """Store new threads and answers, joining a thread's pages. Returns counts of `threads`, `answers` and `repeats`.

    If they come from a stored `page`, they replace what an earlier parse of it gave.
    """
    return add_packed_threads(workspace, PackedThreads.of(threads), page)


def add_packed_threads(
    workspace: Workspace, packed: PackedThreads, page: str | None = None, edition: int = 0, is_again: bool = False
) -> Counter[str]:
    """Like `add_threads`. An import gives its `edition`, and `is_again` if the file was imported before."""
    with workspace.transaction() as db:
        before = db.total_changes
        last_thread, last_answer = _last_numbers(workspace)
        if page is not None:
            db.execute("UPDATE answers SET superseded = 1 WHERE page = ?", (page,))
        has_keys = bool(edition) and is_filled(packed.answers["key"])
        if has_keys and last_thread:
            _separate_from_other_sites(workspace, packed)
        _THREADS.store(workspace, packed.threads, is_again)
        numbers = list(chain.from_iterable(map(repeat, _numbers(workspace, packed.threads["id"]), packed.sizes)))
        count = len(numbers)
        shared = {"thread": numbers, "page": [page] * count, "edition": [edition] * count}
        _ANSWERS.store(workspace, packed.answers | shared, is_again)
        if edition and not is_again and min(numbers, default=last_thread + 1) <= last_thread:
            came = zip(numbers, packed.answers["id"], strict=True)
            _mark_as_latest(workspace, {(thread, own) for thread, own in came if thread <= last_thread}, edition)
        if has_keys and last_thread:
            _supersede_older_texts(workspace, numbers)
        if db.total_changes != before:
            workspace.touch("threads")
        new_thread, new_answer = _last_numbers(workspace)
    answers = new_answer - last_answer
    return Counter(threads=new_thread - last_thread, answers=answers, repeats=count - answers)


def _last_numbers(workspace: Workspace) -> tuple[int, int]:
    return workspace.count("SELECT max(number) FROM threads"), workspace.count("SELECT max(number) FROM answers")


def _numbers(workspace: Workspace, ids: list[str]) -> list[int]:
    query = """SELECT number FROM json_each(?) AS given CROSS JOIN threads ON threads.id = given.value
        ORDER BY given.key"""
    return [number for (number,) in workspace.db.execute(query, (json.dumps(ids),))]


def _mark_as_latest(workspace: Workspace, brought: set[tuple[int, str]], edition: int) -> None:
    """Give this import's answers its edition, which makes them the latest of their threads.

    `brought` holds each answer's thread and id. A thread that is the same as in its last import is left alone, so that
    repeating an import changes nothing.
    """
    query = "SELECT number, thread, id, edition FROM answers WHERE thread IN (SELECT value FROM json_each(?))"
    stored = list(workspace.rows(query, json.dumps([thread for thread, _ in brought])))
    latest: dict[int, int] = {}
    for answer in stored:
        latest[answer.thread] = max(latest.get(answer.thread, 0), answer.edition)
    came = [answer for answer in stored if (answer.thread, answer.id) in brought]
    changed = {answer.thread for answer in came if answer.edition < latest[answer.thread]}
    workspace.db.executemany(
        "UPDATE answers SET edition = ? WHERE number = ?",
        [(edition, answer.number) for answer in came if answer.thread in changed and answer.edition != edition],
    )


def _separate_from_other_sites(workspace: Workspace, packed: PackedThreads) -> None:
    """Give a thread a new id if a stored thread of another site has the same post number and title."""
    ids, urls = packed.threads["id"], packed.threads["url"]
    query = """SELECT given.key, url FROM json_each(?) AS given CROSS JOIN threads ON threads.id = given.value
        WHERE url IS NOT NULL"""
    for index, stored in workspace.db.execute(query, (json.dumps(ids),)).fetchall():
        if urls[index] not in (None, stored) and urlsplit(urls[index]).netloc != urlsplit(stored).netloc:
            packed.set_key(index, urls[index])


def _supersede_older_texts(workspace: Workspace, threads: list[int]) -> None:
    """Among the versions of one answer, keep the one edited last, or else imported last, and supersede the rest.

    Threads are compared by URL, since a thread whose title was edited is stored as a second one.
    """
    query = """WITH given AS (SELECT value FROM json_each(?))
        SELECT coalesce(url, thread) AS post, key, superseded, answers.number
        FROM threads CROSS JOIN answers ON thread = threads.number
        WHERE (threads.number IN given OR url IN (SELECT url FROM threads WHERE number IN given))
            AND key IS NOT NULL AND page IS NULL
        ORDER BY edited_at DESC, edition DESC, answers.number DESC"""
    seen, changes = set(), []
    for post, key, superseded, number in workspace.db.execute(query, (json.dumps(list(dict.fromkeys(threads))),)):
        if superseded != ((post, key) in seen):
            changes.append((not superseded, number))
        seen.add((post, key))
    workspace.db.executemany("UPDATE answers SET superseded = ? WHERE number = ?", changes)
