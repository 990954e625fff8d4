"""A retriever's results, as teams save them, and where each of its chunks lies in our passages."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.files.tables import named_rows
from ...core.records import SetAside
from ...core.text import comparable
from ..documents.blocks import CJK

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

    def stretch_in(self, document: str | None) -> tuple[int, int] | None:
        """Its offsets, if it has some in this document. A path names the document whose name it ends or starts in."""
        if not (document and self.document and self.start is not None and self.length):
            return None
        shorter, longer = sorted((f"/{document}", "/" + self.document.replace("\\", "/")), key=len)
        return (self.start, self.start + self.length) if longer.endswith(shorter) else None


class Ranking(NamedTuple):
    place: str
    question: str
    """Its text, or its id."""
    chunks: list[Chunk]
    """The best first."""

    def shown(self) -> Iterable[tuple[str, str | None]]:
        best = self.chunks[0] if self.chunks else Chunk()
        named = best.text or best.id or best.document
        return ("question", self.question), ("found", f"{len(self.chunks):,}"), ("best", named)


def read_rankings(file: InputFile) -> Iterator[Ranking | SetAside]:
    """From JSON with a list for each question, a table with a row for each chunk, BEIR's results or a TREC run."""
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
                flat[str(question)].append((place, order, _chunk(record)))
        except (BadRecord, TypeError, ValueError, OverflowError):
            yield SetAside(file.name, row[0], "not_results", f"it is no list of what was found; {_LAYOUT}")
    for question, rows in flat.items():
        yield Ranking(rows[0][0], question, [chunk for *_, chunk in sorted(rows, key=lambda each: each[1])])


def ranking(place: str, question: Any, found: Any) -> Ranking:
    """`found` is a list of texts, ids or objects, or else scores by id."""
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
    if not (chunk.text or chunk.id or chunk.stretch_in(chunk.document)):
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


class Letters:
    """A text's letters and digits alone. Two programs that read one PDF differ in little but spacing and marks."""

    def __init__(self, text: str) -> None:
        kept = [(at, each) for at, one in enumerate(text) if one.isalnum() for each in _folded(one)]
        self.offsets = [at for at, _ in kept]
        self._letters = "".join(letter for _, letter in kept)
        self._run = _CHINESE_RUN if len(_CJK.findall(self._letters)) > len(kept) / 3 else _RUN

    def shared_with(self, text: str) -> set[int]:
        """The offsets of the letters that the other text has too, in long runs. A word alone may stand anywhere."""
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
