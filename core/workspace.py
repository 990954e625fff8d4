"""The workspace: a folder with a recipe, one SQLite file, archived pages, releases and runs."""

import json
import os
import secrets
import sqlite3
from collections import namedtuple
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

from . import schema
from .errors import SpanmillError
from .output import to_json, writing
from .recipe import Recipe
from .recipe.toml import read_recipe, render_recipe

RECIPE_FILE = "spanmill.toml"
DATABASE_FILE = "spanmill.db"


class Workspace:
    """An open workspace. Any number may read it while one writes. Reading changes nothing in its folder."""

    def __init__(self, root: Path | str, *, write: bool = False, wait: float = 10) -> None:
        """Open it. A writer waits up to `wait` seconds for another to finish."""
        self.root = Path(root)
        if not (self.root / RECIPE_FILE).is_file():
            raise SpanmillError(
                f"{self.root.absolute()} is not a workspace: it has no {RECIPE_FILE}. "
                "Name one with -w DIR, or make one with `build-dataset init DIR`."
            )
        schema.check_sqlite()
        self._recipe_bytes = b""
        self.reload_recipe()
        self.pages = self.root / "pages"
        self.releases = self.root / "releases"
        self.runs = self.root / "runs"
        self._wait, self._is_writer = wait, False
        self._copy: sqlite3.Connection | None = None
        with ExitStack() as resources:
            self._stored = _open_for_reading(self.root / DATABASE_FILE)
            resources.callback(self._disconnect)
            self._is_old = schema.is_old(self._stored)
            if write:
                resources.enter_context(self.writing())
            self._resources = resources.pop_all()

    @classmethod
    def create(cls, root: Path | str, recipe: Recipe) -> Self:
        """Make a workspace and open it for writing."""
        path = Path(root) / RECIPE_FILE
        if path.exists():
            raise SpanmillError(f"{root} is already a workspace. Edit its {RECIPE_FILE}, or choose another folder.")
        with writing(path) as file:
            file.write(render_recipe(recipe))
        return cls(root, write=True)

    def reload_recipe(self) -> None:
        """Read the recipe again if its file has changed."""
        path = self.root / RECIPE_FILE
        if (content := path.read_bytes()) != self._recipe_bytes or not content:
            self.recipe: Recipe = read_recipe(path)
            self._recipe_bytes = content

    @property
    def db(self) -> sqlite3.Connection:
        """The database. Until the first write, one of an older format is read through a migrated temporary copy."""
        if not self._is_old:
            return self._stored
        if self._copy is None:
            self._copy = _connect("")
            self._stored.backup(self._copy)
            schema.migrate(self._copy)
        return self._copy

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the one writer during the block. The first write brings an older database up to date."""
        from filelock import FileLock, Timeout

        if self._is_writer:
            yield
            return
        if not os.access(self.root, os.W_OK):
            raise SpanmillError(f"{self.root} is read-only. Copy it to a folder that you can write to, and work there.")
        lock = FileLock(self.root / ".writer.lock")
        try:
            lock.acquire(timeout=self._wait)
        except Timeout as error:
            raise SpanmillError(
                f"Another command is writing to {self.root}. Let it finish or stop it, then run this again."
            ) from error
        try:
            self._is_writer = True
            if self._is_old:
                self._disconnect()
                self._stored = _connect(self.root / DATABASE_FILE)
                self._stored.execute("PRAGMA journal_mode = WAL")
                schema.migrate(self._stored)
                self._is_old = False
            yield
        finally:
            self._is_writer = False
            lock.release()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's writes, or none. Inside another transaction, it joins that one."""
        if self._is_old:
            with self.writing():
                pass
        if self.db.in_transaction:
            yield self.db
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield self.db

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every read in the block sees the same moment, so counts add up even while another command writes."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def count(self, query: str, *parameters: Any) -> int:
        """The single number that a query gives."""
        return self.db.execute(query, parameters).fetchone()[0] or 0

    def rows(self, query: str, *parameters: Any, **named: Any) -> Iterator[Any]:
        """A query's rows, as tuples whose fields have the columns' names."""
        cursor = self.db.execute(query, named or parameters)
        return map(_row_type(tuple(column[0] for column in cursor.description))._make, cursor)

    def row(self, query: str, *parameters: Any, **named: Any) -> Any:
        """The first of `rows`, or None."""
        return next(self.rows(query, *parameters, **named), None)

    def insert(self, table: str, **values: Any) -> None:
        slots = ", ".join("?" * len(values))
        self.db.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({slots})", tuple(values.values()))

    def fact(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, key: str, value: Any) -> None:
        with self.transaction() as db:
            db.execute("INSERT OR REPLACE INTO facts (key, value) VALUES (?, ?)", (key, to_json(value)))

    def revision(self, table: str) -> int:
        """A number that grows whenever the table changes, by which a stage knows that its decisions are stale."""
        return self.fact(f"revision.{table}", 0)

    def touch(self, table: str) -> None:
        grow = "INSERT INTO facts (key, value) VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET value = value + 1"
        self.db.execute(grow, (f"revision.{table}",))

    @property
    def tag(self) -> str:
        """Four random characters that tell this workspace's pseudonyms and projects from another's."""
        if self.fact("tag") is None:
            with self.transaction():
                self.set_fact("tag", self.fact("tag", secrets.token_hex(2)))
        return self.fact("tag")

    def _disconnect(self) -> None:
        self._stored.close()
        if self._copy:
            self._copy.close()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open_for_reading(path: Path) -> sqlite3.Connection:
    if not path.exists():
        return _connect("")
    if os.access(path.parent, os.W_OK):
        return _connect(path)
    # SQLite makes files beside a database in WAL mode, unless they are there or it is told that nobody writes.
    has_log = path.with_name(f"{path.name}-wal").exists()
    return _connect(path.absolute().as_uri() + ("?mode=ro" if has_log else "?immutable=1"))


def _connect(name: Path | str) -> sqlite3.Connection:
    """A path, a `file:` address, or nothing for a temporary database."""
    db = sqlite3.connect(name, timeout=60, isolation_level=None, uri=isinstance(name, str))
    # With WAL, NORMAL survives any kill; a power cut can undo only the last commits, whole.
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536")
    return db


@cache
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", names, rename=True)  # pyright: ignore[reportUntypedNamedTuple]
