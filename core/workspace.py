"""The workspace: a folder with a recipe, one SQLite file, archived pages, releases and runs."""

import json
import secrets
import sqlite3
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from copy import copy
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

from .database import Database
from .errors import SpanmillError
from .output import to_json, writing
from .recipe import Recipe
from .recipe.toml import read_recipe, render_recipe

RECIPE_FILE = "spanmill.toml"
_ROWS_PER_STATEMENT = 200  # Starting a statement costs about as much as storing a row.


class Workspace:
    """An open workspace. Any number may read it while one writes. Reading changes nothing in its folder."""

    def __init__(self, root: Path | str, *, write: bool = False, wait: float = 10) -> None:
        """A writer waits up to `wait` seconds for another to finish."""
        self.root = Path(root)
        if not (self.root / RECIPE_FILE).is_file():
            raise SpanmillError(
                f"{self.root.absolute()} is not a workspace: it has no {RECIPE_FILE}. "
                "Name one with -w DIR, or make one with `build-dataset init DIR`."
            )
        self._recipe_bytes = b""
        self._read_recipe()
        self.pages = self.root / "pages"
        self.releases = self.root / "releases"
        self.runs = self.root / "runs"
        with ExitStack() as resources:
            self._database = resources.enter_context(closing(Database(self.root, wait)))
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

    def reload(self) -> None:
        """Pick up other processes' changes: an edited recipe, or an upgraded database."""
        self._read_recipe()
        self._database.catch_up()

    def under(self, recipe: Recipe) -> Self:
        """A view of this workspace with a fixed recipe, which later edits of the recipe's file do not change."""
        view = copy(self)
        view.recipe = recipe
        return view

    def _read_recipe(self) -> None:
        path = self.root / RECIPE_FILE
        if (content := path.read_bytes()) != self._recipe_bytes or not content:
            self.recipe: Recipe = read_recipe(path)
            self._recipe_bytes = content

    @property
    def db(self) -> sqlite3.Connection:
        return self._database.connection

    @property
    def is_writer(self) -> bool:
        return self._database.is_writer

    def writing(self, background: bool = False) -> AbstractContextManager[None]:
        """Hold the writer's lock during the block: see `Database.writing`."""
        return self._database.writing(background)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit all of the block's writes, or none. Inside another transaction, this joins that one."""
        if self._database.is_old:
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

    def insert_columns(self, table: str, columns: Mapping[str, Sequence[Any]], then: str = "") -> None:
        """Insert the rows that these columns hold. `then` is the rest of the statement, such as `ON CONFLICT …`."""
        # Most sources fill few columns, and sqlite3 takes longer to bind a None than any other value.
        filled = {name: column for name, column in columns.items() if is_filled(column)}
        values = list(chain.from_iterable(zip(*filled.values(), strict=True)))
        slots, done = f"({', '.join('?' * len(filled))})", 0
        for rows in (_ROWS_PER_STATEMENT, 1) if values else ():
            size = rows * len(filled)
            if starts := range(done, len(values) - size + 1, size):
                statement = f"INSERT INTO {table} ({', '.join(filled)}) VALUES {', '.join([slots] * rows)} {then}"
                self.db.executemany(statement, (values[start : start + size] for start in starts))
                done = starts[-1] + size

    def fact(self, key: str, default: Any = None) -> Any:
        """A value from the table `facts`, a small key-value store of JSON."""
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, key: str, value: Any) -> None:
        with self.transaction() as db:
            db.execute("INSERT OR REPLACE INTO facts (key, value) VALUES (?, ?)", (key, to_json(value)))

    def revision(self, table: str) -> int:
        """A counter that rises whenever the table changes. A stage compares it to know if its result is stale."""
        return self.fact(f"revision.{table}", 0)

    def touch(self, table: str) -> None:
        """Raise the table's `revision`."""
        grow = "INSERT INTO facts (key, value) VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET value = value + 1"
        self.db.execute(grow, (f"revision.{table}",))

    @property
    def tag(self) -> str:
        """Four random characters that tell this workspace's pseudonyms and projects from another's."""
        if self.fact("tag") is None:
            with self.transaction():
                self.set_fact("tag", self.fact("tag", secrets.token_hex(2)))
        return self.fact("tag")

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def is_filled(column: Sequence[Any]) -> bool:
    """Whether any value is not None."""
    return bool(column) and (column[0] is not None or column.count(None) < len(column))


@cache
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Columns", names, rename=True)  # pyright: ignore[reportUntypedNamedTuple]
