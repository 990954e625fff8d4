"""Tables of questions and answers."""

from collections.abc import Iterable

from ...core.store.intake import Record
from ...dataset.sources import tables
from ...dataset.sources.file_import import FileImport


def recognises(job: FileImport) -> bool:
    return tables.recognises(job.file, job.mapping)


def read(job: FileImport) -> Iterable[Record]:
    return tables.read_threads(job.file, job.mapping, job.progress)
