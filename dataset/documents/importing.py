"""The importer of documents. It makes the stored documents match a folder, an archive, a table or a file.

A document is named by its path from the imported folder on, such as `manual/setup/wifi.md`. So the same folder,
imported again, replaces what changed and removes what is gone.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path, PurePosixPath
from typing import TypeVar

from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.executor import ordered_map, weighed_batches
from ...core.file_import import FileImport
from ...core.files import InputFile, SpooledRecords
from ...core.files.tables import is_table
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...core.workspace import Workspace
from . import store as stored
from .blocks import ParsedDocument
from .cutting import cut
from .reading import KINDS, OTHER_DOCUMENTS, ROW_FIELDS, RawDocument, documents_in, is_asset, load, parse, parse_all
from .store import DocumentVersion, Passage, absolute, storable

Found = TypeVar("Found")

FIELDS = tuple(ROW_FIELDS)
START_ANEW = "Documents and their questions need a workspace from `build-dataset init DIR --recipe documents`"
METHODS = {"Markdown": 1, "text": 1, "HTML": 2, "Word": 2, "PDF": 2}
"""Each reader's version. Raise it when the reader or the cutting changes, and such files are read again."""
_BYTES_PER_JOB = 1_000_000
_JOBS_AHEAD = 4
_ARCHIVE_SUFFIXES = (".zip", ".7z", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")


def recognises(job: FileImport) -> bool:
    """Whether the file is a document. Other recipes refuse one that is named directly, but not a README in a folder."""
    file = job.file
    if job.recipe.recipe != "documents":
        is_document = file.path == job.root and is_always_document(file)
        if is_document and not job.preview:
            raise BadFile(f"{file.name}: it is a document. {START_ANEW}.")
        return is_document
    is_known = file.suffix in (*KINDS, *OTHER_DOCUMENTS) or is_asset(file)
    is_brat_text = file.suffix == ".txt" and file.sibling(f"{file.stem}.ann")
    return is_known and not is_brat_text and not (file.suffix == "" and file.path == job.root)


def is_always_document(file: InputFile) -> bool:
    """Whether the suffix proves that the file is a document. A .txt file may be a table, and HTML a saved page."""
    return KINDS.get(file.suffix) in ("Markdown", "Word", "PDF")


def require_recipe(job: FileImport) -> None:
    """Stop unless the recipe is `documents`. The other recipes' filters would drop most passages."""
    if job.recipe.recipe != "documents":
        raise SpanmillError(f"The recipe {job.recipe.recipe} is for answers from sites. {START_ANEW}.")


def without_faults(intake: Intake, records: Iterable[Found | SetAside]) -> Iterator[Found]:
    for record in records:
        if isinstance(record, SetAside):
            intake.set_aside(record)
        else:
            yield record


def read(job: FileImport) -> Iterator[Passage | SetAside]:
    """The passages that `store` would store, for a preview."""
    for file in _files(job):
        if isinstance(file, SetAside):
            yield file
            continue
        try:
            document = parse(load(file))
        except (BadRecord, BadFile) as error:
            yield file.refused(error)
        else:
            passages = list(cut(file.path.name, document, job.recipe.documents.passage_size))
            yield from (*_faults(file, document, passages), *passages)


def store(intake: Intake, jobs: Iterable[FileImport]) -> None:
    """Store the jobs' documents. The files under one root are read together, on every core."""
    for _, (job, *more) in groupby(jobs, lambda job: job.root):
        require_recipe(job)
        faults = intake.reasons.total()
        if files := list(without_faults(intake, chain.from_iterable(map(_files, [job, *more])))):
            # A row that was set aside may be an old document.
            _store_files(intake, job, files, prune=not _is_table(job) or faults == intake.reasons.total())


def _is_table(job: FileImport) -> bool:
    """Whether the file is a table of documents. One inside a folder is not: it may be a part of a help site."""
    file = job.file
    is_named_table = file.path == job.root and file.suffix not in KINDS and is_table(file)
    return is_named_table or isinstance(file, SpooledRecords)


def _files(job: FileImport) -> Iterator[InputFile | SetAside]:
    """The documents in a file: the file itself, its rows, or none. It also sets `job.layout.kind`."""
    file, kind = job.file, KINDS.get(job.file.suffix)
    try:
        if _is_table(job):
            job.layout.kind = "a table of documents"
            yield from documents_in(file, job.mapping)
        elif is_asset(file):
            job.layout.kind = "pictures, styles or scripts, which are left out"
        elif kind == "text" and not job.options.as_ and file.size and _looks_like_questions(file):
            message = "its lines are questions; import it with --as questions, or if it is a document, --as documents"
            yield SetAside(file.name, "the file", "uncertain", message)
        else:
            job.layout.kind = f"a document in {kind}" if kind else ""
            yield file
    except BadFile as error:
        yield file.refused(error)


def _looks_like_questions(file: InputFile) -> bool:
    lines = [line.strip() for line in file.head_text.splitlines()[:200] if line.strip()]
    return len(lines) > 1 and sum(line.endswith(("?", "？")) for line in lines) > 0.6 * len(lines)


def _store_files(intake: Intake, job: FileImport, files: list[InputFile], prune: bool) -> None:
    """Store new and changed files. `prune` removes documents that left the root. An unreadable file keeps its text."""
    workspace, is_from_python = intake.workspace, isinstance(job.file, SpooledRecords)
    root = Path(job.file.path.parts[0]) if is_from_python else job.root
    by_inner_path = _inner_paths(root, files)
    collection = str(root) if is_from_python else _collection(workspace, job, by_inner_path)
    named = {str(PurePosixPath(collection, inner)): file for inner, file in by_inner_path.items()}
    old, new = stored.versions(workspace, collection), dict[str, DocumentVersion]()

    def changed() -> Iterator[tuple[str, RawDocument]]:
        for name, file in job.progress.track("Reading documents", named.items(), len(named)):
            try:
                source = load(file)
            except (BadRecord, BadFile) as error:
                intake.set_aside(file.refused(error))
                continue
            finally:
                file.forget()
            new[name] = DocumentVersion(_digest(source), METHODS[source.kind], job.recipe.documents.passage_size)
            if new[name] == old.get(name):
                intake.repeats += 1
            else:
                yield name, source

    batches = weighed_batches(changed(), lambda each: len(each[1].content), _BYTES_PER_JOB)
    for documents in ordered_map(job.executor, parse_all, batches, _JOBS_AHEAD):
        with workspace.transaction():
            for name, document in documents.items():
                if isinstance(document, BadRecord):
                    intake.set_aside(named[name].refused(document))
                else:
                    _store_document(intake, name, named[name], document, new[name], old.get(name))
    if prune and not is_from_python and "." not in by_inner_path:  # "." is one file, or an archive that did not open.
        for name in old.keys() - named.keys():
            if not (root / PurePosixPath(name).relative_to(collection)).is_file():
                intake.added["gone_documents"] += stored.remove_documents(workspace, name)


def _store_document(
    intake: Intake,
    name: str,
    file: InputFile,
    document: ParsedDocument,
    version: DocumentVersion,
    old: DocumentVersion | None,
) -> None:
    earlier = {passage.text for passage in stored.stored_passages(intake.workspace, name)} if old else set[str]()
    keeps_cuts = old and old.passage_size == version.passage_size
    passages = list(cut(name, document, version.passage_size, earlier if keeps_cuts else ()))
    for record in _faults(file, document, passages):
        intake.set_aside(record)
    if passages or old:
        stored.store_document(intake.workspace, name, absolute(file.path), version, document, passages)
        intake.added["changed_documents" if old else "documents"] += 1
        intake.added["passages"] += sum(passage.text not in earlier for passage in passages)


def _faults(file: InputFile, document: ParsedDocument, passages: list[Passage]) -> Iterator[SetAside]:
    for page in document.scanned_pages:
        message = "it is only a picture; if that holds text, run the file through text recognition, such as OCRmyPDF"
        yield SetAside(file.name, f"page {page}", "scanned_page", message)
    if not passages:
        yield file.refused(BadRecord("no_text", "it holds no text but headings or menus; leave it out"))


def _collection(workspace: Workspace, job: FileImport, files: dict[str, InputFile]) -> str:
    """The name under which the root's documents are stored. Two different folders of one name get two names."""
    known, path = stored.collections(workspace), Path(absolute(job.root))
    for name, known_path in known.items():
        if path.is_relative_to(known_path):
            return str(PurePosixPath(name, path.relative_to(known_path).as_posix()))
    own = name = _plain_name(path)
    parents = iter(path.parents)
    while name in known and not _is_same(workspace, name, Path(known[name]), files):
        name = f"{next(parents, path).name or 'other'}-{name}"
    if name != own:
        job.progress.warn(
            f"{job.root} is stored as {name}, since {own} came from {known[own]}. If it replaces that one, run "
            f"`build-dataset documents remove {own}`."
        )
    stored.store_collection(workspace, name, str(path))
    return name


def _is_same(workspace: Workspace, name: str, known_path: Path, files: dict[str, InputFile]) -> bool:
    """Whether the files are that collection: moved, with most of its names, or copied, with most of its content."""
    versions, same, is_moved = stored.versions(workspace, name), 0, not known_path.exists()
    for inner, file in files.items():
        with suppress(BadRecord, BadFile):
            if version := versions.get(str(PurePosixPath(name, inner))):
                same += is_moved or version.digest == _digest(load(file))
    return 2 * same >= len(versions)


def _digest(source: RawDocument) -> str:
    content = source.content.encode(errors="replace") if isinstance(source.content, str) else source.content
    return hashlib.blake2b(source.title.encode(errors="replace") + content, digest_size=16).hexdigest()


def _plain_name(path: Path) -> str:
    while path.suffix.lower() in _ARCHIVE_SUFFIXES:
        path = path.with_suffix("")
    return path.name or "documents"


def _inner_paths(root: Path, files: list[InputFile]) -> dict[str, InputFile]:
    """Each file's path within the root, without the one folder that an archive may wrap everything in."""
    inner = [file.path.relative_to(root).parts for file in files]
    is_wrapped = root.is_file() and all(len(parts) > 1 and parts[0] == inner[0][0] for parts in inner)
    return {storable("/".join(parts[is_wrapped:])) or ".": file for parts, file in zip(inner, files, strict=True)}
