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
from functools import cache
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing
from ..core.records import Answer, Item, Span, Thread, stable_id

_LETTERS = "abc"
_BRACKET = re.compile(r"(\[(?:[abc]+:)?|\])")


@cache
def sample_threads() -> tuple[Thread, ...]:
    """The site's threads. A thread's key is its number, and each answer has its marks in `meta["annotations"]`."""
    threads = []
    for file in sorted(Path(__file__).with_name("threads").glob("*.toml")):
        subject = tomllib.loads(file.read_text(encoding="utf-8"))
        for position, thread in enumerate(subject["thread"]):
            number = int(stable_id(file.name, str(position)), 16) % 10**9 + 10**9
            answers = tuple(map(_answer, thread.get("answer", ())))
            threads.append(Thread(thread["question"], answers, subject=subject["subject"], key=str(number)))
    return tuple(threads)


def _answer(given: dict[str, Any]) -> Answer:
    text, spans = _unbracketed(given["text"])
    flags = {letter: {"flag": "bad_context"} for letter in given.get("bad_context", "")}
    annotations = [
        {"annotator": f"model-{letter}", "spans": spans[letter]} | flags.get(letter, {})
        for letter in _LETTERS
        if spans[letter] or letter in flags or letter in given.get("no_answer", "")
    ]
    return Answer(text, given.get("likes"), given.get("accepted", False), meta={"annotations": annotations})


def _unbracketed(marked: str) -> tuple[str, dict[str, list[list[int]]]]:
    """The plain text, and the offsets of each annotator's spans in it."""
    text = ""
    spans: dict[str, list[list[int]]] = {letter: [] for letter in _LETTERS}
    opened: list[tuple[int, str]] = []
    for piece in _BRACKET.split(marked):
        if piece.startswith("["):
            opened.append((len(text), piece[1:-1] or _LETTERS))
        elif piece == "]":
            start, letters = opened.pop()
            for letter in letters:
                spans[letter].append([start, len(text)])
        else:
            text += piece
    return text, spans


def _annotations(question: str, context: str) -> list[dict[str, Any]]:
    """The bundled annotations of an answer. One that the default recipe cannot select has none."""
    answers = (answer for thread in sample_threads() if thread.question == question for answer in thread.answers)
    return next((answer.meta["annotations"] for answer in answers if answer.meta and answer.text == context), [])


def commonest_spans(question: str, context: str) -> list[Span]:
    """The spans that at least two of the three annotators marked exactly alike."""
    counts = Counter(Span.cut(context, *span) for marks in _annotations(question, context) for span in marks["spans"])
    return sorted(span for span, count in counts.items() if count > 1)


def write_marks(path: Path, items: Iterable[Item]) -> int:
    """Write the bundled annotations of those items that have any, and return how many do."""
    written = 0
    with writing(path) as file:
        for item in items:
            if annotations := _annotations(item.question, item.context):
                record = {"id": item.id, "question": item.question, "context": item.context, "annotations": annotations}
                file.write(to_json(record) + "\n")
                written += 1
    return written
