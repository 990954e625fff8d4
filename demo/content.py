"""The sample site's threads, and the marks that stand for three annotators. A model wrote all of both.

Each file in `threads/` holds one subject. In an answer's text, `[words]` is a span that all three marked, and
`[ab:words]` one that only model-a and model-b did; brackets nest where boundaries differ. `no_answer` and
`bad_context` name, by the same letters, those who marked nothing. model-a keeps spans short, model-b takes in the
words around them, and model-c skips minor points and falls for advice that the writer rejects.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing
from ..core.records import Annotation, Item, Span, stable_id

_LETTERS = "abc"
_BRACKET = re.compile(r"(\[(?:[abc]+:)?|\])")


@dataclass(frozen=True)
class SampleAnswer:
    text: str
    likes: int | None
    accepted: bool
    annotations: tuple[Annotation, ...]
    """Empty for an answer that the default recipe cannot select."""


@dataclass(frozen=True)
class SampleThread:
    number: int
    subject: str
    question: str
    answers: tuple[SampleAnswer, ...]


@cache
def sample_threads() -> tuple[SampleThread, ...]:
    threads = []
    for file in sorted(Path(__file__).with_name("threads").glob("*.toml")):
        subject = tomllib.loads(file.read_text(encoding="utf-8"))
        for position, thread in enumerate(subject["thread"]):
            number = int(stable_id(file.name, str(position)), 16) % 10**9 + 10**9
            answers = tuple(map(_answer, thread.get("answer", ())))
            threads.append(SampleThread(number, subject["subject"], thread["question"], answers))
    return tuple(threads)


def _answer(given: dict[str, Any]) -> SampleAnswer:
    text, spans = _unbracketed(given["text"])
    flagged = given.get("bad_context", "")
    annotations = tuple(
        Annotation(f"model-{letter}", tuple(spans[letter]), "bad_context" if letter in flagged else None)
        for letter in _LETTERS
        if spans[letter] or letter in flagged + given.get("no_answer", "")
    )
    return SampleAnswer(text, given.get("likes"), given.get("accepted", False), annotations)


def _unbracketed(marked: str) -> tuple[str, dict[str, list[Span]]]:
    """The plain text, and each annotator's spans in it."""
    text = ""
    spans: dict[str, list[Span]] = {letter: [] for letter in _LETTERS}
    opened: list[tuple[int, str]] = []
    for piece in _BRACKET.split(marked):
        if piece.startswith("["):
            opened.append((len(text), piece[1:-1] or _LETTERS))
        elif piece == "]":
            start, letters = opened.pop()
            for letter in letters:
                spans[letter].append(Span.cut(text, start, len(text)))
        else:
            text += piece
    return text, spans


@cache
def _bundled() -> dict[tuple[str, str], tuple[Annotation, ...]]:
    return {(one.question, answer.text): answer.annotations for one in sample_threads() for answer in one.answers}


def commonest_spans(question: str, context: str) -> list[Span]:
    """Those that at least two of the three marked alike."""
    counts = Counter(span for annotation in _bundled().get((question, context), ()) for span in annotation.spans)
    return sorted(span for span, count in counts.items() if count > 1)


def write_marks(path: Path, items: Iterable[Item]) -> int:
    """Write the bundled annotations of those items that have any, and return how many do."""
    written = 0
    with writing(path) as file:
        for item in items:
            if annotations := _bundled().get((item.question, item.context)):
                record = {"id": item.id, "question": item.question, "context": item.context}
                file.write(to_json(record | {"annotations": list(map(_marks, annotations))}) + "\n")
                written += 1
    return written


def _marks(annotation: Annotation) -> dict[str, Any]:
    marks = {"annotator": annotation.annotator, "spans": [[span.start, span.end] for span in annotation.spans]}
    return marks | {"flag": annotation.flag} if annotation.flag else marks
