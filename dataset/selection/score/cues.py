"""From questions and answers to the strength of each cue, and from those to a score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....core.executor import weighed_batches
from ....core.store.answers import StoredAnswer
from .corpus import CHARACTERS_AT_ONCE, Corpus
from .counting import count_matches, count_phrases
from .questions import KINDS, LANGUAGES, MOST_CHARACTERS, classify_question
from .relevance import USUAL_SIZE, Terms, relevance
from .tokens import Flags, Floats, Indices, Tokens, folded, run_sums
from .weights import CUES, Weights

_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}
_CLOSED = ("name", "meaning", "yes_no", "either")  # No list makes several answers of these.
_FACTS = ("time", "amount", "single", "who", "where", "what")  # Only a list beside the question's words does.
_ADVICE = ("way", "trouble", "advice", "several")
_SHORT_LINE = 28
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
    own_texts, sizes = tokens.texts(own), run_sums(tokens.clause_sizes * own, tokens.text_clauses)
    match, near = relevance(questions.terms, questions.of_answer, tokens, own, sizes, corpus)

    def asks(*names: str) -> Flags:
        return np.array([kind in names for kind in KINDS])[kinds]

    is_open = (match > _UNRELATED) & ~asks(*_CLOSED)
    wants_parts, in_english = is_open & ~asks(*_FACTS), is_open & (languages == LANGUAGES.index("en"))
    phrases = count_phrases(tokens, own)
    series, numbered = (count_matches(name, own_texts, wants_parts, languages) for name in ("series", "numbered"))
    amounts = count_matches("amounts", own_texts, is_open & asks("extent", "amount"), languages)
    near_series = near_names = np.zeros(len(answers))
    if in_english.any():  # For Chinese, the fitting gave these no weight.
        near_series = count_matches("series", tokens.texts(near), in_english, languages)
        near_names = count_matches("names", tokens.texts(near, folded=False), in_english, languages)

    steps = np.array([answer.span_count for answer in answers]) * wants_parts
    likes = np.array([answer.likes or 0 for answer in answers], np.float64)
    all_sizes = run_sums(tokens.clause_sizes, tokens.text_clauses)
    # Any long text has some commas and an "also", so these count for each stretch of the usual size.
    stretches = np.maximum(sizes / USUAL_SIZE, 1)
    is_numbered = np.maximum(_ramp(numbered, 1, 3), _ramp(steps, 1, 2))
    strengths = {
        "base": np.ones(len(answers)),
        **{kind: kinds == number for kind, number in _KIND_NUMBERS.items()},
        "long_question": _ramp(questions.sizes[questions.of_answer], 12, 24) * ~asks("several", "double"),
        "on_topic": _ramp(match, 0.75, 3),
        "weak_match": _ramp(match, 0.75, 0.25),
        "poor_match": _ramp(match, 0.25, -0.25),
        "no_match": _ramp(match, -0.25, -1),
        "numbered": is_numbered,
        "steps": is_numbered * asks("way", "trouble", "aspects", "topic"),
        "series": np.sqrt(_ramp(series / stretches, 0, 8)),
        "short_lines": _ramp(_short_lines(tokens, own), 1, 4) * wants_parts,
        "alternatives": _ramp(phrases["alternatives"] / stretches, 0, 2) * wants_parts,
        "additions": _ramp(phrases["additions"] / stretches, 0, 3) * wants_parts,
        "examples": _ramp(phrases["examples"] / stretches, 0, 2) * wants_parts,
        "instructions": _ramp(phrases["instructions"] / stretches, 0, 4) * (is_open & asks(*_ADVICE)),
        "amounts": _ramp(amounts, 1, 3) * _ramp(phrases["conditions"] + phrases["additions"], -1, 2),
        "near_series": np.sqrt(_ramp(near_series, 0, 4)),
        "near_names": _ramp(near_names, 0, 1),
        "short": _ramp(sizes, 80, 15) * (series + numbered + near_series == 0),
        "long": _ramp(sizes, 600, 2000),
        "boilerplate": _ramp(np.maximum(sizes, 1) / np.maximum(all_sizes, 1), 0.85, 0),
        "defers": _ramp(phrases["defers"] / stretches, 0, 2),
        "adverts": _ramp(phrases["adverts"], 0, 2),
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
            run_sums(tokens.clause_sizes, tokens.text_clauses),
            terms,
        )


def _short_lines(tokens: Tokens, own: Flags) -> Indices:
    """For each text, how many of its lines are short and end in no punctuation, as a list's members do."""
    ends = tokens.clause_starts[1:] - 1
    last_clauses = np.flatnonzero(tokens.codes[ends] == ord("\n"))
    is_short = run_sums(tokens.clause_sizes, np.concatenate([[0], last_clauses + 1])) <= _SHORT_LINE
    has_own_words = (tokens.clause_sizes * own)[last_clauses] > 0
    is_bare = has_own_words & (tokens.codes[ends[last_clauses] - 1] != ord("."))
    return run_sums(is_short & is_bare, np.searchsorted(last_clauses, tokens.text_clauses))


def _ramp(values: np.ndarray, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)
