"""Annotations: marks, and the exports of annotation tools."""

from collections.abc import Iterable

from ...annotate import files
from ...core.store.intake import Record
from ...dataset.sources.file_import import FileImport


def recognises(job: FileImport) -> bool:
    return not job.gold and files.recognises(job.file)


def read(job: FileImport) -> Iterable[Record]:
    return files.read_annotations(job.file, job.mapping, job.progress)
