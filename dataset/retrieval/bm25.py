"""The built-in retriever: BM25 by bm25s, over stemmed words, and over jieba's words for Chinese."""

import math
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from itertools import chain, count
from pathlib import PurePosixPath

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS
from Stemmer import Stemmer

from ...core.executor import ordered_map, weighed_batches
from ...core.progress import SILENT, Progress
from ...core.words import segmenter, simplified
from ..documents.store import Passage

_WORD = re.compile("[^\\W_\u3040-\u9fff]+")
_IDEOGRAPHS = re.compile("[\u3040-\u9fff]+")
_LINK_TARGET = re.compile(r"]\([^()\s]*\)")
_CHINESE_STOP_WORDS = """的 了 吗 呢 啊 吧 是 有 在 和 与 或 我 你 他 它 这 那 个 些
    都 要 会 能 该 请问 什么 怎么 怎样 怎么样 怎么办 如何 哪 哪些 哪个 哪里 哪几种
    为什么 多少 可以 应该 一下"""
_STOP_WORDS = frozenset([*STOPWORDS_EN_PLUS, *_CHINESE_STOP_WORDS.split()])
_STEMMER = Stemmer("english", 100_000)
_CHARACTERS_PER_JOB = 2_000_000
_CHINESE_COST = 10
"""How much longer a Chinese character takes to tokenize than a Latin one."""


def tokenize(text: str) -> list[str]:
    """The text's terms. Chinese words also give their characters, which match even if jieba cuts differently."""
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).lower()
    terms = _STEMMER.stemWords([word for word in _WORD.findall(text) if word not in _STOP_WORDS])
    for run in () if text.isascii() else _IDEOGRAPHS.findall(text):
        for word in segmenter().cut(simplified(run), HMM=False):
            if word not in _STOP_WORDS:
                terms += (word, *word) if len(word) > 1 else word
    return terms


def searched_text(passage: Passage) -> str:
    """The text to index. It includes the headings and the file's name, since those often name the product."""
    return f"{PurePosixPath(passage.document).stem}\n{passage.headings or ''}\n{_LINK_TARGET.sub(']', passage.text)}"


def _tokenize_all(texts: list[str]) -> list[str]:
    """Each text's terms as one string, which returns from a worker far more quickly than a list."""
    return [" ".join(tokenize(text)) for text in texts]


def _cost(text: str) -> int:
    return len(text) * (_CHINESE_COST if _IDEOGRAPHS.search(text, 0, 200) else 1)


class Bm25:
    def __init__(self, passages: list[Passage], executor: Executor | None = None, progress: Progress = SILENT) -> None:
        jobs = weighed_batches(map(searched_text, passages), _cost, _CHARACTERS_PER_JOB)
        tokenized = chain.from_iterable(ordered_map(executor, _tokenize_all, jobs))
        vocabulary = defaultdict[str, int](count().__next__)
        corpus = [
            array("i", map(vocabulary.__getitem__, terms.split()))
            for terms in progress.track("Indexing passages", tokenized, len(passages))
        ]
        self._passages, self._vocabulary, self._index = passages, dict(vocabulary), bm25s.BM25(csc_backend="scipy")
        if vocabulary:
            self._index.index((corpus, self._vocabulary), create_empty_token=False, show_progress=False)

    def search(self, question: str, limit: int, min_match: float = 0) -> Iterator[Passage]:
        """The best passages, best first. Each must have the share `min_match` of the question's words."""
        terms = list(dict.fromkeys(tokenize(question)))
        if not (known := [self._vocabulary[term] for term in terms if term in self._vocabulary]):
            return
        scores = self._index.get_scores_from_ids(known)
        found = np.flatnonzero(scores > scores.max() / 4)  # Sorting only the likely ones is several times quicker.
        found = found if len(found) >= limit else np.flatnonzero(scores)
        if len(found) > limit:
            found = found[scores[found] >= np.partition(scores[found], -limit)[-limit]]
        best = found[np.argsort(-scores[found], kind="stable")[:limit]]
        shares = self._matched_shares(terms, best)
        yield from (self._passages[place] for place in best[shares >= min_match])

    def _matched_shares(self, terms: Iterable[str], places: np.ndarray) -> np.ndarray:
        """The share of the terms that each passage has, weighted by IDF. A term that no passage has weighs most."""
        index, size = self._index.scores, len(self._passages)
        weights, matched = Counter[str](), np.zeros(len(places))
        for term in terms:
            number = self._vocabulary.get(term)
            having = index["indices"][slice(0, 0) if number is None else slice(*index["indptr"][number : number + 2])]
            weights[term] = math.log(1 + size / max(len(having), 1))  # pyright: ignore[reportArgumentType]
            if len(having):
                at = np.minimum(having.searchsorted(places.astype(having.dtype)), len(having) - 1)
                matched += weights[term] * (having[at] == places)
        return matched / weights.total()
