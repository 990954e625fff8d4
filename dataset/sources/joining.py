"""Two tables joined by a key, as when questions stand in one file and their answers in another."""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.fields import JsonObject, json_data, matching, read_each, refused
from ...core.files import InputFile, SpooledRecords, input_files
from ...core.files.tables import named_rows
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
        self._faults: list[SetAside] = []
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE joined (key TEXT, fields TEXT, source TEXT, place TEXT, is_used INTEGER)")
        try:
            for file in input_files([self.path], encoding):
                self.stem = file.stem
                self._db.executemany("INSERT INTO joined VALUES (?, ?, ?, ?, 0)", self._keyed(file))
        except BadFile as error:
            raise SpanmillError(str(error)) from error
        self._db.execute("CREATE INDEX by_key ON joined (key)")

    def _keyed(self, file: InputFile) -> Iterator[tuple[str | None, str, str, str]]:
        for entry in _with_keys(file, self.other_key):
            if isinstance(entry, SetAside):
                self._faults.append(entry)
            else:
                place, (record, name, key) = entry
                fields = {own: json_data(value) for own, value in record.items() if own != name}
                yield key, json.dumps(fields, ensure_ascii=False), file.name, place

    def holds(self, file: InputFile) -> bool:
        return file.path.absolute().is_relative_to(self.path.absolute())

    def joined(self, file: InputFile) -> SpooledRecords:
        """A record for each pair of rows with the same key. A column that both files have becomes `FILE.NAME`."""
        return SpooledRecords(file.name, self._pairs(file))

    def set_aside(self) -> Iterator[SetAside]:
        """The joined table's rows that were unreadable or matched nothing. Call it after every file is joined."""
        yield from self._faults
        query = "SELECT * FROM joined WHERE NOT is_used AND (SELECT max(is_used) FROM joined)"
        for key, fields, source, place, _ in self._db.execute(query):
            yield SetAside(source, place, "no_match", _no_match("the other files", self.other_key, key), fields)

    def _pairs(self, file: InputFile) -> Iterator[JsonObject | SetAside]:
        for entry in _with_keys(file, self.key):
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, (record, name, key) = entry
            matches = self._db.execute("SELECT fields, is_used FROM joined WHERE key = ?", (key,)).fetchall()
            if not matches:
                yield refused(file.name, place, BadRecord("no_match", _no_match(self.path, name, key)), record)
            elif not matches[0][1]:
                self._db.execute("UPDATE joined SET is_used = 1 WHERE key = ?", (key,))
            taken = {own.lower() for own in record}
            for fields, _ in matches:
                other = json.loads(fields).items()
                yield record | {f"{self.stem}.{own}" if own.lower() in taken else own: value for own, value in other}


def _no_match(table: object, name: str, key: str | None) -> str:
    return f"no row of {table} has its {name}, {key or 'which is empty'}; add one, or remove this"


def _with_keys(file: InputFile, key: str) -> Iterator[tuple[str, tuple[JsonObject, str, str | None]] | SetAside]:
    """Each row with the name of its key column, and its key as text, so that `7`, `"7"` and `7.0` are equal."""
    has_key = False

    def with_key(record: JsonObject) -> tuple[JsonObject, str, str | None]:
        nonlocal has_key
        name = key if key in record else next(iter(matching(tuple(record), key)), "")
        if not (has_key := has_key or bool(name)):
            raise BadFile(f"{file.name}: no column is called '{key}'. Give --on one of: {', '.join(record):.300}.")
        value = json_data(record.get(name))
        return record, name or key, None if value is None else str(value).strip().removesuffix(".0") or None

    return read_each(file.name, named_rows(file, column=key), with_key)
