"""The workspace's `pages/` folder. Bytes reach it first, and the database's commit makes them count."""

import gzip
import os
import sqlite3
import zlib
from contextlib import suppress
from io import BytesIO, FileIO
from pathlib import Path
from typing import Self

from ...core.progress import SILENT, Progress
from ...core.workspace import Workspace
from .capture import Capture
from .warc import opening_record, read_warc

FILE_BYTES = 1 << 30


def archive_path(workspace: Workspace, number: int) -> Path:
    return workspace.pages / f"{number:06}.warc.gz"


def read_record(workspace: Workspace, archive: int, position: int, length: int) -> bytes:
    """The packed record; empty if its file is gone."""
    try:
        with archive_path(workspace, archive).open("rb") as file:
            file.seek(position)
            return file.read(length)
    except FileNotFoundError:
        return b""


def open_record(record: bytes) -> Capture | None:
    """The page in a packed record; None if it is damaged."""
    try:
        return next((entry.capture for entry in read_warc(BytesIO(gzip.decompress(record)))), None)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return None


class Archive:
    """Appends to files of its own, so that an earlier command's files never change once they are whole."""

    def __init__(self, workspace: Workspace, progress: Progress = SILENT) -> None:
        self._workspace = workspace
        self._progress = progress
        self._file: FileIO | None = None
        self._number = 0

    def __enter__(self) -> Self:
        self._mend()
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        with suppress(OSError, sqlite3.Error):  # The next command mends whatever a full disk stops now.
            self._mend()

    def prepare(self) -> None:
        """Have a file with room ready. Call it between transactions, so that no rollback can disown a file."""
        if self._file and self._file.tell() < FILE_BYTES:
            return
        self._close()
        self._number = self._workspace.count("SELECT max(number) FROM archives") + 1
        while archive_path(self._workspace, self._number).exists():
            self._number += 1
        self._workspace.db.execute("INSERT INTO archives VALUES (?, 0)", (self._number,))
        self._workspace.pages.mkdir(exist_ok=True)
        self._file = FileIO(archive_path(self._workspace, self._number), "x")

    def append(self, record: bytes) -> tuple[int, int, int]:
        """Write the record, inside the transaction that stores its page. Gives its archive, position and length."""
        assert self._file, "prepare() comes first"
        opening = b"" if self._file.tell() else opening_record(archive_path(self._workspace, self._number).name)
        unwritten = memoryview(opening + record)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        size = self._file.tell()
        self._workspace.db.execute("UPDATE archives SET size = ? WHERE number = ?", (size, self._number))
        return self._number, size - len(record), len(record)

    def _close(self) -> None:
        if file := self._file:
            self._file = None
            with file:
                os.fsync(file.fileno())

    def _mend(self) -> None:
        """Make each file end where the database says. One that the user has moved away is left in peace."""
        for number, committed in self._workspace.db.execute("SELECT number, size FROM archives").fetchall():
            path = archive_path(self._workspace, number)
            size = path.stat().st_size if path.exists() else committed
            if size < committed:
                committed = self._forget_beyond(number, size)
            if not committed:
                path.unlink(missing_ok=True)
                self._workspace.db.execute("DELETE FROM archives WHERE number = ?", (number,))
            elif size > committed:
                os.truncate(path, committed)

    def _forget_beyond(self, number: int, size: int) -> int:
        """Queue again the pages that a torn tail took. Their answers stay. Gives the end of the last whole page."""
        torn = "FROM pages WHERE archive = ? AND position + length > ?"
        with self._workspace.transaction() as db:
            db.execute(
                f"UPDATE urls SET state = 'queued', reason = NULL, page = NULL WHERE page IN (SELECT id {torn})",
                (number, size),
            )
            lost = db.execute(f"DELETE {torn}", (number, size)).rowcount
            end = self._workspace.count("SELECT max(position + length) FROM pages WHERE archive = ?", number)
            db.execute("UPDATE archives SET size = ? WHERE number = ?", (end, number))
        self._progress.warn(
            f"{archive_path(self._workspace, number)} has lost its end, and {lost:,} of its pages with it. "
            "Crawled ones are queued again; for imported ones, repeat the import."
        )
        return end
