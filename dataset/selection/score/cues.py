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
from .tokens import Flags, Floats, Indices, Tokens, folded, sums
from .weights import CUES, Weights

_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}
_CLOSED = ("name", "meaning", "yes_no", "either")  # No list makes several answers of these.
_FACTS = ("time", "amount", "single", "who", "where", "what")  # Only a list beside the question's words does.
_UNRELATED = -0.25  # The match below which an answer's lists count for nothing.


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
    questions, tokens = _Questions.of(answers), Tokens([answer.text for answer in answers])
    kinds, languages = questions.kinds[questions.of_answer], questions.languages[questions.of_answer]
    own = corpus.own_clauses(tokens)
    own_texts, sizes = tokens.texts(own), sums(tokens.clause_sizes * own, tokens.text_clauses)
    match, near = relevance(questions.terms, questions.of_answer, tokens, own, sizes, corpus)

    def asks(*names: str) -> Flags:
        return np.array([kind in names for kind in KINDS])[kinds]

    # Counting takes most of the time, so each thing is counted only where it can matter.
    is_open = (match > _UNRELATED) & ~asks(*_CLOSED)
    wants_parts, wants_amounts = is_open & ~asks(*_FACTS), is_open & asks("extent", "amount")
    wants_advice = is_open & asks("way", "trouble", "advice", "several")
    in_whole, in_lists = _Counter(own_texts, is_open, languages), _Counter(own_texts, wants_parts, languages)
    in_amounts, in_advice = _Counter(own_texts, wants_amounts, languages), _Counter(own_texts, wants_advice, languages)
    in_english = is_open & (languages == LANGUAGES.index("en"))  # Its names show, by their capitals.
    near_series = near_names = np.zeros(len(answers))
    if in_english.any():
        near_series = _Counter(tokens.texts(near), in_english, languages)("series")
        near_names = _Counter(tokens.texts(near, folded=False), in_english, languages)("names")

    series, numbered = in_lists("series"), in_lists("numbered")
    steps = np.array([answer.span_count for answer in answers]) * wants_parts
    likes = np.array([answer.likes or 0 for answer in answers], np.float64)
    all_sizes = sums(tokens.clause_sizes, tokens.text_clauses)
    # Any long text has some commas and an "also", so these count for each stretch of the usual size.
    stretches = np.maximum(sizes / USUAL_SIZE, 1)
    is_numbered = np.maximum(_ramp(numbered, 1, 3), _ramp(steps, 1, 2))
    strengths = {
        "base": np.ones(len(answers)),
        **{kind: kinds == number for kind, number in _KIND_NUMBERS.items()},
        "long_question": _ramp(questions.sizes[questions.of_answer], 12, 24) * ~asks("several"),
        "on_topic": _ramp(match, 0.75, 3),
        "weak_match": _ramp(match, 0.75, 0.25),
        "poor_match": _ramp(match, 0.25, -0.25),
        "no_match": _ramp(match, -0.25, -1),
        "numbered": is_numbered,
        "steps": is_numbered * asks("way", "trouble", "aspects", "topic"),
        "series": np.sqrt(_ramp(series / stretches, 0, 8)),
        "alternatives": _ramp(in_lists("alternatives") / stretches, 0, 2),
        "short_lines": _ramp(in_lists("short_lines"), 1, 4),
        "additions": _ramp(in_lists("additions") / stretches, 0, 3),
        "examples": _ramp(in_lists("examples") / stretches, 0, 2),
        "instructions": _ramp(in_advice("instructions") / stretches, 0, 4),
        "amounts": _ramp(in_amounts("amounts"), 1, 3) * _ramp(in_amounts("conditions") + in_amounts("additions"), -1, 2),
        "near_series": np.sqrt(_ramp(near_series, 0, 4)),
        "near_names": _ramp(near_names, 0, 1),
        "short": _ramp(sizes, 80, 15) * (series + numbered + near_series == 0),
        "long": _ramp(sizes, 600, 2000),
        "boilerplate": _ramp(np.maximum(sizes, 1) / np.maximum(all_sizes, 1), 0.85, 0),
        "defers": _ramp(in_lists("defers") / stretches, 0, 2),
        "adverts": _ramp(in_whole("adverts"), 0, 2),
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


class _Counter:
    """Counts the matches of a lexicon's patterns in the chosen texts, each in its language. The others count 0.

    Arrow matches with RE2, which is several times as quick as `re`, and takes linear time.
    """

    def __init__(self, texts: list[str], chosen: Flags, languages: Indices) -> None:
        self._size = len(texts)
        self._rows = {name: np.flatnonzero(chosen & (languages == number)) for number, name in enumerate(LANGUAGES)}
        self._columns = {
            language: _column([texts[row] for row in rows.tolist()]) for language, rows in self._rows.items() if len(rows)
        }

    def __call__(self, name: str) -> Floats:
        counts = np.zeros(self._size)
        for language, column in self._columns.items():
            found = call_function("count_substring_regex", [column], _pattern(language, name))
            counts[self._rows[language]] = np.from_dlpack(found)
        return counts


def _column(texts: list[str]) -> pa.Array:
    """As `pa.array` gives it, but that would load pandas into every worker."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int64)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


@cache
def _pattern(language: str, name: str) -> MatchSubstringOptions:
    return MatchSubstringOptions("|".join(lexicon(language)["answers"][name]))


def _ramp(values: np.ndarray, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)
