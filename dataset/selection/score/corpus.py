"""What a workspace's answers have in common: how often each term occurs, and which clauses are boilerplate."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....core.executor import weighed_batches
from ....core.store.answers import some_answers
from ....core.workspace import Workspace
from ...copies.near_copies import LINKED_CONTEXTS, copy_groups
from .tokens import HASH_FACTOR, Flags, Floats, Hashes, Tokens, run_numbers, run_sums

CHARACTERS_AT_ONCE = 300_000
"""Fewer would spend the time on calls, and more on arrays that the processor cannot keep in its cache."""

_SAMPLE = 30_000
_LONGEST = 5000  # Characters of one answer that are counted.
_TERM_BITS = 20
_LEAST_REPEATS = 3  # Answers to different questions, none a copy of another, that make a clause boilerplate.
_SHORTEST_CLAUSE = 5
_SHORTEST_BOILERPLATE = 10  # A shorter phrase, such as 主要有以下几种, is only a common way to say something.


@dataclass(frozen=True)
class Corpus:
    """Counted on a sample of the answers. It holds hashes, and no text."""

    term_counts: NDArray[np.uint16]
    """How many of the answers have each token or pair of tokens, by the top bits of its hash."""
    repeated: Hashes
    """The clauses that recur, sorted."""
    answers: int
    size: int
    """Of all the answers together, as `Tokens.clause_sizes` counts."""

    @classmethod
    def of(cls, questions: Sequence[str], texts: Sequence[str]) -> "Corpus":
        """At most 65,535 answers. Copies of one answer count once, or the whole of it would be boilerplate."""
        distinct: dict[int, tuple[str, str]] = {}
        for group, pair in zip(copy_groups(texts, LINKED_CONTEXTS), zip(texts, questions, strict=True), strict=True):
            distinct[group] = min(pair, distinct.get(group, pair))
        counts, size = np.zeros(1 << _TERM_BITS, np.uint16), 0
        clauses: list[Hashes] = [np.zeros(0, np.uint64)]
        question_hashes = clauses.copy()
        for batch in weighed_batches(distinct.values(), lambda pair: len(pair[0]), CHARACTERS_AT_ONCE):
            tokens = Tokens([text for text, _ in batch])
            owner = tokens.text_of_token << _TERM_BITS
            terms = np.concatenate([owner | _slots(tokens.hashes), (owner | _slots(tokens.pairs))[tokens.has_next]])
            np.add.at(counts, np.unique(terms) % (1 << _TERM_BITS), np.uint16(1))
            long = tokens.clause_sizes >= _SHORTEST_CLAUSE
            asked = np.array([zlib.crc32(question.encode("utf-8", "replace")) for _, question in batch], np.uint64)
            clauses.append(tokens.clause_hashes[long])
            question_hashes.append(asked[run_numbers(tokens.text_clauses)][long])
            size += int(tokens.clause_sizes.sum())
        found = np.concatenate(clauses)
        once_a_question = np.unique(found + np.concatenate(question_hashes) * HASH_FACTOR, return_index=True)[1]
        hashes, repeats = np.unique(found[once_a_question], return_counts=True)
        return cls(counts, hashes[repeats >= _LEAST_REPEATS], len(distinct), size)

    def counts(self, terms: Hashes) -> Floats:
        return self.term_counts[_slots(terms)].astype(np.float64)

    def own_clauses(self, tokens: Tokens) -> Flags:
        """Which clauses are no boilerplate. A sentence that mostly recurs goes whole, however its rest was reworded."""
        if not len(self.repeated):
            return np.ones(len(tokens.clause_sizes), np.bool_)
        nearest = self.repeated.take(np.searchsorted(self.repeated, tokens.clause_hashes), mode="clip")
        recurring = tokens.clause_sizes * (nearest == tokens.clause_hashes)
        least = np.maximum(_SHORTEST_BOILERPLATE, 0.4 * run_sums(tokens.clause_sizes, tokens.sentence_clauses))
        pasted = run_sums(recurring, tokens.sentence_clauses) >= least
        return ~pasted[run_numbers(tokens.sentence_clauses)] & (recurring < _SHORTEST_BOILERPLATE)

    def own_texts(self, texts: Sequence[str]) -> list[str]:
        """Each text folded, and without its boilerplate."""
        batches = map(Tokens, weighed_batches(texts, len, CHARACTERS_AT_ONCE))
        return [text for tokens in batches for text in tokens.texts(self.own_clauses(tokens))]


def current_corpus(workspace: Workspace) -> Corpus:
    """The stored one, unless the threads have changed since."""
    if _is_stored(workspace) and (stored := stored_corpus(workspace)):
        return stored
    answers = some_answers(workspace, _SAMPLE)
    return Corpus.of([answer.question for answer in answers], [answer.text[:_LONGEST] for answer in answers])


def stored_corpus(workspace: Workspace) -> Corpus | None:
    """That of the latest selection which needed one."""
    if (row := workspace.row("SELECT packed FROM selection_corpus")) is None:
        return None
    with np.load(io.BytesIO(row.packed)) as arrays:
        return Corpus(arrays["term_counts"], arrays["repeated"], int(arrays["answers"]), int(arrays["size"]))


def store_corpus(workspace: Workspace, corpus: Corpus) -> None:
    if not _is_stored(workspace):
        np.savez_compressed(packed := io.BytesIO(), **vars(corpus))
        workspace.db.execute("DELETE FROM selection_corpus")
        workspace.insert("selection_corpus", threads=workspace.revision("threads"), packed=packed.getvalue())


def _is_stored(workspace: Workspace) -> bool:
    return bool(workspace.row("SELECT 1 FROM selection_corpus WHERE threads = ?", workspace.revision("threads")))


def _slots(terms: Hashes) -> NDArray[np.int64]:
    return (terms >> np.uint64(64 - _TERM_BITS)).view(np.int64)
