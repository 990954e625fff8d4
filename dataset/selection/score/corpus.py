"""How often each term occurs in a workspace's answers. That shows boilerplate, and whether an answer is relevant."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.executor import weighed_batches
from ....core.store.answers import some_answers
from ....core.workspace import Workspace
from ...arrays import HASH_FACTOR, Flags, Floats, Hashes, HashIndex, Indices, run_numbers, run_sums
from ...copies.near_copies import LINKED_CONTEXTS, copy_groups
from . import LANGUAGES, lexicon
from .tokens import Tokens

CHARACTERS_AT_ONCE = 300_000
"""The size of a batch. Smaller ones spend their time on calls, and larger ones do not fit the processor's cache."""

_SAMPLE = 30_000
_LONGEST = 5000  # Characters of one answer that are counted.
_TERM_BITS = 20
_LEAST_REPEATS = 3  # Answers to different questions, none a copy of another, that make a clause boilerplate.
_SHORTEST_CLAUSE = 5
_SHORTEST_BOILERPLATE = 10  # A shorter phrase, such as 主要有以下几种, is only a common way to say something.

_CHARACTER, _WORD, _PAIR = range(3)
# For each of those three sorts of term:
_REPEATED_BY_ANSWER = np.array([0.5, 0.5, 0.2])  # p in `relevance`
_WEIGHT = np.array([1, 2, 0.5])
_USUAL_RATE = np.array([0.12, 0.02, 0.004])  # The share of answers that have such a term, before any is counted.
_USUAL_ANSWERS = 40  # How many answers that guess counts for (additive smoothing), so that a few answers will do.

USUAL_SIZE = 250
"""The usual size of an answer, in Chinese characters. A word counts as two."""

_IF_REPEATED = 0.5  # What a term adds by occurring more than once.
_UNKNOWN = 0.75  # The match of a question without terms, which speaks neither for its answer nor against it.
_NEAR = 0.5  # The share of the best sentence's evidence that another must have to count beside it.
_ANSWER_SALT = np.uint64(0xC2B2AE3D27D4EB4F)


@dataclass(frozen=True)
class Corpus:
    """Counts of terms and clauses in a sample of the answers. It holds hashes, and no text."""

    term_counts: NDArray[np.uint16]
    """How many of the answers have each token or pair of tokens, by the top bits of its hash."""
    repeated: Hashes
    """The clauses that recur, sorted."""
    answers: int
    size: int
    """The total size of the answers, as `Tokens.clause_sizes` counts it."""

    @classmethod
    def of(cls, questions: Sequence[str], texts: Sequence[str]) -> "Corpus":
        """Count up to 65,535 answers. Copies of one answer count once, or all of its text would be boilerplate."""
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

    def unrepeated_clauses(self, tokens: Tokens) -> Flags:
        """Which clauses are not boilerplate. If much of a sentence recurs, all of it counts as boilerplate."""
        recurring, places = np.zeros_like(tokens.clause_sizes), HashIndex(self.repeated).find(tokens.clause_hashes)[0]
        recurring[places] = tokens.clause_sizes[places]
        least = np.maximum(_SHORTEST_BOILERPLATE, 0.4 * run_sums(tokens.clause_sizes, tokens.sentence_clauses))
        pasted = run_sums(recurring, tokens.sentence_clauses) >= least
        return ~pasted[run_numbers(tokens.sentence_clauses)] & (recurring < _SHORTEST_BOILERPLATE)

    def without_boilerplate(self, texts: Sequence[str]) -> list[str]:
        """The texts, `folded` and without their boilerplate."""
        batches = map(Tokens, weighed_batches(texts, len, CHARACTERS_AT_ONCE))
        return [text for tokens in batches for text in tokens.texts(self.unrepeated_clauses(tokens))]


def current_corpus(workspace: Workspace) -> Corpus:
    """The stored corpus, or a new one if the threads have changed since it was stored."""
    if _is_stored(workspace) and (stored := stored_corpus(workspace)):
        return stored
    answers = some_answers(workspace, _SAMPLE)
    return Corpus.of([answer.question for answer in answers], [answer.text[:_LONGEST] for answer in answers])


def stored_corpus(workspace: Workspace) -> Corpus | None:
    """The corpus of the latest selection that needed one."""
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


def _slots(terms: Hashes) -> Indices:
    return (terms >> np.uint64(64 - _TERM_BITS)).view(np.int64)


class QuestionTerms(NamedTuple):
    """The distinct terms of some questions, in their order. A term is a token or a pair of tokens, but no stop word."""

    question: Indices
    hashes: Hashes
    sort: Indices

    @classmethod
    def of(cls, tokens: Tokens) -> "QuestionTerms":
        stop_tokens, stop_pairs = _stop_words()
        starts_stop_pair = np.isin(tokens.pairs, stop_pairs)
        content = ~(np.isin(tokens.hashes, stop_tokens) | starts_stop_pair | np.roll(starts_stop_pair, 1))
        paired = content & np.roll(content, -1) & tokens.has_next
        question = np.concatenate([tokens.text_of_token[content], tokens.text_of_token[paired]])
        hashes = np.concatenate([tokens.hashes[content], tokens.pairs[paired]])
        sort = np.concatenate([np.where(tokens.is_word[content], _WORD, _CHARACTER), np.full(paired.sum(), _PAIR)])
        kept = np.unique(question.astype(np.uint64) << np.uint64(40) | hashes >> np.uint64(24), return_index=True)[1]
        return cls(question[kept], hashes[kept], sort[kept])


class Relevance(NamedTuple):
    match: Floats
    """The log-likelihood ratio, divided by the root of the number of terms. An unrelated answer has less than 0."""
    near: Flags
    """Which clauses stand in the sentences that have most of the question's terms."""


def relevance(
    terms: QuestionTerms, asked: Indices, answers: Tokens, is_read: Flags, sizes: Indices, corpus: Corpus
) -> Relevance:
    """Whether each answer is about its question: a likelihood ratio over the question's terms, as in TF-IDF.

    An answer of the same length to any other question has a term with a chance q, which the corpus gives. An answer to
    this question has it with a chance p + (1 - p) q. Each term that is found adds the log of the ratio of the two
    chances, and each that is missing adds log(1 - p).

    `asked` has the question of each answer. `is_read` has the clauses that count, and `sizes` are theirs.
    """
    firsts = np.searchsorted(terms.question, asked)
    starts = np.concatenate([[0], np.cumsum(np.searchsorted(terms.question, asked, "right") - firsts)])
    answer = run_numbers(starts)
    rows = np.arange(len(answer)) + (firsts - starts[:-1])[answer]
    hashes, sort = terms.hashes[rows], terms.sort[rows]

    term, token = _occurrences(hashes, answer, answers)
    clause = answers.clause_of(token)
    term, clause = term[is_read[clause]], clause[is_read[clause]]
    times = np.bincount(term, minlength=len(hashes))

    rate = (corpus.term_counts[_slots(hashes)] + _USUAL_ANSWERS * _USUAL_RATE[sort]) / (corpus.answers + _USUAL_ANSWERS)
    mean_size = (corpus.size + _USUAL_ANSWERS * USUAL_SIZE) / (corpus.answers + _USUAL_ANSWERS)
    chance = 1 - (1 - rate) ** np.maximum(sizes / mean_size, 0.2)[answer]
    p, weight = _REPEATED_BY_ANSWER[sort], _WEIGHT[sort]
    if_found = weight * np.log(p / chance + 1 - p)
    evidence = np.where(times, if_found * (1 + _IF_REPEATED * (times > 1)), weight * np.log(1 - p))
    total = np.bincount(answer, weight, len(asked))
    match = np.where(total, np.bincount(answer, evidence, len(asked)) / np.sqrt(np.maximum(total, 1)), _UNKNOWN)
    return Relevance(match, _near_clauses(answers, term, clause, if_found) & is_read)


def _occurrences(hashes: Hashes, answer: Indices, tokens: Tokens) -> tuple[Indices, Indices]:
    """Each place where a term occurs in its answer: the term's index, and the token's."""
    wanted = HashIndex(hashes + answer.view(np.uint64) * _ANSWER_SALT)
    salts = np.repeat(np.arange(tokens.count, dtype=np.uint64) * _ANSWER_SALT, np.diff(tokens.text_tokens))
    places, terms = wanted.find(tokens.hashes + salts)
    doubled = places[:-1][np.diff(places) == 1]  # Both tokens of a pair are terms too.
    found, pairs = wanted.find(tokens.pairs[doubled] + salts[doubled])
    return np.concatenate([terms, pairs]), np.concatenate([places, doubled[found]])


def _near_clauses(tokens: Tokens, term: Indices, clause: Indices, worth: Floats) -> Flags:
    sentence_of_clause = run_numbers(tokens.sentence_clauses)
    sentence, term = np.divmod(np.unique(sentence_of_clause[clause] * len(worth) + term), max(len(worth), 1))
    totals = np.bincount(sentence, worth[term], len(tokens.sentence_clauses) - 1)
    firsts = np.searchsorted(tokens.sentence_clauses, tokens.text_clauses)
    best = np.maximum.reduceat(totals, firsts[:-1])[run_numbers(firsts)]
    return (totals > _NEAR * best)[sentence_of_clause]


@cache
def _stop_words() -> tuple[Hashes, Hashes]:
    """The hashes of the stop words of one token, and of those of two tokens."""
    tokens = Tokens([word for language in LANGUAGES for word in lexicon(language)["stop_words"].split()])
    first = tokens.clause_tokens[:-1]
    return tokens.hashes[first[~tokens.has_next[first]]], tokens.pairs[first[tokens.has_next[first]]]
