"""Requests, replies, and the file that keeps every reply with its prompt, so that nothing is paid for twice."""

import json
import re
import sqlite3
import threading
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ...core.errors import BadRecord, SpanmillError
from ...core.output import to_json
from ...core.prompt import Message
from ...core.recipe.llm import LlmSettings
from ...core.records import stable_id

REPLIES_FILE = "replies.db"
FAILED = "request_failed"
_MIGRATIONS = (
    (
        # `prompts` holds what many requests share: the model, the further fields and the messages before the question.
        "CREATE TABLE IF NOT EXISTS prompts (id TEXT PRIMARY KEY, prompt TEXT NOT NULL)",
        """CREATE TABLE IF NOT EXISTS replies (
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
        )""",
        "CREATE INDEX IF NOT EXISTS replies_by_request ON replies (request)",
    ),
    # For each name that replies are kept under, the model that the server said it was.
    ("CREATE TABLE weights (name TEXT PRIMARY KEY, served TEXT NOT NULL)",),
)

ReplyOutcome = Literal["finished", "cut_off", "refused", "broken"]
_OUTCOMES: dict[ReplyOutcome, re.Pattern[str]] = {
    "finished": re.compile("stop|eos|end|complete|finish|normal|null|tool_calls", re.IGNORECASE),
    "cut_off": re.compile("(model_)?length|max_", re.IGNORECASE),
    "refused": re.compile("refus|content_filter|sensitive|safety|recitation", re.IGNORECASE),
}

_TOKENS_PER_MESSAGE = 5
_MOST_TEMPLATE_TOKENS = 200
_SMALLEST_WINDOW = 512
_IDEOGRAPH = re.compile("[\u3040-\u9fff]")
_WORD = re.compile("[^\\W_\u3040-\u9fff]+")


class NoReply(BadRecord):
    """The request has no reply, but the server worked on it and may charge for it."""


def estimate_tokens(text: str) -> int:
    """A token for four ASCII characters, and one for any other character."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4) + len(text) - plain


@dataclass(frozen=True)
class Request:
    settings: LlmSettings
    opening: list[Message]
    question: Message
    schema: dict[str, Any]
    """The JSON Schema of the reply."""

    @property
    def messages(self) -> list[Message]:
        return [*self.opening, self.question]

    @cached_property
    def prompt(self) -> str:
        shared = {"model": self.settings.kept_under, "fields": self.settings.request, "messages": self.opening}
        return json.dumps(shared, ensure_ascii=False, sort_keys=True)

    @cached_property
    def id(self) -> str:
        """The key of its stored reply. It leaves out the server's address, so the server may move."""
        return stable_id(self.prompt, to_json(self.question))

    @property
    def estimated_tokens(self) -> int:
        return sum(estimate_tokens(message["content"]) + _TOKENS_PER_MESSAGE for message in self.messages)

    @property
    def most_tokens(self) -> int:
        """An upper bound on the prompt's tokens: no tokenizer makes more than one token per byte."""
        sizes = (len(message["content"].encode()) + _TOKENS_PER_MESSAGE for message in self.messages)
        return _MOST_TEMPLATE_TOKENS + sum(sizes)

    def was_truncated(self, tokens_read: int) -> bool:
        """Whether the server surely read only part of the prompt: it counted fewer tokens than there are words."""
        text = "\n".join(message["content"] for message in self.messages)
        fewest = len(_WORD.findall(text)) + 0.4 * len(_IDEOGRAPH.findall(text))
        return fewest > max(tokens_read, _SMALLEST_WINDOW)

    def may_be_truncated(self, tokens_read: int) -> bool:
        """Whether the prompt was cut, or may have been: the count is low, and is exactly a context window's size."""
        fills_window = tokens_read % _SMALLEST_WINDOW == 0 and self.estimated_tokens > 1.1 * tokens_read
        return fills_window or self.was_truncated(tokens_read)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    ending: str
    """The server's `finish_reason`, such as `stop` or `length`, or `refusal`."""
    input_tokens: int
    output_tokens: int
    max_tokens: int

    @property
    def outcome(self) -> ReplyOutcome:
        """The kind of ending. An unknown one, such as `aborted`, means that the server broke off."""
        return next((name for name, endings in _OUTCOMES.items() if endings.match(self.ending)), "broken")  # pyright: ignore[reportReturnType]


class ReplyStore:
    """The replies, in their own SQLite file, so that a long run does not lock the workspace. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._db.execute("PRAGMA journal_mode = WAL")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) > len(_MIGRATIONS):
                    raise SpanmillError(f"{path} comes from a newer spanmill. Upgrade spanmill.")
                for statements in _MIGRATIONS[version:]:
                    for statement in (*statements, f"PRAGMA user_version = {len(_MIGRATIONS)}"):
                        self._db.execute(statement)
        except sqlite3.DatabaseError as error:
            raise SpanmillError(
                f"{path} cannot be used ({error}). Make its folder writable. If the file is damaged, move it away; "
                "its requests are then sent again."
            ) from error

    def find(self, request: Request) -> Reply | None:
        """The newest reply, unless it is broken, saw part of its prompt, or was cut off under a lower limit."""
        columns = ", ".join(field.name for field in fields(Reply))
        query = f"SELECT {columns} FROM replies WHERE request = ? ORDER BY number DESC"
        with self._lock:
            row = self._db.execute(query, (request.id,)).fetchone()
        reply = row and Reply(*row)
        if not reply or reply.outcome == "broken" or request.may_be_truncated(reply.input_tokens):
            return None
        return None if reply.outcome == "cut_off" and reply.max_tokens < request.settings.max_reply_tokens else reply

    def add(self, request: Request, reply: Reply) -> None:
        prompt = stable_id(request.prompt)
        row = {"request": request.id, "prompt": prompt, "question": request.question["content"], **asdict(reply)}
        with self._lock, self._db:
            self._db.execute("INSERT OR IGNORE INTO prompts (id, prompt) VALUES (?, ?)", (prompt, request.prompt))
            self._db.execute(f"INSERT INTO replies ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def first_served(self, name: str, served: str) -> str:
        """The model that gave the first reply under this name. If there was none, `served` is recorded as such."""
        with self._lock, self._db:
            self._db.execute("INSERT OR IGNORE INTO weights (name, served) VALUES (?, ?)", (name, served))
            return self._db.execute("SELECT served FROM weights WHERE name = ?", (name,)).fetchone()[0]

    def close(self) -> None:
        self._db.close()
