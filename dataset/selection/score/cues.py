"""From questions and answers to the strength of each cue, and from those to a score."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow.compute import MatchSubstringOptions, call_function

from ....core.executor import weighed_batches
from ....core.store.answers import StoredAnswer
from ...arrays import Flags, Floats, HashIndex, Indices, run_sums
from . import CUES, KINDS, LANGUAGES, Weights, lexicon
from .corpus import CHARACTERS_AT_ONCE, USUAL_SIZE, Corpus, QuestionTerms, relevance
from .questions import MOST_CHARACTERS, classify_question
from .tokens import Tokens, folded

_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}
_CLOSED = ("name", "meaning", "yes_no", "either")  # These kinds of question have one answer, even if it is a list.
_FACTS = ("time", "amount", "single", "who", "where", "what")  # For these, only a list near the question counts.
_ADVICE = ("way", "trouble", "advice", "several")
_SHORT_LINE = 28
_UNRELATED = -0.25  # The match below which an answer's lists count for nothing.


class Cues(NamedTuple):
    """The cues that were found in some answers."""

    strengths: Floats
    """A row for each answer, with the strength of each of `CUES` from 0 to 1."""
    languages: Indices
    """The language whose weights apply to each answer, as an index in `LANGUAGES`."""
    without_boilerplate: list[str]
    """Each answer's text, folded and without its boilerplate."""

    def points(self, weights: Weights) -> Floats:
        """What each cue adds to each answer's log-odds."""
        table = np.array([[weights[f"{language}.{cue}"] for cue in CUES] for language in LANGUAGES])
        return self.strengths * table[self.languages]

    def log_odds(self, weights: Weights) -> Floats:
        # Not a matrix product, whose last bits depend on the size of the batch and would then break ties.
        return self.points(weights).sum(axis=1)


def probability(log_odds: Floats) -> Floats:
    """The logistic function, rounded to four decimals as scores are stored."""
    return np.round(0.5 + 0.5 * np.tanh(log_odds / 2), 4)


def find_cues(answers: Sequence[StoredAnswer], corpus: Corpus) -> Cues:
    batches = weighed_batches(answers, lambda answer: len(answer.text) + 50, CHARACTERS_AT_ONCE)
    found = [Cues(np.zeros((0, len(CUES))), np.zeros(0, np.intp), []), *(_find(batch, corpus) for batch in batches)]
    return Cues(
        np.concatenate([cues.strengths for cues in found]),
        np.concatenate([cues.languages for cues in found]),
        [text for cues in found for text in cues.without_boilerplate],
    )


def _find(answers: list[StoredAnswer], corpus: Corpus) -> Cues:
    numbers: dict[tuple[str, str], int] = {}
    question = np.array([numbers.setdefault((one.question, one.description or ""), len(numbers)) for one in answers])
    titles, descriptions = (folded([pair[side][:MOST_CHARACTERS] for pair in numbers]) for side in (0, 1))
    asked = [*map(classify_question, titles, descriptions)]
    kinds, languages = np.array([(_KIND_NUMBERS[one.kind], LANGUAGES.index(one.language)) for one in asked])[question].T
    title_tokens, tokens = Tokens(titles), Tokens([answer.text for answer in answers])
    is_read = corpus.unrepeated_clauses(tokens)
    texts, sizes = tokens.texts(is_read), run_sums(tokens.clause_sizes * is_read, tokens.text_clauses)
    match, near = relevance(_terms(title_tokens, titles, descriptions), question, tokens, is_read, sizes, corpus)

    def asks(*names: str) -> Flags:
        return np.array([kind in names for kind in KINDS])[kinds]

    is_open = (match > _UNRELATED) & ~asks(*_CLOSED)
    wants_parts, in_english = is_open & ~asks(*_FACTS), is_open & (languages == LANGUAGES.index("en"))
    phrases = _count_phrases(tokens, is_read)
    series, numbered = (_count_matches(name, texts, wants_parts, languages) for name in ("series", "numbered"))
    amounts = _count_matches("amounts", texts, is_open & asks("extent", "amount"), languages)
    near_series = near_names = np.zeros(len(answers))
    if in_english.any():  # For Chinese, the fitting gave these no weight.
        near_series = _count_matches("series", tokens.texts(near), in_english, languages)
        near_names = _count_matches("names", tokens.texts(near, folded=False), in_english, languages)

    steps = np.array([answer.span_count for answer in answers]) * wants_parts
    likes = np.array([answer.likes or 0 for answer in answers], np.float64)
    # Any long text has some commas and an "also", so these count for each stretch of the usual size.
    stretches = np.maximum(sizes / USUAL_SIZE, 1)
    is_numbered = np.maximum(_ramp(numbered, 1, 3), _ramp(steps, 1, 2))
    strengths = {
        "base": np.ones(len(answers)),
        **{kind: kinds == number for kind, number in _KIND_NUMBERS.items()},
        "long_question": _ramp(title_tokens.text_sizes[question], 12, 24) * ~asks("several", "double"),
        "on_topic": _ramp(match, 0.75, 3),
        "weak_match": _ramp(match, 0.75, 0.25),
        "poor_match": _ramp(match, 0.25, -0.25),
        "no_match": _ramp(match, -0.25, -1),
        "numbered": is_numbered,
        "steps": is_numbered * asks("way", "trouble", "aspects", "topic"),
        "series": np.sqrt(_ramp(series / stretches, 0, 8)),
        "short_lines": _ramp(_short_lines(tokens, is_read), 1, 4) * wants_parts,
        "alternatives": _ramp(phrases["alternatives"] / stretches, 0, 2) * wants_parts,
        "additions": _ramp(phrases["additions"] / stretches, 0, 3) * wants_parts,
        "examples": _ramp(phrases["examples"] / stretches, 0, 2) * wants_parts,
        "instructions": _ramp(phrases["instructions"] / stretches, 0, 4) * (is_open & asks(*_ADVICE)),
        "amounts": _ramp(amounts, 1, 3) * _ramp(phrases["conditions"] + phrases["additions"], -1, 2),
        "near_series": np.sqrt(_ramp(near_series, 0, 4)),
        "near_names": _ramp(near_names, 0, 1),
        "short": _ramp(sizes, 80, 15) * (series + numbered + near_series == 0),
        "long": _ramp(sizes, 600, 2000),
        "boilerplate": _ramp(np.maximum(sizes, 1) / np.maximum(tokens.text_sizes, 1), 0.85, 0),
        "defers": _ramp(phrases["defers"] / stretches, 0, 2),
        "adverts": _ramp(phrases["adverts"], 0, 2),
        "liked": _ramp(np.log1p(np.maximum(likes, 0)), 0, np.log1p(50)),
        "disliked": _ramp(likes, 0, -2),
        "accepted": np.array([answer.accepted for answer in answers]),
    }
    return Cues(np.stack([strengths[name] for name in CUES], axis=1, dtype=np.float64), languages, texts)


def _terms(tokens: Tokens, titles: list[str], descriptions: list[str]) -> QuestionTerms:
    """The questions' terms. If a title names nothing, such as "Help!", the description's terms are added."""
    terms = QuestionTerms.of(tokens)
    vague = np.bincount(terms.question, minlength=len(titles)) < 2
    if not any(descriptions[row] for row in np.flatnonzero(vague)):
        return terms
    texts = zip(titles, descriptions, vague, strict=True)
    return QuestionTerms.of(Tokens([f"{title}\n{more}" if unclear else title for title, more, unclear in texts]))


def _short_lines(tokens: Tokens, is_read: Flags) -> Indices:
    """For each text, how many of its lines are short and end in no punctuation, as a list's members do."""
    ends = tokens.clause_starts[1:] - 1
    last_clauses = np.flatnonzero(tokens.codes[ends] == ord("\n"))
    is_short = run_sums(tokens.clause_sizes, np.concatenate([[0], last_clauses + 1])) <= _SHORT_LINE
    has_words = (tokens.clause_sizes * is_read)[last_clauses] > 0
    is_bare = has_words & (tokens.codes[ends[last_clauses] - 1] != ord("."))
    return run_sums(is_short & is_bare, np.searchsorted(last_clauses, tokens.text_clauses))


def _ramp(values: np.ndarray, zero: float, one: float) -> Floats:
    return np.clip((values - zero) / (one - zero), 0, 1)


def _count_phrases(tokens: Tokens, clauses: Flags) -> dict[str, Floats]:
    """For each list under [phrases], how many of its phrases stand in these clauses of each text."""
    names, trie, list_of = _phrase_trie()
    counts = np.zeros((len(names), tokens.count))
    last, begun = trie.find(tokens.hashes)  # Of each phrase that has begun: its latest token, and its key so far.
    while len(last):
        whole = np.flatnonzero(list_of[begun] >= 0)
        whole = whole[clauses[tokens.clause_of(last[whole])]]
        np.add.at(counts, (list_of[begun[whole]], np.searchsorted(tokens.text_tokens, last[whole], "right") - 1), 1)
        last, begun = last[tokens.has_next[last]], begun[tokens.has_next[last]]
        goes_on, begun = trie.find(trie.hashes[begun] + tokens.pairs[last])
        last = last[goes_on] + 1
    return dict(zip(names, counts, strict=True))


@cache
def _phrase_trie() -> tuple[list[str], HashIndex, Indices]:
    """The lists' names, the key of each phrase and each start of one, and each key's list, or -1 for a mere start.

    A key is the hash of the first token plus those of the pairs, so it grows a token at a time.
    """
    names = list(lexicon(LANGUAGES[0])["phrases"])
    listed = [
        (phrase, number)
        for number, name in enumerate(names)
        for language in LANGUAGES
        for phrase in _expanded(lexicon(language)["phrases"][name])
    ]
    tokens, list_of = Tokens([phrase for phrase, _ in listed]), dict[int, int]()
    for (start, end), (_, number) in zip(pairwise(tokens.text_tokens), listed, strict=True):
        *begun, whole = np.cumsum(np.append(tokens.hashes[start], tokens.pairs[start : end - 1])).tolist()
        list_of.update({key: list_of.get(key, -1) for key in begun} | {whole: number})
    return names, HashIndex(np.array([*list_of], np.uint64)), np.array([*list_of.values()])


def _expanded(written: str) -> Iterator[str]:
    """Phrases are separated by commas, and `(a|b) c` stands for `a c` and `b c`."""
    for phrase in written.split(","):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", phrase.strip()))))


def _count_matches(name: str, texts: list[str], chosen: Flags, languages: Indices) -> Floats:
    """How often the patterns under [answers] match each chosen text, in its language. The others count 0.

    Arrow matches with RE2, which is several times as quick as `re`, and takes linear time.
    """
    counts = np.zeros(len(texts))
    for number, language in enumerate(LANGUAGES):
        if rows := np.flatnonzero(chosen & (languages == number)).tolist():
            pattern = MatchSubstringOptions("|".join(lexicon(language)["answers"][name]))
            column = _column([texts[row] for row in rows])
            counts[rows] = np.from_dlpack(call_function("count_substring_regex", [column], pattern))
    return counts


def _column(texts: list[str]) -> pa.Array:
    """The same as `pa.array(texts)`, which would load pandas into every worker."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int64)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
