"""Which of our passages the chunks of another retriever stand for."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import cached_property
from pathlib import PurePosixPath

from ...core.progress import Progress
from ...core.text import comparable
from ..documents.store import Passage, passage_id
from .bm25 import Bm25
from .results import Chunk, Letters

_CANDIDATES = 8
_LEAST_OVERLAP = 0.3
"""Of the shorter of a chunk and a passage."""
_Overlap = tuple[str, int, int]
"""A passage's id, the length that it shares with a chunk, and that of the shorter of the two."""


class PassageMatcher:
    def __init__(self, passages: list[Passage], executor: Executor | None, progress: Progress) -> None:
        self._passages, self._executor, self._progress = passages, executor, progress
        self._ids = {passage.id for passage in passages}
        self._by_file: dict[str, list[Passage]] = {}
        for passage in passages:
            self._by_file.setdefault(PurePosixPath(passage.document).name, []).append(passage)
        self._known: dict[Chunk, list[str]] = {}

    @cached_property
    def _index(self) -> Bm25:
        return Bm25(self._passages, self._executor, self._progress)

    def passages_for(self, chunk: Chunk) -> list[str]:
        """The ids of the passages that it overlaps, the most overlapped first."""
        for id in (chunk.id, chunk.text and passage_id(chunk.text)):
            if id and id in self._ids:
                return [id]
        if chunk not in self._known:
            overlaps = self._by_text(chunk.text) if chunk.text else self._by_offsets(chunk)
            enough = [(-shared, id) for id, shared, shorter in overlaps if shared > _LEAST_OVERLAP * shorter]
            self._known[chunk] = [id for _, id in sorted(enough)]
        return self._known[chunk]

    def _by_text(self, text: str) -> Iterator[_Overlap]:
        for passage in self._index.search(text, _CANDIDATES):
            letters = Letters(passage.text)
            yield passage.id, len(letters.shared_with(text)), min(len(letters.offsets), len(comparable(text)))

    def _by_offsets(self, chunk: Chunk) -> Iterator[_Overlap]:
        for passage in self._by_file.get(PurePosixPath((chunk.document or "").replace("\\", "/")).name, ()):
            if stretch := chunk.stretch_in(passage.document):
                start, end = passage.document_start, passage.document_start + len(passage.text)
                yield passage.id, min(end, stretch[1]) - max(start, stretch[0]), min(end - start, chunk.length or 0)
