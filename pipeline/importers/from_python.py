"""The importer for `Pipeline.add`. Dicts and data frames go into a temporary file, which is read like any other."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from os import PathLike
from typing import Any, cast

from ...core.errors import BadRecord, SpanmillError
from ...core.fields import as_meta, filled_text, refused
from ...core.file_import import FileImport
from ...core.files import SpooledRecords
from ...core.recipe.importing import ImportOptions
from ...core.records import AnnotatedItem, Example, Item, Thread, check_spans, person_key
from ...core.split_names import stated_split
from ...core.store.intake import Record
from ...core.store.items import check_storable
from ...core.text import clean_text
from ...dataset.formats import own

NAME = "records"
OPTIONS = ("gold", "split")
_ROWS_AT_ONCE = 10_000
_OURS = (Thread, Item, AnnotatedItem, Example)


class _OwnRecords(SpooledRecords):
    """Holds spanmill's own records in memory, and looks like an empty file to the import."""

    def __init__(self, records: Iterable[Any]) -> None:
        super().__init__(NAME, [])
        self.records = records

    def digest(self) -> str:
        """A random digest, since these records cannot be compared with an earlier import."""
        return secrets.token_hex(20)


def as_files(records: Any) -> list[SpooledRecords]:
    if isinstance(records, str | bytes | PathLike):
        raise SpanmillError("add takes records, not a path or a text. For a file, call import_files.")
    if isinstance(records, Mapping) and records and all(map(_is_table, records.values())):
        # `load_dataset` calls the only split of any file `train`.
        return [_spooled(f"{NAME}/{split}" if len(records) > 1 else NAME, _rows(records[split])) for split in records]
    rows = _rows(records)
    if (first := next(rows, None)) is None:
        raise SpanmillError("There are no records to add. Give at least one; a generator can be read only once.")
    rows = chain([first], rows)
    return [_OwnRecords(rows) if isinstance(first, _OURS) else _spooled(NAME, rows)]


def _is_table(value: Any) -> bool:
    return hasattr(value, "columns") or hasattr(value, "features")


def _rows(records: Any) -> Iterator[Any]:
    if hasattr(records, "iloc") and hasattr(records, "columns"):  # pandas
        frame = records.reset_index() if any(records.index.names) else records
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            yield from frame.iloc[start : start + _ROWS_AT_ONCE].to_dict("records")
    elif convert := getattr(records, "to_pylist", None) or getattr(records, "to_dicts", None):  # Arrow, Polars
        yield from convert()
    elif isinstance(records, (Mapping, *_OURS)):
        yield records
    elif isinstance(records, Iterable):
        yield from records
    else:
        raise SpanmillError(f"add takes records, dicts, a DataFrame or a dataset, not {type(records).__name__}.")


def _spooled(name: str, rows: Iterable[Any]) -> SpooledRecords:
    objects = (dict(row) if isinstance(row, Mapping) else row for row in rows)
    return SpooledRecords(name, ({"text": row} if isinstance(row, str) else row for row in objects))


def recognises(job: FileImport) -> bool:
    return isinstance(job.file, _OwnRecords)


def read(job: FileImport) -> Iterator[Record]:
    job.layout.kind = "spanmill's records"
    for number, record in enumerate(cast(_OwnRecords, job.file).records, 1):
        try:
            yield _cleaned(record, job.options)
        except BadRecord as error:
            yield refused(NAME, f"record {number}", error, repr(record))


def _cleaned(record: Any, options: ImportOptions) -> Record:
    """The record after the checks and the cleaning that it would get in a file."""
    if options.gold and not isinstance(record, Example):
        raise BadRecord("unlabelled", "gold needs final spans; give an Example")
    match record:
        case Example():
            check_spans(filled_text("context", record.context), record.spans)
            example = own.decode(own.encode(record), [])
            return replace(example, split=stated_split(options.split)) if options.split else example
        case Item():
            return _cleaned(AnnotatedItem(record, ()), options)
        case AnnotatedItem(item, annotations):
            for name in ("id", "question", "context"):
                filled_text(name, getattr(item, name))
            if len({person_key(filled_text("annotator", one.annotator)) for one in annotations}) < len(annotations):
                raise BadRecord("duplicate", "an annotator comes twice on this item; keep one of the two")
            split = stated_split(options.split or item.split)
            return AnnotatedItem(replace(item, split=split, meta=as_meta((item.meta or {}).items())), annotations)
        case Thread():
            return _clean_thread(record)
    raise BadRecord("not_a_record", "it is no Thread, Item, AnnotatedItem or Example; add dicts in a call of their own")


def _clean_thread(thread: Thread) -> Thread:
    question = filled_text("question", clean_text(filled_text("question", thread.question)))
    check_storable(thread.url, thread.site, thread.subject)
    answers = []
    for answer in thread.answers:
        text = filled_text("answer", answer.text)
        check_spans(text, answer.spans)
        check_storable(answer.key, answer.author, answer.author_url, answer.licence)
        meta = as_meta((answer.meta or {}).items())
        text = text if answer.spans else clean_text(text)
        answers.append(replace(answer, text=text, meta=meta, split=stated_split(answer.split)))
    description = clean_text(thread.description or "") or None
    return replace(thread, question=question, answers=tuple(answers), description=description)
