"""Annotations: marks, and the exports of annotation tools."""

from collections.abc import Iterable

from ...annotate import files
from ...annotate.files import FIELDS, LAYOUTS
from ...core.errors import BadFile
from ...core.store.intake import Record
from ...dataset.sources.file_import import FileImport

__all__ = ["FIELDS", "LAYOUTS", "options_for", "read", "recognises"]


def recognises(job: FileImport) -> bool:
    return files.kind_of(job.file) is not None


def options_for(job: FileImport) -> Iterable[str]:
    try:
        return files.options_for(job.file, job.options.as_)
    except BadFile:  # Reading it will say so.
        return job.options.given()


def read(job: FileImport) -> Iterable[Record]:
    job.layout.kind = files.kind_of(job.file, job.options.as_) or ""
    return files.read_for_import(job.file, job.options, job.progress, packs=not job.preview)
