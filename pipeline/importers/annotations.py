"""Annotations: marks, and the exports of annotation tools."""

from collections.abc import Iterable

from ...annotate import files
from ...core.store.intake import Record
from ...dataset.sources.file_import import FileImport


def recognises(job: FileImport) -> bool:
    job.layout.kind = files.kind_of(job.file) or ""
    return bool(job.layout.kind)


def read(job: FileImport) -> Iterable[Record]:
    return files.read_for_import(job.file, job.mapping, job.progress, gold=job.gold)
