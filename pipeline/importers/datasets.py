"""The importer of datasets, whose examples have their final spans."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee

from ...core.errors import Uncertain
from ...core.file_import import FileImport
from ...core.records import SetAside
from ...core.split_names import split_named
from ...core.store.imports import RepairedExample
from ...core.store.intake import Record
from ...dataset.formats import reading
from ...dataset.formats.own import split_in_meta
from ...dataset.formats.reading import ReadExample

FIELDS = reading.FIELDS
OPTIONS = ("gold", "split", "answers", "meta", "empty")
LAYOUTS = ("spanmill", "clean", "multispanqa", "squad", "squad1", "mrqa", "cmrc", "haystack")
"""Names for `--as` that all mean `examples`, since each record's keys show its layout."""
_RECORDS_NOTED = 200
_REPAIRED = {
    "wrong_offset": "the span at {0.start}-{0.end} had wrong offsets",
    "repeated_span": "the span at {0.start}-{0.end} was listed twice",
    "overlapping_spans": "the spans at {0.start}-{0.end} overlapped",
}
"""Descriptions of repairs. They are published, so they quote no text, which may later be masked or corrected."""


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
    if not options.empty:
        entries = _unless_withheld(file.name, entries)
    for number, entry in enumerate(reading.reported(file, entries, job.progress)):
        if isinstance(entry, SetAside):
            yield entry
            continue
        example = entry.example
        is_fixed = options.split or options.gold
        split = layout.split if is_fixed else example.split or layout.split or split_in_meta(example)
        meta = example.meta
        if meta and options.meta is not None:
            meta = {key: value for key, value in meta.items() if options.keeps(key)} or None
        labelled = example.labelled and bool(example.spans or options.empty in (None, "no_answer"))
        if number < _RECORDS_NOTED:
            layout.meta += [key for key in meta or () if key not in layout.meta]
            layout.ignored += [key for key in example.meta or () if key not in (*layout.meta, *layout.ignored)]
        if (split, meta, labelled) != (example.split, example.meta, example.labelled):
            example = replace(example, split=split, meta=meta, labelled=labelled)
        moved = [_REPAIRED[one.kind].format(one.now) for one in entry.repairs if one.was]
        yield RepairedExample(example, entry.written, "; ".join(moved)) if moved and not job.preview else example


def _unless_withheld(source: str, entries: Iterator[ReadExample | SetAside]) -> Iterator[ReadExample | SetAside]:
    """Stop if no example has a span. A test set may hide its answers as empty lists, which look like "no answer"."""
    entries, ahead = tee(entries)
    empty = 0
    for read in (entry for entry in ahead if isinstance(entry, ReadExample)):
        if read.example.spans or not read.example.labelled or read.record.keys() & {"is_impossible", "origin"}:
            return entries
        empty += 1
    if empty > 10:
        readings = {"its answers are withheld": {"empty": "withheld"}, "there are none": {"empty": "no_answer"}}
        raise Uncertain(source, "no example has a span", "Give --empty withheld or --empty no_answer", readings)
    return entries
