"""The importer of a retriever's results, which replace BM25's. It matches their chunks to our passages."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.file_import import FileImport
from ...core.files import InputFile
from ...core.files.tables import named_rows
from ...core.privacy import mask
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...core.text import clean_text, comparable
from ..documents.importing import without_faults
from ..documents.patterns import CJK
from ..documents.questions import question_id, store_rankings, stored_questions
from ..documents.store import Passage, absolute, passage_id, stored_passages

_QUESTION_KEYS = ("question", "query", "user_input", "question_id", "query_id", "id")
_LIST_KEYS = ("passages", "results", "chunks", "hits", "contexts", "retrieved_contexts", "documents")
_CHUNK_KEYS = {
    "text": ("text", "page_content", "content", "passage", "chunk"),
    "id": ("id", "_id", "passage_id"),
    "document": ("document",),
    "start": ("start", "document_start"),
    "end": ("end",),
}
_TREC_LINE = re.compile(r"\s*(\S+)\s+Q?0\s+(\S+)\s+\d+\s+([-+]?[\d.]+(?:e[-+]?\d+)?)\s+\S+\s*", re.IGNORECASE)
_ID = re.compile("[0-9a-f]{16}")
_LAYOUT = 'write each line as {"question": "...", "passages": ["text", ...]}'
_RUN, _CHINESE_RUN = 30, 12
"""Two texts overlap where they share this many letters in a row."""
_CJK = re.compile(f"[{CJK}]")
_MOST_CHUNKS = 20
_CANDIDATES = 8
_LEAST_OVERLAP = 0.3
"""The share of the shorter one that a chunk and a passage must have in common to match."""
_Overlap = tuple[str, int, int]
"""A passage's id, the length of its overlap with a chunk, and the length of the shorter of the two."""


class Chunk(NamedTuple):
    """One thing that a retriever found: given by its text, by our id, or by its place in a document."""

    text: str | None = None
    id: str | None = None
    document: str | None = None
    start: int | None = None
    end: int | None = None

    @property
    def length(self) -> int | None:
        if self.text:
            return len(self.text)
        return None if self.start is None or self.end is None else self.end - self.start

    def range_in(self, document: str | None) -> tuple[int, int] | None:
        """The chunk's offsets, if it is in this document. Two paths match if one ends with the other."""
        if not (document and self.document and self.start is not None and self.length):
            return None
        shorter, longer = sorted((f"/{document}", "/" + self.document.replace("\\", "/")), key=len)
        return (self.start, self.start + self.length) if longer.endswith(shorter) else None


class Ranking(NamedTuple):
    place: str
    question: str
    """The question's text, or its id."""
    chunks: list[Chunk]
    """The chunks that were found, the best first."""

    def shown(self) -> Iterable[tuple[str, str | None]]:
        best = self.chunks[0] if self.chunks else Chunk()
        named = best.text or best.id or best.document
        return ("question", self.question), ("found", f"{len(self.chunks):,}"), ("best", named)


def read(job: FileImport) -> Iterator[Ranking | SetAside]:
    job.layout.kind = "a retriever's results"
    try:
        yield from read_rankings(job.file)
    except BadFile as error:
        yield job.file.refused(error)


def store(intake: Intake, jobs: Iterable[FileImport]) -> None:
    questions, passages = stored_questions(intake.workspace), list(stored_passages(intake.workspace))
    if not (questions and passages):
        raise SpanmillError("Results join questions with passages. Import the documents and the questions first.")
    passages_for = None
    for job in jobs:
        passages_for, rankings = passages_for or _matcher(passages, job), {}
        for place, question, chunks in without_faults(intake, job.progress.track("Reading results", read(job))):
            id = question if question in questions else question_id(mask(clean_text(question)))
            if id not in questions:
                message = "its question is not in the workspace; import it with --as questions, and then these again"
                intake.set_aside(SetAside(job.file.name, place, "unknown_question", message))
            elif (found := [each for chunk in chunks[:_MOST_CHUNKS] for each in passages_for(chunk)]) or not chunks:
                rankings[id] = list(dict.fromkeys(found))
            else:
                message = "none of its chunks is in the documents; import those, or give each chunk's text"
                intake.set_aside(SetAside(job.file.name, place, "unknown_passages", message))
        new = store_rankings(intake.workspace, rankings, absolute(job.file.path))
        intake.added["rankings"] += new
        intake.repeats += len(rankings) - new


def _matcher(passages: list[Passage], job: FileImport) -> Callable[[Chunk], list[str]]:
    """A function from a chunk to the ids of the passages that it overlaps, the largest overlap first."""
    from .bm25 import Bm25

    ids, by_file = {passage.id for passage in passages}, defaultdict[str, list[Passage]](list)
    for passage in passages:
        by_file[PurePosixPath(passage.document).name].append(passage)
    index = cache(lambda: Bm25(passages, job.executor, job.progress))

    def by_text(text: str) -> Iterator[_Overlap]:
        for passage in index().search(text, _CANDIDATES):
            letters = OverlapFinder(passage.text)
            yield passage.id, len(letters.shared_with(text)), min(len(letters.offsets), len(comparable(text)))

    def by_offsets(chunk: Chunk) -> Iterator[_Overlap]:
        for passage in by_file[PurePosixPath((chunk.document or "").replace("\\", "/")).name]:
            if stretch := chunk.range_in(passage.document):
                start, end = passage.document_start, passage.document_start + len(passage.text)
                yield passage.id, min(end, stretch[1]) - max(start, stretch[0]), min(end - start, chunk.length or 0)

    @cache
    def passages_for(chunk: Chunk) -> list[str]:
        for id in (chunk.id, chunk.text and passage_id(chunk.text)):
            if id and id in ids:
                return [id]
        overlaps = by_text(chunk.text) if chunk.text else by_offsets(chunk)
        enough = [(-shared, id) for id, shared, shorter in overlaps if shared > _LEAST_OVERLAP * shorter]
        return [id for _, id in sorted(enough)]

    return passages_for


def read_rankings(file: InputFile) -> Iterator[Ranking | SetAside]:
    """Read JSON with a list for each question, a table with a row for each chunk, BEIR's results or a TREC run."""
    if _TREC_LINE.fullmatch(file.head_text.lstrip().partition("\n")[0]):
        yield from _trec_run(file)
        return
    flat = defaultdict[str, list[tuple[str, Any, Chunk]]](list)
    for row in file.json_entries() if file.is_json else named_rows(file):
        if isinstance(row, SetAside):
            yield row
            continue
        try:
            place, record = row[0], {str(key).lower(): value for key, value in dict(row[1]).items()}
            if (question := _first(record, _QUESTION_KEYS)) is None:
                yield from [ranking(place, *pair) for pair in row[1].items()]
            elif (chunks := _first(record, _LIST_KEYS)) is not None:
                yield ranking(place, question, chunks)
            else:
                order = float(record["rank"]) if "rank" in record else -float(record.get("score", 0))
                chunk = _chunk(record)  # First, so that a bad row leaves no empty list in `flat`.
                flat[str(question)].append((place, order, chunk))
        except (BadRecord, TypeError, ValueError, OverflowError):
            yield SetAside(file.name, row[0], "not_results", f"it is no list of what was found; {_LAYOUT}")
    for question, rows in flat.items():
        yield Ranking(rows[0][0], question, [chunk for *_, chunk in sorted(rows, key=lambda each: each[1])])


def ranking(place: str, question: Any, found: Any) -> Ranking:
    """One question's ranking. `found` is a list of texts, ids or objects, or a mapping of ids to scores."""
    if isinstance(found, Mapping):
        chunks = [Chunk(id=str(id)) for id in sorted(found, key=lambda id: -float(found[id]))]
    elif isinstance(found, list | tuple):
        chunks = list(map(_chunk, found))
    else:
        raise BadRecord("not_results", f"the results for {str(question)[:40]!r} are no list; {_LAYOUT}")
    return Ranking(place, str(question), chunks)


def _first(record: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def _chunk(given: Any) -> Chunk:
    if isinstance(given, str):
        return Chunk(id=given) if _ID.fullmatch(given) else Chunk(text=given)
    record = given if isinstance(given, Mapping) else {}
    fields: dict[str, Any] = {}
    for name, keys in _CHUNK_KEYS.items():
        if (value := _first(record, keys)) is not None:
            fields[name] = int(value) if name in ("start", "end") else str(value)
    chunk = Chunk(**fields)
    if not (chunk.text or chunk.id or chunk.range_in(chunk.document)):
        raise BadRecord("not_results", "a chunk needs its text, its id, or its document, start and end; add them")
    return chunk


def _trec_run(file: InputFile) -> Iterator[Ranking]:
    scores = defaultdict[str, dict[str, float]](dict)
    for number, line in enumerate(file.lines(), 1):
        if found := _TREC_LINE.fullmatch(str(line)):
            scores[found[1]][found[2]] = float(found[3])
        elif str(line).strip():
            layout = "QUERY Q0 PASSAGE RANK SCORE NAME"
            raise BadFile(f"{file.name}, line {number}: not a line of a TREC run. Write {layout}.")
    return (ranking(f"query {question}", question, found) for question, found in scores.items())


class OverlapFinder:
    """Finds what a text shares with others, by letters and digits alone: PDF readers differ in spacing and marks."""

    def __init__(self, text: str) -> None:
        kept = [(at, each) for at, one in enumerate(text) if one.isalnum() for each in _folded(one)]
        self.offsets = [at for at, _ in kept]
        self._letters = "".join(letter for _, letter in kept)
        self._run = _CHINESE_RUN if len(_CJK.findall(self._letters)) > len(kept) / 3 else _RUN

    def shared_with(self, text: str) -> set[int]:
        """The offsets of the letters that the other text has too, in long runs: a single word may recur by chance."""
        ours, theirs = self._letters, comparable(text)
        run = min(self._run, len(ours), max(len(theirs), self._run // 2))
        runs = {theirs[at : at + run] for at in range(len(theirs) - run + 1)}
        shared, done = set[int](), 0
        for at in range(len(ours) - run + 1):
            if ours[at : at + run] in runs:
                shared.update(self.offsets[max(at, done) : at + run])
                done = at + run
        return shared


def _folded(letter: str) -> str:
    return letter.lower() if letter.isascii() else comparable(unicodedata.normalize("NFKC", letter))
