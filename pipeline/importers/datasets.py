"""Datasets, whose examples have their final spans."""

from collections.abc import Iterable

from ...core.store.intake import Record
from ...dataset import formats
from ...dataset.sources.file_import import FileImport


def recognises(job: FileImport) -> bool:
    return job.gold or formats.recognises(job.file, job.mapping)


def read(job: FileImport) -> Iterable[Record]:
    return formats.read_examples(job.file, job.progress, unlabelled=not job.gold, mapping=job.mapping)
