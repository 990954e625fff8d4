"""From passages to examples, with an account of every passage."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SpanmillError
from ...core.executor import batched
from ...core.output import to_json
from ...core.progress import SILENT, Progress
from ...core.records import Example, Span, item_id, stable_id
from ..predictions import confidence
from .method import Draft, LiquidSettings, Models, draft_questions
from .passages import Passage

_FORMAT = 1
_OF_THE_CONTEXT = (
    *("url", "site", "subject", "author", "author_url", "licence"),
    *("document", "document_start", "document_page", "headings"),
)
"""The fields of an item that hold for any question on its context."""


class Journal:
    """One SQLite file. Entries are named by the passage's text and the settings, so other settings find none."""

    def __init__(self, path: Path, settings: LiquidSettings) -> None:
        self.settings = settings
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
        return stable_id(to_json(astuple(self.settings)), passage)


class Outcome(NamedTuple):
    """What became of a passage: examples, or else a reason."""

    passage: Passage
    examples: tuple[Example, ...] = ()
    reason: str | None = None


def generate_from(
    passages: Sequence[Passage],
    skip_reasons: Sequence[str | None],
    journal: Journal,
    load_models: Callable[[], Models],
    batch_size: int,
    progress: Progress = SILENT,
) -> list[Outcome]:
    """Only the passages that the journal lacks are worked on. If there are none, no model is loaded."""
    texts = [passage.text for passage, reason in zip(passages, skip_reasons, strict=True) if not reason]
    if missing := [text for text in texts if journal.get(text) is None]:
        models, done = load_models(), len(texts) - len(missing)
        for batch in batched(missing, batch_size):
            progress.update("Generating", done, len(texts))
            journal.add(zip(batch, draft_questions(batch, models, journal.settings), strict=True))
            done += len(batch)
        progress.update("Generating", done, len(texts))
    return [_outcome(passage, reason, journal) for passage, reason in zip(passages, skip_reasons, strict=True)]


def _outcome(passage: Passage, skip_reason: str | None, journal: Journal) -> Outcome:
    if skip_reason or not (drafts := journal.get(passage.text)):
        return Outcome(passage, reason=skip_reason or "no_entity_list")
    answers = {draft.question: draft.answers for draft in drafts if draft.is_list}  # One question, one answer.
    known = {name: getattr(passage.item, name) for name in _OF_THE_CONTEXT}
    examples = tuple(
        Example(
            item_id(question, passage.text), question, passage.text, spans, "model", question_origin="model", **known
        )
        for question, spans in answers.items()
    )
    return Outcome(passage, examples, None if examples else "not_confirmed")
