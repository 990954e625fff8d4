"""Answer sets: drawn from a summary's entities, then filtered and expanded by a QA model's spans."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.records import Span
from ...core.text import comparable
from ..predictions import confidence

MIN_ANSWERS = 2

Answers = tuple[Span, ...]
"""In the passage's order."""

_SPACED_LETTER = r"[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u0dff]"
_WORD_EDGE = re.compile(f"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))")


class Entity(NamedTuple):
    text: str
    kind: str


def candidate_sets(entities: Iterable[Entity], passage: str) -> list[Answers]:
    """For each kind but dates, the entities that the passage really holds, if they make a list."""
    by_kind: dict[str, list[Span]] = {}
    for text, kind in entities:
        if kind.upper() != "DATE" and comparable(text) and (place := _find(text, passage, 0, len(passage))):
            by_kind.setdefault(kind, []).append(place)
    return [answers for answers in map(distinct, by_kind.values()) if len(answers) >= MIN_ANSWERS]


def confirmed(answers: Answers, guesses: Sequence[Span], passage: str, threshold: float) -> Answers:
    """The answers that the QA model gives too, each moved to where it found them and scored by that guess.

    `guesses` come best first. One under the threshold must be the answer exactly; a better one need only hold it.
    """
    kept = []
    for answer in answers:
        for guess in guesses:
            holds = confidence(guess) >= threshold or comparable(guess.text) == comparable(answer.text)
            if holds and (place := _find(answer.text, passage, guess.start, guess.end)):
                kept.append(Span(place.start, place.end, place.text, guess.confidence))
                break
    return distinct(kept)


def expanded(answers: Answers, guesses: Sequence[Span]) -> Answers:
    """With every other guess that scores as high as the weakest answer."""
    weakest = min(map(confidence, answers))
    found = list(answers)
    for guess in guesses:
        known = any(_overlap(guess, other) or _names(guess, other) for other in found)
        if confidence(guess) >= weakest and comparable(guess.text) and not known:
            found.append(guess)
    return distinct(found)


def distinct(answers: Iterable[Span]) -> Answers:
    """Without those that a longer one overlaps or holds, as `Marie Curie` holds `Curie`."""
    kept: list[Span] = []
    for answer in sorted(answers, key=lambda answer: -len(answer.text)):
        if not any(_overlap(longer, answer) or _names(longer, answer) for longer in kept):
            kept.append(answer)
    return tuple(sorted(kept, key=lambda answer: answer.start))


def is_word_edge(text: str, place: int) -> bool:
    """Anywhere but between two letters of a script that puts spaces between its words."""
    return _WORD_EDGE.match(text, place) is not None


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _names(longer: Span, answer: Span) -> bool:
    return _find(answer.text, longer.text, 0, len(longer.text)) is not None


def _find(text: str, passage: str, start: int, end: int) -> Span | None:
    """Where the text first stands as whole words. Models respell case and spacing, so those may differ."""
    letters = r"\s*".join(map(re.escape, re.findall(f"{_SPACED_LETTER}+|\\S", text)))
    for flags in (0, re.IGNORECASE):
        for match in re.compile(letters, flags).finditer(passage, start, end):
            if is_word_edge(passage, match.start()) and is_word_edge(passage, match.end()):
                return Span(*match.span(), match[0])
    return None
