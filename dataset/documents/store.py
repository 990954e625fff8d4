"""The stored documents and their passages."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.output import to_json
from ...core.privacy import public, public_id
from ...core.records import stable_id
from ...core.workspace import Workspace
from .blocks import Document
from .cutting import Cut

REVISION = "documents"
"""It grows with every change to documents, questions or rankings."""
_WITHIN = "(name = :name OR substr(name, 1, length(:name) + 1) = :name || '/')"


def passage_id(text: str) -> str:
    """It follows from the text alone, so it outlasts every change around the passage."""
    return stable_id("passage", text)


class Passage(NamedTuple):
    id: str
    document: str
    document_start: int
    document_page: int | None
    headings: str | None
    """Those above it, each on a line."""
    text: str

    def published(self, masked: bool) -> "Passage":
        """With the id, the document's name and the text that it has among a release's examples."""
        document, (headings, text) = public_id(self.document, masked), public((self.headings, self.text), masked)
        return self._replace(id=passage_id(text), document=document, headings=headings, text=text)

    def shown(self) -> Iterable[tuple[str, str | None]]:
        page = f", page {self.document_page}" if self.document_page else ""
        headings = self.headings and " > ".join(self.headings.splitlines())
        return ("document", f"{self.document}{page}"), ("headings", headings), ("passage", self.text)


class Version(NamedTuple):
    """What a document's passages follow from."""

    digest: str
    method: int
    passage_size: int


def passages_in(name: str, document: Document, cuts: Iterable[Cut]) -> list[Passage]:
    texts = ((cut, document.text[cut.start : cut.end]) for cut in cuts)
    return [
        Passage(passage_id(text), name, cut.start, document.page_at(cut.start), cut.headings, text)
        for cut, text in texts
    ]


def document_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM documents")


def passage_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM passages")


def find_document(workspace: Workspace, name: str) -> Document | None:
    """Its text and pages. Its blocks are not stored."""
    row = workspace.row("SELECT text, page_starts FROM documents WHERE name = ?", name)
    return row and Document(row.text, [], tuple(json.loads(row.page_starts)))


def versions(workspace: Workspace, within: str) -> dict[str, Version]:
    """Of the document with this name, or of those in the folder with this name."""
    query = f"SELECT name, digest, method, passage_size FROM documents WHERE {_WITHIN}"
    return {name: Version(*rest) for name, *rest in workspace.db.execute(query, {"name": within})}


def stored_passages(workspace: Workspace, name: str | None = None) -> Iterator[Passage]:
    """Those of one document, or all, in the order of their documents' names."""
    query = "SELECT id, start, end, page, headings FROM passages WHERE document = ? ORDER BY start"
    documents = f"SELECT name, text FROM documents {'WHERE name = ?' if name else 'ORDER BY name'}"
    for document, text in workspace.db.execute(documents, [name] if name else []):
        for id, start, end, page, headings in workspace.db.execute(query, (document,)):
            yield Passage(id, document, start, page, headings, text[start:end])


def store_document(
    workspace: Workspace, name: str, path: str, version: Version, document: Document, passages: list[Passage]
) -> None:
    """It takes the place of what had its name, or came from its path."""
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
    """The document with this name, or those in the folder with this name. Gives their count."""
    with workspace.transaction() as db:
        db.execute(f"DELETE FROM collections WHERE {_WITHIN}", {"name": within})
        if count := db.execute(f"DELETE FROM documents WHERE {_WITHIN}", {"name": within}).rowcount:
            workspace.touch(REVISION)
    return count


def collections(workspace: Workspace) -> dict[str, str]:
    """The path of each, by its name."""
    return dict(workspace.db.execute("SELECT name, path FROM collections ORDER BY name"))


def store_collection(workspace: Workspace, name: str, path: str) -> None:
    """Its documents move with it."""
    moved = f"UPDATE OR IGNORE documents SET path = :path || substr(name, length(:name) + 1) WHERE {_WITHIN}"
    with workspace.transaction() as db:
        db.execute("INSERT OR REPLACE INTO collections (name, path) VALUES (?, ?)", (name, path))
        db.execute(moved, {"name": name, "path": path})
