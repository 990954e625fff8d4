"""The stored questions, and their rankings: the passages that a user's retriever or a model gave each question."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...core.output import to_json
from ...core.records import Thread, stable_id
from ...core.workspace import Workspace
from .patterns import CJK
from .store import REVISION

PEOPLE = "people"
# Spaces and punctuation make no other question, except inside a word or a number, as in C++, 1.5 and ID-7.
_TERM = re.compile(rf"[{CJK}]|[^\W_{CJK}]+(?:(?:[.,:/](?=\d)|[-_.](?=[^\W_{CJK}]))[^\W_{CJK}]+)*[+#%]*|[<>=$€£¥]")


class Question(NamedTuple):
    text: str
    asked: int = 1
    origin: str = PEOPLE
    """Who wrote the question: `people`, `model` or `model:NAME`."""

    @property
    def id(self) -> str:
        return question_id(self.text)

    def thread(self) -> Thread:
        return Thread(self.text, site="documents", key=f"question:{self.id}", question_origin=self.origin)

    def shown(self) -> Iterable[tuple[str, str | None]]:
        return ("question", self.text), ("asked", f"{self.asked:,}")


def question_id(text: str) -> str:
    """An id that is equal for questions that differ only in case, width, spacing or punctuation."""
    folded = re.sub("['’]", "", unicodedata.normalize("NFKC", text).casefold())
    terms = (term for term in _TERM.findall(folded) if term.isascii() or unicodedata.category(term[0])[0] != "P")
    return stable_id("question", *terms)


def question_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(DISTINCT question) FROM question_counts")


def stored_questions(workspace: Workspace) -> dict[str, Question]:
    """The questions by id, the most asked first."""
    query = """SELECT id, text, sum(times), origin FROM questions JOIN question_counts ON question = id
        GROUP BY id ORDER BY 3 DESC, id"""
    return {id: Question(*rest) for id, *rest in workspace.db.execute(query)}


def add_questions(workspace: Workspace, questions: Mapping[str, Question], source: str) -> int:
    """Store a file's questions, given by id, and return how many are new. A file that grew is not counted twice."""
    digest = stable_id(*(f"{id}:{question.asked}" for id, question in sorted(questions.items())))
    before = question_count(workspace)
    _mark_as_written(workspace, {id: each.origin for id, each in questions.items() if each.origin != PEOPLE}, source)
    if workspace.row("SELECT 1 FROM question_counts WHERE digest = ?", digest):
        return 0
    with workspace.transaction() as db:
        db.executemany(
            "INSERT OR IGNORE INTO questions (id, text, origin, thread) VALUES (?, ?, ?, ?)",
            ((id, question.text, question.origin, question.thread().id) for id, question in questions.items()),
        )
        db.executemany(
            """INSERT INTO question_counts (question, source, digest, times) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET times = max(times, excluded.times), digest = excluded.digest""",
            ((id, source, digest, question.asked) for id, question in questions.items()),
        )
        workspace.touch(REVISION)
    return question_count(workspace) - before


def _mark_as_written(workspace: Workspace, origins: Mapping[str, str], source: str) -> None:
    """Mark stored questions as model-written when their file now says so, unless another file has them too."""
    query = f"""UPDATE questions SET origin = ?2 WHERE id = ?1 AND origin = '{PEOPLE}'
        AND NOT EXISTS (SELECT 1 FROM question_counts WHERE question = id AND source != ?3) RETURNING thread"""
    of_thread = "SELECT answers.number FROM answers JOIN threads ON threads.number = thread WHERE threads.id = ?1"
    with workspace.transaction() as db:
        for id, origin in origins.items():
            if row := workspace.row(query, id, origin, source):
                db.execute("UPDATE threads SET question_origin = ?2 WHERE id = ?1", (row.thread, origin))
                db.execute(f"UPDATE items SET question_origin = ?2 WHERE answer IN ({of_thread})", (row.thread, origin))
                workspace.touch("items")


def stored_rankings(workspace: Workspace) -> dict[str, list[str]]:
    return {id: json.loads(found) for id, found in workspace.db.execute("SELECT question, passages FROM rankings")}


def model_written(workspace: Workspace) -> set[str]:
    """The ids of the questions that a model wrote for a passage, which therefore need no retriever."""
    return {id for (id,) in workspace.db.execute("SELECT question FROM rankings WHERE source GLOB 'model:*'")}


def store_rankings(workspace: Workspace, rankings: Mapping[str, Sequence[str]], source: str) -> int:
    """Store the ids of each question's passages. Returns how many rankings are new or changed."""
    query = """INSERT INTO rankings (question, passages, source) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET passages = excluded.passages, source = excluded.source
        WHERE passages != excluded.passages"""
    with workspace.transaction() as db:
        if count := db.executemany(query, ((id, to_json(found), source) for id, found in rankings.items())).rowcount:
            workspace.touch(REVISION)
    return count


def stored_sources(workspace: Workspace) -> list[str]:
    """The files, models and retrievers that gave questions or rankings."""
    query = "SELECT source FROM question_counts UNION SELECT source FROM rankings ORDER BY 1"
    return [row.source for row in workspace.rows(query)]


def remove_source(workspace: Workspace, source: str) -> int:
    """Remove all that this source gave, in the caller's transaction. Returns the number of rankings removed."""
    workspace.db.execute("DELETE FROM question_counts WHERE source = ?", (source,))
    workspace.db.execute("DELETE FROM question_attempts WHERE source = ?", (source,))
    workspace.touch(REVISION)
    return workspace.db.execute("DELETE FROM rankings WHERE source = ?", (source,)).rowcount


def attempted_passages(workspace: Workspace, source: str) -> set[str]:
    return {id for (id,) in workspace.db.execute("SELECT passage FROM question_attempts WHERE source = ?", (source,))}


def store_attempts(workspace: Workspace, outcomes: Mapping[str, str], source: str) -> None:
    query = "INSERT OR REPLACE INTO question_attempts (source, passage, outcome) VALUES (?, ?, ?)"
    workspace.db.executemany(query, ((source, passage, outcome) for passage, outcome in outcomes.items()))
