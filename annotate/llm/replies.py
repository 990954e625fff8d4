"""Every reply with its prompt, so that nothing is paid for twice."""

import json
import sqlite3
import threading
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import SpanmillError
from ...core.output import to_json
from ...core.prompt import Message
from ...core.records import stable_id

REPLIES_FILE = "replies.db"
_FORMAT = 1
_TABLES = f"""
PRAGMA journal_mode = WAL;
-- What many requests share: the model, the further fields and the messages before the question, as JSON.
CREATE TABLE IF NOT EXISTS prompts (id TEXT PRIMARY KEY, prompt TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS replies (
    number INTEGER PRIMARY KEY,
    request TEXT NOT NULL,
    prompt TEXT NOT NULL REFERENCES prompts,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    ending TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    max_tokens INTEGER NOT NULL,
    received_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX IF NOT EXISTS replies_by_request ON replies (request);
PRAGMA user_version = {_FORMAT};
"""


@dataclass(frozen=True)
class Request:
    model: str
    further_fields: dict[str, Any]
    opening: list[Message]
    question: Message

    @property
    def messages(self) -> list[Message]:
        return [*self.opening, self.question]

    @cached_property
    def prompt(self) -> str:
        shared = {"model": self.model, "fields": self.further_fields, "messages": self.opening}
        return json.dumps(shared, ensure_ascii=False, sort_keys=True)

    @cached_property
    def id(self) -> str:
        """The address is no part of it, so a server may move."""
        return stable_id(self.prompt, to_json(self.question))


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    ending: str
    """The server's `finish_reason`, such as `stop` or `length`, or `refusal`."""
    input_tokens: int
    output_tokens: int
    max_tokens: int


class ReplyStore:
    """A file of its own, so that a long run keeps no other command from writing the workspace. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise SpanmillError(f"{path} comes from a newer spanmill. Upgrade spanmill.")
            self._db.executescript(_TABLES)
        except sqlite3.DatabaseError as error:
            raise SpanmillError(
                f"{path} cannot be used ({error}). Make its folder writable. If the file is damaged, move it away; "
                "its requests are then sent again."
            ) from error

    def find(self, request: Request, max_tokens: int) -> Reply | None:
        """The newest reply, unless it was cut off under a lower limit than this."""
        query = f"""SELECT {", ".join(field.name for field in fields(Reply))} FROM replies
            WHERE request = ? AND (ending != 'length' OR max_tokens >= ?) ORDER BY number DESC"""
        with self._lock:
            row = self._db.execute(query, (request.id, max_tokens)).fetchone()
        return row and Reply(*row)

    def add(self, request: Request, reply: Reply) -> None:
        prompt = stable_id(request.prompt)
        row = {"request": request.id, "prompt": prompt, "question": request.question["content"], **asdict(reply)}
        with self._lock, self._db:
            self._db.execute("INSERT OR IGNORE INTO prompts (id, prompt) VALUES (?, ?)", (prompt, request.prompt))
            self._db.execute(f"INSERT INTO replies ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def close(self) -> None:
        self._db.close()
