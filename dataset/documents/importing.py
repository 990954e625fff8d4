"""Bringing the stored documents into line with a folder, an archive or a file.

A document is named by its path from the imported folder on, such as `manual/setup/wifi.md`. So the same folder,
imported again, replaces what changed and removes what is gone.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.executor import ordered_map, weighed_batches
from ...core.files import InputFile
from ...core.progress import Progress
from ...core.records import SetAside
from ...core.workspace import Workspace
from . import store
from .blocks import Document
from .cutting import cut
from .reading import Source, load, read_document

METHODS = {"Markdown": 1, "text": 1, "HTML": 1, "Word": 1, "PDF": 2}
"""Raise one when that reader or the cutting changes, and the next import reads every such file again."""
_BYTES_PER_JOB = 1_000_000
_JOBS_AHEAD = 4
_ARCHIVE_SUFFIXES = (".zip", ".7z", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")


class _Changed(NamedTuple):
    name: str
    version: store.Version
    source: Source


def fault_of(file: InputFile, error: BadRecord | BadFile) -> SetAside:
    if isinstance(error, BadRecord):
        return SetAside(file.name, "the file", error.reason, str(error))
    return SetAside(file.name, "the file", "unreadable_file", str(error).removeprefix(file.name).lstrip(":, "))


def scanned_pages(file: InputFile, document: Document) -> Iterator[SetAside]:
    for page in document.scanned_pages:
        message = "it is only a picture; if that holds text, run the file through text recognition, such as OCRmyPDF"
        yield SetAside(file.name, f"page {page}", "scanned_page", message)


@dataclass
class DocumentImport:
    workspace: Workspace
    set_aside: Callable[[SetAside], None]
    progress: Progress
    executor: Executor | None = None
    counts: Counter[str] = field(default_factory=Counter)
    """New `documents` and `passages`, `changed_documents`, `gone_documents`, and those that are `unchanged`."""

    def take(self, root: Path, files: list[InputFile], prune: bool = True, collection: str = "") -> None:
        """With `prune`, stored documents that have left `root` go. A file that cannot be read keeps its old version.

        `collection` is the name for documents that come from no folder.
        """
        by_inner_path = _inner_paths(root, files)
        collection = collection or self._collection(root, by_inner_path)
        named = {str(PurePosixPath(collection, inner)): file for inner, file in by_inner_path.items()}
        stored = store.versions(self.workspace, collection)
        jobs = weighed_batches(self._changed(named, stored), lambda each: len(each.source.content), _BYTES_PER_JOB)
        for batch in ordered_map(self.executor, _read_all, jobs, _JOBS_AHEAD):
            with self.workspace.transaction():
                for name, version, document in batch:
                    self._store(name, named[name], version, document, stored.get(name))
        if prune and "." not in by_inner_path:  # "." is a single file, or an archive that could not be opened.
            for name in stored.keys() - named.keys():
                if not (root / PurePosixPath(name).relative_to(collection)).is_file():
                    self.counts["gone_documents"] += store.remove_documents(self.workspace, name)

    def _changed(self, named: dict[str, InputFile], stored: dict[str, store.Version]) -> Iterator[_Changed]:
        for name, file in self.progress.track("Reading documents", named.items(), len(named)):
            try:
                source = load(file)
            except (BadRecord, BadFile) as error:
                self.set_aside(fault_of(file, error))
                continue
            finally:
                file.forget()
            version = store.Version(_digest(source), METHODS[source.kind], self.workspace.recipe.documents.passage_size)
            if version == stored.get(name):
                self.counts["unchanged"] += 1
            else:
                yield _Changed(name, version, source)

    def _store(
        self, name: str, file: InputFile, version: store.Version, read: Document | BadRecord, old: store.Version | None
    ) -> None:
        if isinstance(read, BadRecord):
            self.set_aside(fault_of(file, read))
            return
        earlier = {passage.text for passage in store.stored_passages(self.workspace, name)} if old else set[str]()
        keeps_cuts = old and old.passage_size == version.passage_size
        passages = list(cut(name, read, version.passage_size, earlier if keeps_cuts else ()))
        for record in scanned_pages(file, read):
            self.set_aside(record)
        if not passages:
            self.set_aside(fault_of(file, BadRecord("no_text", "it holds no text but headings or menus; leave it out")))
        if passages or old:
            store.store_document(self.workspace, name, absolute(file.path), version, read, passages)
            self.counts["changed_documents" if old else "documents"] += 1
            self.counts["passages"] += sum(passage.text not in earlier for passage in passages)

    def _collection(self, root: Path, files: dict[str, InputFile]) -> str:
        """The name that the documents of `root` go under. Two folders that only share a name stay apart."""
        known, path = store.collections(self.workspace), Path(absolute(root))
        for name, known_path in known.items():
            if path.is_relative_to(known_path):
                return str(PurePosixPath(name, path.relative_to(known_path).as_posix()))
        own = name = _plain_name(path)
        parents = iter(path.parents)
        while name in known and not self._is_same(name, Path(known[name]), files):
            name = f"{next(parents, path).name or 'other'}-{name}"
        if name != own:
            self.progress.warn(
                f"{root} is stored as {name}, since {own} came from {known[own]}. If it replaces that one, run "
                f"`build-dataset documents remove {own}`."
            )
        store.store_collection(self.workspace, name, str(path))
        return name

    def _is_same(self, name: str, known_path: Path, files: dict[str, InputFile]) -> bool:
        """Whether the files are that collection: moved, with most of its names, or copied, with most of its content."""
        stored, same, is_moved = store.versions(self.workspace, name), 0, not known_path.exists()
        for inner, file in files.items():
            with suppress(BadRecord, BadFile):
                if version := stored.get(str(PurePosixPath(name, inner))):
                    same += is_moved or version.digest == _digest(load(file))
        return 2 * same >= len(stored)


def _read_all(batch: list[_Changed]) -> list[tuple[str, store.Version, Document | BadRecord]]:
    def read(source: Source) -> Document | BadRecord:
        try:
            return read_document(source)
        except BadRecord as error:
            return error

    return [(name, version, read(source)) for name, version, source in batch]


def _digest(source: Source) -> str:
    content = source.content.encode(errors="replace") if isinstance(source.content, str) else source.content
    return hashlib.blake2b(source.title.encode(errors="replace") + content, digest_size=16).hexdigest()


def _storable(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def absolute(path: Path) -> str:
    return _storable(os.path.abspath(path))  # noqa: PTH100 `resolve` would follow links out of the folder.


def _plain_name(path: Path) -> str:
    while path.suffix.lower() in _ARCHIVE_SUFFIXES:
        path = path.with_suffix("")
    return path.name or "documents"


def _inner_paths(root: Path, files: list[InputFile]) -> dict[str, InputFile]:
    """Each file's path within the root, without the one folder that an archive may wrap everything in."""
    inner = [file.path.relative_to(root).parts for file in files]
    is_wrapped = root.is_file() and all(len(parts) > 1 and parts[0] == inner[0][0] for parts in inner)
    return {_storable("/".join(parts[is_wrapped:])) or ".": file for parts, file in zip(inner, files, strict=True)}
