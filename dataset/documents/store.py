"""The stored documents with their passages, and the stored questions with the passages that others found for them."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SpanmillError
from ...core.output import to_json
from ...core.privacy import public, public_id
from ...core.records import Thread, stable_id
from ...core.workspace import Workspace
from .blocks import CJK, Document

REVISION = "documents"
"""It grows with every change to documents, questions or rankings."""
_WITHIN = "(name = :name OR substr(name, 1, length(:name) + 1) = :name || '/')"
PEOPLE = "people"
# Spaces and punctuation make no other question, except inside a word or a number, as in C++, 1.5 and ID-7.
_TERM = re.compile(rf"[{CJK}]|[^\W_{CJK}]+(?:(?:[.,:/](?=\d)|[-_.](?=[^\W_{CJK}]))[^\W_{CJK}]+)*[+#%]*|[<>=$€£¥]")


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


def storable(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def absolute(path: Path) -> str:
    return storable(os.path.abspath(path))  # noqa: PTH100 `resolve` would follow links out of the folder.


def document_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM documents")


def passage_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM passages")


def find_document(workspace: Workspace, name: str) -> Document | None:
    """Its text and pages. Its blocks are not stored."""
    if (row := workspace.row("SELECT text, page_starts FROM documents WHERE name = ?", name)) is None:
        return None
    starts = enumerate(json.loads(row.page_starts), 1)  # Version 0.3.0 stored one offset for each page.
    return Document(row.text, [], tuple((at, page) if isinstance(at, int) else tuple(at) for page, at in starts))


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


class Question(NamedTuple):
    text: str
    asked: int = 1
    origin: str = PEOPLE
    """Or `model` or `model:NAME`, if a language model wrote it."""

    @property
    def id(self) -> str:
        return question_id(self.text)

    def thread(self) -> Thread:
        return Thread(self.text, site="documents", key=f"question:{self.id}", question_origin=self.origin)

    def shown(self) -> Iterable[tuple[str, str | None]]:
        return ("question", self.text), ("asked", f"{self.asked:,}")


def question_id(text: str) -> str:
    """The same for repeats that differ only in case, width, spacing or punctuation."""
    folded = re.sub("['’]", "", unicodedata.normalize("NFKC", text).casefold())
    return stable_id("question", *(term for term in _TERM.findall(folded) if term.isascii() or not _is_mark(term)))


def _is_mark(term: str) -> bool:
    return unicodedata.category(term[0]).startswith("P")


def question_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(DISTINCT question) FROM question_counts")


def stored_questions(workspace: Workspace) -> dict[str, Question]:
    """By id, the most asked first."""
    query = """SELECT id, text, sum(times), origin FROM questions JOIN question_counts ON question = id
        GROUP BY id ORDER BY 3 DESC, id"""
    return {id: Question(*rest) for id, *rest in workspace.db.execute(query)}


def add_questions(workspace: Workspace, questions: Mapping[str, Question], source: str) -> int:
    """Store a file's questions, given by id, and count the new ones. A file that has grown is not counted twice."""
    digest = stable_id(*(f"{id}:{question.asked}" for id, question in sorted(questions.items())))
    before = question_count(workspace)
    _mark_as_written(workspace, {id: each.origin for id, each in questions.items() if each.origin != PEOPLE}, source)
    if workspace.row("SELECT 1 FROM question_counts WHERE digest = ?", digest):
        return 0
    with workspace.transaction() as db:
        db.executemany(
            "INSERT OR IGNORE INTO questions (id, text, origin, thread) VALUES (?, ?, ?, ?)",
            ((id, question.text, question.origin, question.thread().id) for id, question in questions.items()),
        )
        db.executemany(
            """INSERT INTO question_counts (question, source, digest, times) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET times = max(times, excluded.times), digest = excluded.digest""",
            ((id, source, digest, question.asked) for id, question in questions.items()),
        )
        workspace.touch(REVISION)
    return question_count(workspace) - before


def _mark_as_written(workspace: Workspace, origins: Mapping[str, str], source: str) -> None:
    """A question that passed as people's is a model's once a file says so, unless another file has it too."""
    query = f"""UPDATE questions SET origin = ?2 WHERE id = ?1 AND origin = '{PEOPLE}'
        AND NOT EXISTS (SELECT 1 FROM question_counts WHERE question = id AND source != ?3) RETURNING thread"""
    of_thread = "SELECT answers.number FROM answers JOIN threads ON threads.number = thread WHERE threads.id = ?1"
    with workspace.transaction() as db:
        for id, origin in origins.items():
            if row := workspace.row(query, id, origin, source):
                db.execute("UPDATE threads SET question_origin = ?2 WHERE id = ?1", (row.thread, origin))
                db.execute(f"UPDATE items SET question_origin = ?2 WHERE answer IN ({of_thread})", (row.thread, origin))
                workspace.touch("items")


def stored_rankings(workspace: Workspace) -> dict[str, list[str]]:
    return {id: json.loads(found) for id, found in workspace.db.execute("SELECT question, passages FROM rankings")}


def written_here(workspace: Workspace) -> set[str]:
    """The ids of the questions that a model wrote for a passage, and so need no retriever."""
    return {id for (id,) in workspace.db.execute("SELECT question FROM rankings WHERE source GLOB 'model:*'")}


def store_rankings(workspace: Workspace, rankings: Mapping[str, Sequence[str]], source: str) -> int:
    """Give each question, by id, these passages. Counts those that had others, or none."""
    query = """INSERT INTO rankings (question, passages, source) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET passages = excluded.passages, source = excluded.source
        WHERE passages != excluded.passages"""
    with workspace.transaction() as db:
        if count := db.executemany(query, ((id, to_json(found), source) for id, found in rankings.items())).rowcount:
            workspace.touch(REVISION)
    return count


def undo_import(workspace: Workspace, given: str | Path) -> dict[str, int]:
    """Of a document or a folder, or of a file, model or retriever that gave questions or rankings."""
    name, path, questions = str(given).rstrip("/"), absolute(Path(given)), question_count(workspace)
    query = "SELECT source FROM question_counts UNION SELECT source FROM rankings ORDER BY 1"
    folders, sources = collections(workspace), [row.source for row in workspace.rows(query)]
    matching = [source for source in sources if source in (name, path)]
    matching = matching or [source for source in sources if Path(source).name == name][:1]
    with workspace.transaction() as db:
        named = [name, *(folder for folder, at in folders.items() if at == path)]
        documents, rankings = sum(remove_documents(workspace, within) for within in named), 0
        if not (documents or matching):
            known = ", ".join([*folders, *sources][:20]) or "nothing yet"
            raise SpanmillError(f"Nothing here is called {name}. The workspace has: {known}.")
        for source in matching:
            db.execute("DELETE FROM question_counts WHERE source = ?", (source,))
            db.execute("DELETE FROM question_attempts WHERE source = ?", (source,))
            rankings += db.execute("DELETE FROM rankings WHERE source = ?", (source,)).rowcount
            workspace.touch(REVISION)
    return {"documents": documents, "questions": questions - question_count(workspace), "rankings": rankings}


def attempted_passages(workspace: Workspace, source: str) -> set[str]:
    return {id for (id,) in workspace.db.execute("SELECT passage FROM question_attempts WHERE source = ?", (source,))}


def store_attempts(workspace: Workspace, outcomes: Mapping[str, str], source: str) -> None:
    query = "INSERT OR REPLACE INTO question_attempts (source, passage, outcome) VALUES (?, ?, ?)"
    workspace.db.executemany(query, ((source, passage, outcome) for passage, outcome in outcomes.items()))
