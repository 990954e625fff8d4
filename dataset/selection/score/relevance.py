"""Whether an answer is about its question: a likelihood ratio over the question's terms, as in TF-IDF.

A term is a token, or a pair of tokens, that is no stop word. An answer of the same length to any other question has it
with a chance q, which the corpus gives. An answer to this question has it with a chance p + (1 - p) q. Each term that
is found adds the log of the ratio of the two chances, and each that is missing adds log(1 - p).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from .corpus import Corpus
from .questions import LANGUAGES, lexicon
from .tokens import Flags, Floats, Hashes, Indices, Tokens, run_numbers

_CHARACTER, _WORD, _PAIR = range(3)
# For each of those three sorts of term:
_REPEATED_BY_ANSWER = np.array([0.5, 0.5, 0.2])  # p
_WEIGHT = np.array([1, 2, 0.5])
_USUAL_RATE = np.array([0.12, 0.02, 0.004])  # The share of answers that have such a term, before any is counted.
_USUAL_ANSWERS = 40  # How many answers that guess counts for (additive smoothing), so that a few answers will do.

USUAL_SIZE = 250
"""Of an answer, in Chinese characters or half as many words."""

_IF_REPEATED = 0.5  # What a term adds by occurring more than once.
_UNKNOWN = 0.75  # The match of a question without terms, which speaks neither for its answer nor against it.
_NEAR = 0.5  # The share of the best sentence's evidence that another must have to count beside it.
_FILTER_BITS = 20
_ANSWER_SALT = np.uint64(0xC2B2AE3D27D4EB4F)


class Terms(NamedTuple):
    """The distinct terms of some questions, in the order of the questions."""

    question: Indices
    hashes: Hashes
    sort: Indices

    @classmethod
    def of(cls, tokens: Tokens) -> "Terms":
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


def relevance(terms: Terms, asked: Indices, answers: Tokens, own: Flags, sizes: Indices, corpus: Corpus) -> Relevance:
    """`asked` has the question of each answer. Only the `own` clauses are read, and `sizes` are theirs."""
    firsts = np.searchsorted(terms.question, asked)
    starts = np.concatenate([[0], np.cumsum(np.searchsorted(terms.question, asked, "right") - firsts)])
    answer = run_numbers(starts)
    rows = np.arange(len(answer)) + (firsts - starts[:-1])[answer]
    hashes, sort = terms.hashes[rows], terms.sort[rows]

    term, token = _occurrences(hashes, answer, answers)
    clause = answers.clause_of(token)
    term, clause = term[own[clause]], clause[own[clause]]
    times = np.bincount(term, minlength=len(hashes))

    rate = (corpus.counts(hashes) + _USUAL_ANSWERS * _USUAL_RATE[sort]) / (corpus.answers + _USUAL_ANSWERS)
    mean_size = (corpus.size + _USUAL_ANSWERS * USUAL_SIZE) / (corpus.answers + _USUAL_ANSWERS)
    chance = 1 - (1 - rate) ** np.maximum(sizes / mean_size, 0.2)[answer]
    p, weight = _REPEATED_BY_ANSWER[sort], _WEIGHT[sort]
    if_found = weight * np.log(p / chance + 1 - p)
    evidence = np.where(times, if_found * (1 + _IF_REPEATED * (times > 1)), weight * np.log(1 - p))
    total = np.bincount(answer, weight, len(asked))
    match = np.where(total, np.bincount(answer, evidence, len(asked)) / np.sqrt(np.maximum(total, 1)), _UNKNOWN)
    return Relevance(match, _near_clauses(answers, term, clause, if_found) & own)


def _occurrences(hashes: Hashes, answer: Indices, tokens: Tokens) -> tuple[Indices, Indices]:
    """Each place where a term occurs in its answer: the term's index, and the token's."""
    wanted = hashes + answer.view(np.uint64) * _ANSWER_SALT
    order = np.argsort(wanted)
    wanted, shift = wanted[order], np.uint64(64 - _FILTER_BITS)
    # A Bloom filter with one hash spares most tokens the search.
    possible = np.zeros(1 << _FILTER_BITS, np.bool_)
    possible[(wanted >> shift).view(np.intp)] = True
    salts = np.repeat(
        np.arange(len(tokens.text_starts) - 1, dtype=np.uint64) * _ANSWER_SALT, np.diff(tokens.text_tokens)
    )

    def search(keys: Hashes, places: Indices) -> tuple[Indices, Indices]:
        nearest = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
        found = wanted[nearest] == keys
        return order[nearest[found]], places[found]

    keys = tokens.hashes + salts
    places = np.flatnonzero(possible.take((keys >> shift).view(np.intp)))
    terms, places = search(keys[places], places)
    doubled = places[:-1][np.diff(places) == 1]  # Both tokens of a pair are terms too.
    pairs, pair_places = search(tokens.pairs[doubled] + salts[doubled], doubled)
    return np.concatenate([terms, pairs]), np.concatenate([places, pair_places])


def _near_clauses(tokens: Tokens, term: Indices, clause: Indices, worth: Floats) -> Flags:
    sentence_of_clause = run_numbers(tokens.sentence_clauses)
    sentence, term = np.divmod(np.unique(sentence_of_clause[clause] * len(worth) + term), max(len(worth), 1))
    totals = np.bincount(sentence, worth[term], len(tokens.sentence_clauses) - 1)
    firsts = np.searchsorted(tokens.sentence_clauses, tokens.text_clauses)
    best = np.maximum.reduceat(totals, firsts[:-1])[run_numbers(firsts)]
    return (totals > _NEAR * best)[sentence_of_clause]


@cache
def _stop_words() -> tuple[Hashes, Hashes]:
    """Those of one token, and those of two."""
    tokens = Tokens([word for language in LANGUAGES for word in lexicon(language)["stop_words"].split()])
    first = tokens.clause_tokens[:-1]
    return tokens.hashes[first[~tokens.has_next[first]]], tokens.pairs[first[tokens.has_next[first]]]
