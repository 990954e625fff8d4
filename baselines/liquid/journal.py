"""What the models made of each passage, kept so that none is ever worked on twice."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.output import to_json
from ...core.records import Span, stable_id
from ..predictions import confidence
from .method import Draft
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
