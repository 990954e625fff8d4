"""Choosing the importer for a file. An importer is a module with two functions, which each take a `FileImport`.

`recognises` judges quickly whether the file is of its kind. `read` yields the records, with a `SetAside` for each bad
one, and may raise `BadFile`. A module may also list the `FIELDS` that `--map` may name, and the `OPTIONS` that it takes
beside the general ones. If it has `store(intake, jobs)`, that stores its files, and `read` only serves previews.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from ...annotate import files as annotations
from ...core.errors import BadFile, SpanmillError, Uncertain
from ...core.file_import import FileImport
from ...core.files import InputFile
from ...core.plug_ins import load_plug_ins
from ...dataset.documents import importing as documents
from ...dataset.manifest import MANIFEST_FILE, SPLITS
from ...dataset.retrieval import query_logs as questions
from ...dataset.retrieval import results
from ...dataset.sources import dumps, stack_exchange, tables
from . import datasets, from_python, pages

ENTRY_POINT_GROUP = "spanmill.importers"
GENERAL_OPTIONS = ("as_", "mapping", "encoding", "join", "on")

KINDS: dict[str, list[Any]] = {
    "threads": [stack_exchange, dumps, tables],
    "examples": [datasets],
    "annotations": [annotations],
    "pages": [pages],
    "documents": [documents],
    "questions": [questions],
    "results": [results],
}
"""The importers for each kind that `--as` takes. The last of a list reads any file that the others do not know."""
_FIRST = [documents, pages]
_LAST = [annotations, stack_exchange, dumps, datasets, questions, tables]
"""The order in which importers are asked, from specific to general. Plug-ins come between `_FIRST` and `_LAST`."""

_UNPACK = "which spanmill cannot open. Unpack it, and import what it holds."
_EXPORT = "Export its questions and answers as CSV or JSON Lines."
_KNOWN_SIGNATURES = {
    b"Rar!": f"a RAR archive, {_UNPACK}",
    b"\x04\x22\x4d\x18": f"an LZ4 file, {_UNPACK}",
    b"SQLite format 3": f"a database. {_EXPORT}",
    b"ARROW1": "an Arrow file. Save it as Parquet.",
    b"\xff\xff\xff\xff": "an Arrow file. Save it as Parquet, as `Dataset.to_parquet` does.",
    b"version https://git-lfs": "only a Git LFS pointer. Fetch the data with `git lfs pull`.",
}


@cache
def plug_ins() -> dict[str, Any]:
    return load_plug_ins(ENTRY_POINT_GROUP, "importer")


def named_importers(name: str) -> list[Any]:
    """The importers that `--as NAME` stands for."""
    layouts = {layout: [importer] for importer in _LAST for layout in getattr(importer, "LAYOUTS", ())}
    named = KINDS | layouts | {kind.lower(): [importer] for kind, importer in plug_ins().items()}
    if name not in named:
        raise SpanmillError(f"No kind of file is called {name!r}. Give --as one of: {', '.join(named)}.")
    return named[name]


def find_importer(job: FileImport) -> Any:
    """The first importer that recognises the file and takes every option given. `BadFile` if none recognises it.

    None for a file that adds nothing to another one, such as a release's second format. It is then not opened.
    """
    if from_python.recognises(job):
        return from_python
    if stack_exchange.is_packed_companion(job.file):
        job.layout.kind = stack_exchange.COMPANION
        return None
    if _is_derived_in_release(job):
        job.layout.kind = "another part of a release, whose splits hold all its examples"
        return None
    if job.options.as_:
        *asked, fallback = named_importers(job.options.as_)
    elif job.options.gold:
        asked, fallback = [annotations], datasets
    else:
        asked, fallback = [*_FIRST, *plug_ins().values(), *_LAST], None
    found = None
    for importer in asked:
        if hasattr(importer, "recognises") and importer.recognises(job):
            if not unused_options(importer, job) or hasattr(importer, "store"):
                return importer
            found = found or importer
    if not (found or fallback):
        raise _refusal(job.file)
    return found or fallback


def _is_derived_in_release(job: FileImport) -> bool:
    """Whether this is a release's file other than a split. Those have lost fields, or would add false annotators."""
    depth = len(job.file.path.parts) - len(job.root.parts) if job.file.path.is_relative_to(job.root) else 0
    for up in range(min(depth, 3)):
        with suppress(BadFile):
            manifest = job.file.sibling("../" * up + MANIFEST_FILE)
            if manifest and isinstance(manifest.document, dict) and {"format", "splits"} <= manifest.document.keys():
                return bool(up) or job.file.path.name not in (f"{split}.json" for split in SPLITS)
    return False


def _refusal(file: InputFile) -> BadFile:
    cause = next((cause for start, cause in _KNOWN_SIGNATURES.items() if file.head.startswith(start)), None)
    if cause is None and file.head_text.lstrip().startswith("<"):
        cause = f"XML, of which spanmill reads only Stack Exchange's Posts.xml. {_EXPORT}"
    if cause is None and file.path.stem.upper() != "README" and documents.is_always_document(file):
        cause = f"a document. {documents.START_ANEW}."
    cause = cause or "not a page, table, dump, annotation file or dataset that spanmill knows. Leave it out."
    return BadFile(f"{file.name}: this is {cause}")


def unused_options(importer: Any, job: FileImport) -> set[str]:
    """The given options that this importer does not take, with `map.FIELD` for a mapping. A plug-in takes any."""
    if importer in plug_ins().values():
        return set()
    own = importer.options_for(job) if hasattr(importer, "options_for") else getattr(importer, "OPTIONS", ())
    fields = job.mapping.keys() - set(getattr(importer, "FIELDS", ()))
    return job.options.given().keys() - {*GENERAL_OPTIONS, *own} | {f"map.{field}" for field in fields}


def read_records(importer: Any, job: FileImport) -> Iterator[Any]:
    """Yield the importer's records. A `BadFile` becomes a last `SetAside`, but `Uncertain` at the start is raised."""
    job.layout.kind = next((kind for kind, one in plug_ins().items() if one is importer), job.layout.kind)
    is_started = False
    try:
        for record in importer.read(job) if importer else ():
            is_started = True
            yield record
    except BadFile as error:
        if not is_started:
            job.layout.clear()
            if isinstance(error, Uncertain):
                raise
        yield job.file.refused(error)
