"""A workspace's SQLite file: the connection, the lock that allows one writer, and the upgrade of an old file."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from . import schema
from .errors import SpanmillError, WorkspaceBusy

DATABASE_FILE = "spanmill.db"
_BACKGROUND_LOCK = ".background.lock"

sqlite3.register_converter("META", json.loads)


class Database:
    """The open file. One of an older format is read through a migrated temporary copy, until the first write."""

    def __init__(self, root: Path, wait: float) -> None:
        schema.check_sqlite()
        self._root, self._path, self._wait = root, root / DATABASE_FILE, wait
        self.is_writer = False
        self._open(_open_for_reading(self._path))

    def _open(self, stored: sqlite3.Connection) -> None:
        self._stored = stored
        self._copy: sqlite3.Connection | None = None
        try:
            self.is_old = schema.is_old(stored)
            self._opened_at = self._changes()
        except BaseException:
            stored.close()
            raise

    def _changes(self) -> tuple[bool, int]:
        """A value that changes whenever another connection writes to the file."""
        return self._path.exists(), self._stored.execute("PRAGMA data_version").fetchone()[0]

    @property
    def connection(self) -> sqlite3.Connection:
        if not self.is_old:
            return self._stored
        if self._copy is None:
            self._copy = _connect("")
            self._stored.backup(self._copy)
            schema.migrate(self._copy)
        return self._copy

    def catch_up(self) -> None:
        """Discard the temporary copy if the file has changed since it was opened."""
        if self.is_old and not (self._copy and self._copy.in_transaction) and self._changes() != self._opened_at:
            self.close()
            self._open(_open_for_reading(self._path))

    @contextmanager
    def writing(self, background: bool = False) -> Iterator[None]:
        """Hold the writer's lock during the block. The first write migrates an older file.

        Other commands wait for a `background` writer without a time limit, since their user cannot stop it.
        """
        from filelock import FileLock

        if self.is_writer:
            yield
            return
        if not os.access(self._root, os.W_OK):
            raise SpanmillError(
                f"{self._root} is read-only. Copy it to a folder that you can write to, and work there."
            )
        with self._lock(), FileLock(self._root / _BACKGROUND_LOCK) if background else nullcontext():
            try:
                self.is_writer = True
                if self.is_old:
                    self._upgrade()
                yield
            finally:
                self.is_writer = False

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._root / ".writer.lock")
        with suppress(Timeout):
            return lock.acquire(timeout=self._wait)
        with FileLock(self._root / _BACKGROUND_LOCK):
            pass
        try:
            return lock.acquire(timeout=min(self._wait, 1))
        except Timeout as error:
            raise WorkspaceBusy(
                f"Another command is writing to {self._root}. Let it finish or stop it, then run this again."
            ) from error

    def _upgrade(self) -> None:
        self.close()
        self._open(_connect(self._path))
        self._stored.execute("PRAGMA journal_mode = WAL")
        schema.migrate(self._stored)
        self.is_old = False

    def close(self) -> None:
        self._stored.close()
        if self._copy:
            self._copy.close()


def _open_for_reading(path: Path) -> sqlite3.Connection:
    if not path.exists():
        return _connect("")
    if os.access(path.parent, os.W_OK):
        return _connect(path)
    # SQLite creates files beside a WAL database, unless they exist already or it is opened as immutable.
    has_log = path.with_name(f"{path.name}-wal").exists()
    return _connect(path.absolute().as_uri() + ("?mode=ro" if has_log else "?immutable=1"))


def _connect(name: Path | str) -> sqlite3.Connection:
    """Connect to a path, to a `file:` URI or, given an empty string, to a new temporary database."""
    db = sqlite3.connect(
        name, timeout=60, isolation_level=None, uri=isinstance(name, str), detect_types=sqlite3.PARSE_DECLTYPES
    )
    # With WAL, NORMAL is safe if the process is killed. A power cut can only undo the last whole commits.
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536")
    return db
