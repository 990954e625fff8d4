"""Datasets, whose examples have their final spans."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.records import SetAside
from ...core.store.imports import RepairedExample
from ...core.store.intake import Record
from ...dataset.formats import reading
from ...dataset.formats.folders import split_named
from ...dataset.formats.reading import FIELDS
from ...dataset.sources.file_import import FileImport

__all__ = ["FIELDS", "LAYOUTS", "OPTIONS", "read", "recognises"]

OPTIONS = ("gold", "split", "answers", "meta")
LAYOUTS = ("spanmill", "clean", "multispanqa", "squad", "squad1", "mrqa", "cmrc", "haystack")
"""Each record's keys tell these apart, so all of them mean `examples`."""
_RECORDS_NOTED = 200


def recognises(job: FileImport) -> bool:
    return reading.recognises(job.file, _mapping(job))


def _mapping(job: FileImport) -> dict[str, str]:
    return {field: name for field, name in job.mapping.items() if field in FIELDS}


def read(job: FileImport) -> Iterator[Record]:
    file, options, layout = job.file, job.options, job.layout
    layout.kind, layout.fields = "a dataset", _mapping(job)
    if not options.gold and options.split != "none":
        layout.split = options.split or split_named(file.name)
    if file.is_json:
        job.note_encoding()
    entries = reading.read_records(file, options.answers, layout.fields)
    for number, entry in enumerate(reading.reported(file, entries, job.progress)):
        if isinstance(entry, SetAside):
            yield entry
            continue
        example = entry.example
        split = layout.split if options.split or options.gold else example.split or layout.split
        meta = example.meta
        if meta and options.meta is not None:
            meta = {key: value for key, value in meta.items() if key in options.meta} or None
        if number < _RECORDS_NOTED:
            layout.meta += [key for key in meta or () if key not in layout.meta]
            layout.ignored += [key for key in example.meta or () if key not in (*layout.meta, *layout.ignored)]
        if (split, meta) != (example.split, example.meta):
            example = replace(example, split=split, meta=meta)
        moved = [repair.message for repair in entry.repairs if repair.was]
        yield RepairedExample(example, entry.written, "; ".join(moved)) if moved and not job.preview else example
