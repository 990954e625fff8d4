"""The workspace: a folder with a recipe, one SQLite file, archived pages, releases and runs."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    """An open workspace. Any number may read it while one writes."""

    def __init__(self, root: Path | str, *, write: bool = False, wait: float = 10) -> None:
        """Open it. A writer waits up to `wait` seconds for another to finish."""
        self.root = Path(root)
        if not (self.root / RECIPE_FILE).is_file():
            raise SpanmillError(
                f"{self.root.absolute()} is not a workspace: it has no {RECIPE_FILE}. "
                "Name one with -w DIR, or make one with `build-dataset init DIR`."
            )
        self.recipe = read_recipe(self.root / RECIPE_FILE)
        self.pages = self.root / "pages"
        self.releases = self.root / "releases"
        self.runs = self.root / "runs"
        with ExitStack() as resources:
            if write:
                resources.enter_context(self._writer_lock(wait))
            self.db = sqlite3.connect(self.root / DATABASE_FILE, timeout=60, isolation_level=None)
            resources.callback(self.db.close)
            # With WAL, NORMAL survives any kill; a power cut can undo only the last commits, whole.
            self.db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536")
            if schema.stored_version(self.db) != schema.latest_version():
                with ExitStack() if write else self._writer_lock(wait):
                    self.db.execute("PRAGMA journal_mode = WAL")
                    schema.migrate(self.db)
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

    @contextmanager
    def _writer_lock(self, wait: float) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.root / ".writer.lock")
        try:
            lock.acquire(timeout=wait)
        except Timeout as error:
            raise SpanmillError(
                f"Another command is writing to {self.root}. Let it finish or stop it, then run this again."
            ) from error
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's writes, or none. Inside another transaction, it joins that one."""
        if self.db.in_transaction:
            yield self.db
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield self.db

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every read in the block sees the same moment, so counts add up even while another command writes."""
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def count(self, query: str, *parameters: Any) -> int:
        """The single number that a query gives."""
        return self.db.execute(query, parameters).fetchone()[0] or 0

    def fact(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, key: str, value: Any) -> None:
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, to_json(value)))

    def revision(self, table: str) -> int:
        """A number that grows whenever the table changes, by which a stage knows that its decisions are stale."""
        return self.fact(f"revision.{table}", 0)

    def touch(self, table: str) -> None:
        self.set_fact(f"revision.{table}", self.revision(table) + 1)

    @property
    def tag(self) -> str:
        """Four random characters that tell this workspace's pseudonyms and projects from another's."""
        self.db.execute("INSERT OR IGNORE INTO facts VALUES ('tag', ?)", (to_json(secrets.token_hex(2)),))
        return self.fact("tag")

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
