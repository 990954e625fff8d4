"""Two tables joined by a key, as when questions stand in one file and their answers in another."""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import BadFile, SpanmillError
from ...core.fields import JsonObject, json_data
from ...core.files import InputFile, input_files
from ...core.files.named_rows import named_rows
from ...core.files.spooled_records import SpooledRecords
from ...core.progress import Progress
from ...core.records import SetAside


class Join:
    """The rows of the file that `--join` names, in a temporary database, so that memory stays flat."""

    def __init__(self, path: str, on: str | None, encoding: str | None) -> None:
        """`on` is the key's name in both files, or `NAME=OTHER` with the name in the joined file last."""
        if not (path and on):
            raise SpanmillError("--join FILE and --on KEY go together, as in --join questions.csv --on question_id.")
        self.path = Path(path).expanduser()
        self.key, _, other_key = (part.strip() for part in on.partition("="))
        self.other_key = other_key or self.key
        self.faults: list[SetAside] = []
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE joined (key TEXT, fields TEXT, is_used INTEGER DEFAULT 0)")
        try:
            for file in input_files([self.path], encoding):
                self.stem = file.stem
                self._db.executemany("INSERT INTO joined (key, fields) VALUES (?, ?)", self._keyed(file))
        except BadFile as error:
            raise SpanmillError(str(error)) from error
        self._db.execute("CREATE INDEX by_key ON joined (key)")

    def _keyed(self, file: InputFile) -> Iterator[tuple[str | None, str]]:
        for entry in _with_keys(file, self.other_key):
            if isinstance(entry, SetAside):
                self.faults.append(entry)
            else:
                _, record, name, key = entry
                yield key, json.dumps({own: json_data(value) for own, value in record.items() if own != name})

    def holds(self, file: InputFile) -> bool:
        return file.path.absolute().is_relative_to(self.path.absolute())

    def joined(self, file: InputFile, progress: Progress) -> SpooledRecords:
        """A record for each pair of rows with the same key. A name that comes twice becomes `FILE.NAME`."""
        records = SpooledRecords(file.name, self._pairs(file))
        records.faults += self.faults
        self.faults = []
        if left := self._db.execute("SELECT count(*) FROM joined WHERE NOT is_used").fetchone()[0]:
            progress.warn(f"{self.path}: {left:,} of its rows match no row of {file.name}, and are left out.")
        return records

    def _pairs(self, file: InputFile) -> Iterator[JsonObject | SetAside]:
        for entry in _with_keys(file, self.key):
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, record, name, key = entry
            matches = self._db.execute("SELECT fields, is_used FROM joined WHERE key = ?", (key,)).fetchall()
            if not matches:
                message = f"no row of {self.path} has its {name}, {key or 'which is empty'}; add one, or remove this"
                yield SetAside(
                    file.name, place, "no_match", message, json.dumps(record, ensure_ascii=False, default=str)
                )
            elif not matches[0][1]:
                self._db.execute("UPDATE joined SET is_used = 1 WHERE key = ?", (key,))
            taken = {own.lower() for own in record}
            for fields, _ in matches:
                other = json.loads(fields).items()
                yield record | {f"{self.stem}.{own}" if own.lower() in taken else own: value for own, value in other}


def _with_keys(file: InputFile, key: str) -> Iterator[tuple[str, JsonObject, str, str | None] | SetAside]:
    """Each row with its place, the key's name in it, and the key as text: `7`, `"7"` and `7.0` are one."""
    has_key = False
    for entry in named_rows(file):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, record = entry
        name = key if key in record else next((own for own in record if own.lower() == key.lower()), "")
        if not (has_key := has_key or bool(name)):
            raise BadFile(f"{file.name}: no column is called '{key}'. Give --on one of: {', '.join(record):.300}.")
        value: Any = json_data(record.get(name))
        yield place, record, name or key, None if value is None else str(value).strip().removesuffix(".0") or None
