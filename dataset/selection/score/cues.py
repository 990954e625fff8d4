"""From questions and answers to the strength of each cue, and from those to a score."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow.compute import MatchSubstringOptions, call_function

from ....core.executor import weighed_batches
from ....core.store.answers import StoredAnswer
from .corpus import CHARACTERS_AT_ONCE, Corpus
from .questions import KINDS, LANGUAGES, MOST_CHARACTERS, classify_question, lexicon
from .relevance import USUAL_SIZE, Terms, relevance
from .tokens import Floats, Indices, Tokens, folded, sums
from .weights import CUES, Weights

_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}
# The answer to these is one sentence of the passage, so a list elsewhere in it says nothing.
_ASK_FOR_A_FACT = [_KIND_NUMBERS[kind] for kind in ("name", "time", "amount", "single", "who", "where", "what")]
_ASK_FOR_STEPS = [_KIND_NUMBERS[kind] for kind in ("way", "trouble", "aspects", "topic")]
_COUNTED = ("numbered", "series", "pairs", "short_lines", "additions", "examples", "conditions", "defers", "adverts")
_COUNTED_IF_ASKED = {"amounts": ("extent", "amount"), "instructions": ("way", "trouble", "advice", "several")}


class Cues(NamedTuple):
    """What was found in some answers."""

    strengths: Floats
    """A row for each answer, with the strength of each of `CUES` from 0 to 1."""
    languages: Indices
    """Whose weights apply to each answer, as an index in `LANGUAGES`."""
    own_texts: list[str]
    """Each answer's text, folded and without its boilerplate."""

    def points(self, weights: Weights) -> Floats:
        """What each cue adds to each answer's log-odds."""
        table = np.array([[weights[f"{language}.{cue}"] for cue in CUES] for language in LANGUAGES])
        return self.strengths * table[self.languages]

    def log_odds(self, weights: Weights) -> Floats:
        # Not a matrix product, whose last bits depend on the size of the batch and would then break ties.
        return self.points(weights).sum(axis=1)


def probability(log_odds: Floats) -> Floats:
    """To four decimals, as it is stored."""
    return np.round(0.5 + 0.5 * np.tanh(log_odds / 2), 4)


def find_cues(answers: Sequence[StoredAnswer], corpus: Corpus) -> Cues:
    batches = weighed_batches(answers, lambda answer: len(answer.text) + 50, CHARACTERS_AT_ONCE)
    found = [Cues(np.zeros((0, len(CUES))), np.zeros(0, np.intp), []), *(_find(batch, corpus) for batch in batches)]
    return Cues(
        np.concatenate([cues.strengths for cues in found]),
        np.concatenate([cues.languages for cues in found]),
        [text for cues in found for text in cues.own_texts],
    )


def _find(answers: list[StoredAnswer], corpus: Corpus) -> Cues:
    questions = _Questions.of(answers)
    tokens = Tokens([answer.text for answer in answers])
    own = corpus.own_clauses(tokens)
    own_texts, sizes = tokens.texts(own), sums(tokens.clause_sizes * own, tokens.text_clauses)
    match, near = relevance(questions.terms, questions.of_answer, tokens, own, sizes, corpus)
    kinds, languages = questions.kinds[questions.of_answer], questions.languages[questions.of_answer]

    column = _column(own_texts)
    counts = {name: _count(column, name) for name in _COUNTED}
    for name, asking in _COUNTED_IF_ASKED.items():
        rows = np.flatnonzero(np.isin(kinds, [_KIND_NUMBERS[kind] for kind in asking]))
        counts[name] = np.zeros(len(answers))
        counts[name][rows] = _count(_column([own_texts[row] for row in rows.tolist()]), name)
    near_series, near_names = _count(_column(tokens.texts(near)), "series"), np.zeros(len(answers))
    if (languages == LANGUAGES.index("en")).any():  # Only an alphabet shows names, by their capitals.
        near_names = _count(_column(tokens.texts(near, folded=False)), "names") * (languages == LANGUAGES.index("en"))
    steps = np.array([answer.span_count for answer in answers])
    likes = np.array([answer.likes or 0 for answer in answers], np.float64)

    # Any long text has some commas and an "also", so these count for each stretch of the usual size.
    stretches, wants_parts = np.maximum(sizes / USUAL_SIZE, 1), ~np.isin(kinds, _ASK_FOR_A_FACT)
    anywhere = {
        "numbered": np.maximum(_ramp(counts["numbered"], 1, 3), _ramp(steps, 1, 2)),
        "series": np.sqrt(_ramp(counts["series"] / stretches, 0, 8)),
        "pairs": _ramp(counts["pairs"] / stretches, 0, 2),
        "short_lines": _ramp(counts["short_lines"], 1, 4),
        "additions": _ramp(counts["additions"] / stretches, 0, 3),
        "examples": _ramp(counts["examples"] / stretches, 0, 2),
        "conditions": _ramp(counts["conditions"] / stretches, 0, 3),
    }
    nearby = {
        "amounts": _ramp(counts["amounts"], 1, 3) * _ramp(counts["conditions"] + counts["additions"], -1, 2),
        "instructions": _ramp(counts["instructions"] / stretches, 0, 4),
        "near_series": np.sqrt(_ramp(near_series, 0, 4)),
        "near_names": _ramp(near_names, 0, 1),
    }
    strengths = {
        "base": np.ones(len(answers)),
        **{kind: kinds == number for kind, number in _KIND_NUMBERS.items()},
        "long_question": _ramp(questions.sizes[questions.of_answer], 12, 24) * (kinds != _KIND_NUMBERS["several"]),
        "on_topic": _ramp(match, 0.75, 3),
        "weak_match": _ramp(match, 0.75, 0.25),
        "poor_match": _ramp(match, 0.25, -0.25),
        "no_match": _ramp(match, -0.25, -1),
        **{name: strength * wants_parts for name, strength in anywhere.items()},
        **nearby,
        "steps": anywhere["numbered"] * np.isin(kinds, _ASK_FOR_STEPS),
        "one_piece": np.sum([*anywhere.values(), *nearby.values()], axis=0) == 0,
        "short": _ramp(sizes, 80, 15) * (counts["series"] + counts["numbered"] == 0),
        "long": _ramp(sizes, 600, 2000),
        "boilerplate": _ramp(
            np.maximum(sizes, 1) / np.maximum(sums(tokens.clause_sizes, tokens.text_clauses), 1), 0.85, 0
        ),
        "defers": _ramp(counts["defers"] / stretches, 0, 2),
        "adverts": _ramp(counts["adverts"], 0, 2),
        "liked": _ramp(np.log1p(np.maximum(likes, 0)), 0, np.log1p(50)),
        "disliked": _ramp(likes, 0, -2),
        "accepted": np.array([answer.accepted for answer in answers]),
    }
    return Cues(np.stack([strengths[name] for name in CUES], axis=1, dtype=np.float64), languages, own_texts)


class _Questions(NamedTuple):
    """The distinct questions of some answers."""

    of_answer: Indices
    kinds: Indices
    languages: Indices
    sizes: Indices
    terms: Terms

    @classmethod
    def of(cls, answers: Sequence[StoredAnswer]) -> "_Questions":
        numbers: dict[tuple[str, str], int] = {}
        of_answer = [numbers.setdefault((one.question, one.description or ""), len(numbers)) for one in answers]
        titles, descriptions = (folded([texts[side][:MOST_CHARACTERS] for texts in numbers]) for side in (0, 1))
        asked, tokens = [*map(classify_question, titles, descriptions)], Tokens(titles)
        terms = Terms.of(tokens)
        # Where the title names nothing, such as "Help!", the description says what the question is about.
        vague = np.bincount(terms.question, minlength=len(titles)) < 2
        if any(descriptions[row] for row in np.flatnonzero(vague)):
            texts = zip(titles, descriptions, vague, strict=True)
            terms = Terms.of(Tokens([f"{title}\n{more}" if unclear else title for title, more, unclear in texts]))
        return cls(
            np.array(of_answer),
            np.array([_KIND_NUMBERS[found.kind] for found in asked]),
            np.array([LANGUAGES.index(found.language) for found in asked]),
            sums(tokens.clause_sizes, tokens.text_clauses),
            terms,
        )


def _column(texts: list[str]) -> pa.Array:
    """As `pa.array` gives it, but that would load pandas into every worker."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int64)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def _count(column: pa.Array, name: str) -> Floats:
    """Arrow matches with RE2, which counts several times as quickly as `re`, and in linear time."""
    return np.from_dlpack(call_function("count_substring_regex", [column], _pattern(name))).astype(np.float64)


@cache
def _pattern(name: str) -> MatchSubstringOptions:
    written = (pattern for language in LANGUAGES for pattern in lexicon(language)["answers"].get(name, ()))
    return MatchSubstringOptions("|".join(written))


def _ramp(values: np.ndarray, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)
