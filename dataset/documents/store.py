"""The stored documents and their passages."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.output import to_json
from ...core.privacy import public, public_id
from ...core.records import stable_id
from ...core.workspace import Workspace
from .blocks import ParsedDocument

REVISION = "documents"
"""The name of the revision that grows with every change to documents, questions or rankings."""
_WITHIN = "(name = :name OR substr(name, 1, length(:name) + 1) = :name || '/')"


def passage_id(text: str) -> str:
    """The id depends on the text alone, so it survives every change around the passage."""
    return stable_id("passage", text)


class Passage(NamedTuple):
    id: str
    document: str
    document_start: int
    document_page: int | None
    headings: str | None
    """The headings above the passage, one on each line."""
    text: str

    def published(self, masked: bool) -> "Passage":
        """The passage as a release shows it: masked, and with the id of the masked text."""
        document, (headings, text) = public_id(self.document, masked), public((self.headings, self.text), masked)
        return self._replace(id=passage_id(text), document=document, headings=headings, text=text)

    def shown(self) -> Iterable[tuple[str, str | None]]:
        page = f", page {self.document_page}" if self.document_page else ""
        headings = self.headings and " > ".join(self.headings.splitlines())
        return ("document", f"{self.document}{page}"), ("headings", headings), ("passage", self.text)


class DocumentVersion(NamedTuple):
    """All that a document's passages depend on. If it is unchanged, the file need not be read again."""

    digest: str
    method: int
    passage_size: int


def storable(name: str) -> str:
    """The name with escapes for the bytes that are not UTF-8, which a file's name may hold."""
    return name.encode(errors="backslashreplace").decode()


def absolute(path: Path) -> str:
    return storable(os.path.abspath(path))  # noqa: PTH100 `resolve` would follow links out of the folder.


def document_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM documents")


def passage_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM passages")


def find_document(workspace: Workspace, name: str) -> ParsedDocument | None:
    """The document's text and pages. Its blocks are not stored."""
    if (row := workspace.row("SELECT text, page_starts FROM documents WHERE name = ?", name)) is None:
        return None
    starts = enumerate(json.loads(row.page_starts), 1)  # Version 0.3.0 stored only an offset for each page.
    return ParsedDocument(row.text, [], tuple((at, page) if isinstance(at, int) else tuple(at) for page, at in starts))


def versions(workspace: Workspace, within: str) -> dict[str, DocumentVersion]:
    """The version of the document with this name, or of each document in the folder with this name."""
    query = f"SELECT name, digest, method, passage_size FROM documents WHERE {_WITHIN}"
    return {name: DocumentVersion(*rest) for name, *rest in workspace.db.execute(query, {"name": within})}


def stored_passages(workspace: Workspace, name: str | None = None) -> Iterator[Passage]:
    """The passages of one document, or of all in the order of their names."""
    query = "SELECT id, start, end, page, headings FROM passages WHERE document = ? ORDER BY start"
    documents = f"SELECT name, text FROM documents {'WHERE name = ?' if name else 'ORDER BY name'}"
    for document, text in workspace.db.execute(documents, [name] if name else []):
        for id, start, end, page, headings in workspace.db.execute(query, (document,)):
            yield Passage(id, document, start, page, headings, text[start:end])


def store_document(
    workspace: Workspace,
    name: str,
    path: str,
    version: DocumentVersion,
    document: ParsedDocument,
    passages: list[Passage],
) -> None:
    """Store a document with its passages, replacing any that had the same name or path."""
    rows = [(name, start, start + len(text), id, page, headings) for id, _, start, page, headings, text in passages]
    with workspace.transaction() as db:
        db.execute("DELETE FROM documents WHERE name = ? OR path = ?", (name, path))
        pages = to_json(document.page_starts)
        workspace.insert("documents", name=name, path=path, page_starts=pages, text=document.text, **version._asdict())
        db.executemany(
            "INSERT INTO passages (document, start, end, id, page, headings) VALUES (?, ?, ?, ?, ?, ?)", rows
        )
        workspace.touch(REVISION)


def remove_documents(workspace: Workspace, within: str) -> int:
    """Remove the document with this name, or all in the folder with this name. Returns how many were removed."""
    with workspace.transaction() as db:
        db.execute(f"DELETE FROM collections WHERE {_WITHIN}", {"name": within})
        if count := db.execute(f"DELETE FROM documents WHERE {_WITHIN}", {"name": within}).rowcount:
            workspace.touch(REVISION)
    return count


def collections(workspace: Workspace) -> dict[str, str]:
    """The path of each imported folder, archive or file, by the name that its documents are stored under."""
    return dict(workspace.db.execute("SELECT name, path FROM collections ORDER BY name"))


def store_collection(workspace: Workspace, name: str, path: str) -> None:
    """Store a collection's path. If the collection has moved, its documents' paths are updated."""
    moved = f"UPDATE OR IGNORE documents SET path = :path || substr(name, length(:name) + 1) WHERE {_WITHIN}"
    with workspace.transaction() as db:
        db.execute("INSERT OR REPLACE INTO collections (name, path) VALUES (?, ?)", (name, path))
        db.execute(moved, {"name": name, "path": path})
