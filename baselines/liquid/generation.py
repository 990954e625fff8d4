"""From passages to examples, with an account of every passage."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SpanmillError
from ...core.executor import batched
from ...core.output import to_json
from ...core.progress import SILENT, Progress
from ...core.records import Example, Span, item_id, stable_id
from ..predictions import confidence
from .method import Draft, Models, draft_questions
from .passages import MAX_CHARACTERS, Passage
from .settings import LiquidSettings

_FORMAT = 1


class Journal:
    """One SQLite file. Entries are named by the passage's text and the settings, so other settings find none."""

    def __init__(self, path: Path, settings: LiquidSettings) -> None:
        self._settings = to_json(astuple(settings))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, timeout=60)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise SpanmillError(f"{path} comes from a newer spanmill. Upgrade, or choose another --out.")
            self._db.execute("CREATE TABLE IF NOT EXISTS drafts (id TEXT PRIMARY KEY, drafts TEXT NOT NULL)")
            self._db.execute(f"PRAGMA user_version = {_FORMAT}")
        except sqlite3.DatabaseError as error:
            raise SpanmillError(f"{path} cannot be used ({error}). Delete it, or choose another --out.") from error

    def get(self, passage: str) -> list[Draft] | None:
        row = self._db.execute("SELECT drafts FROM drafts WHERE id = ?", (self._id(passage),)).fetchone()
        return row and [
            Draft(passage, tuple(Span(a, b, passage[a:b], score) for a, b, score in answers), question)
            for question, answers in json.loads(row[0])
        ]

    def add(self, entries: Iterable[tuple[str, list[Draft]]]) -> None:
        with self._db:
            for passage, drafts in entries:
                rows = [
                    (draft.question, [(span.start, span.end, round(confidence(span), 4)) for span in draft.answers])
                    for draft in drafts
                ]
                self._db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", (self._id(passage), to_json(rows)))

    def close(self) -> None:
        self._db.close()

    def _id(self, passage: str) -> str:
        return stable_id(self._settings, passage)


REASONS = {
    "held_out": "a valid, test or gold context, or part or near-copy of one",
    "repeat": "a near-copy of an earlier passage",
    "too_long": f"over {MAX_CHARACTERS:,} characters",
    "broken_character": "holds half a character",
    "other_language": "not in the language of most passages",
    "over_limit": "beyond --limit",
    "no_entity_list": "its summary names no two entities of one kind",
    "not_confirmed": "the QA model confirmed fewer than two answers",
}


class Outcome(NamedTuple):
    """What became of a passage: examples, or else a reason."""

    passage: Passage
    examples: tuple[Example, ...] = ()
    reason: str | None = None


def draft_missing(
    texts: Sequence[str],
    journal: Journal,
    load_models: Callable[[], Models],
    settings: LiquidSettings,
    batch_size: int,
    progress: Progress = SILENT,
) -> None:
    """Work on the passages that the journal lacks. If there are none, no model is loaded."""
    if not (missing := [text for text in texts if journal.get(text) is None]):
        return
    models, done = load_models(), len(texts) - len(missing)
    for batch in batched(missing, batch_size):
        progress.update("Generating", done, len(texts))
        journal.add(zip(batch, draft_questions(batch, models, settings), strict=True))
        done += len(batch)
    progress.update("Generating", done, len(texts))


def outcomes(passages: Sequence[Passage], objections: Sequence[str | None], journal: Journal) -> Iterator[Outcome]:
    """Each passage's outcome, once the journal has all those without an objection."""
    for passage, objection in zip(passages, objections, strict=True):
        if objection or not (drafts := journal.get(passage.text)):
            yield Outcome(passage, reason=objection or "no_entity_list")
            continue
        by_question = {draft.question: draft for draft in drafts if draft.is_list}  # One question, one answer.
        examples = tuple(_example(draft, passage) for draft in by_question.values())
        yield Outcome(passage, examples, None if examples else "not_confirmed")


def _example(draft: Draft, passage: Passage) -> Example:
    return Example(
        item_id(draft.question, passage.text),
        draft.question,
        passage.text,
        draft.answers,
        origin="model",
        url=passage.url,
        site=passage.site,
        subject=passage.subject,
    )
