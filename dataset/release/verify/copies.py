"""Duplicates within splits and leaks between them. Texts are kept only as sketches."""

from collections.abc import Collection, Iterator

import numpy as np

from ....core.records import Example
from ...copies.near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Sketches, repeat_key, sketch
from .report import Fault

_BATCH = 2000
_QUOTED = 80
_LIKENESS = {"question": LINKED_QUESTIONS, "context": LINKED_CONTEXTS}


class Copies:
    """Takes the examples split by split. A leak is charged to the later split."""

    def __init__(self, compared: Collection[str], ids_span_splits: bool) -> None:
        self._sketches = {part: Sketches() for part in compared}
        self._ids_span_splits = ids_span_splits
        self._waiting: list[Example] = []
        self._splits: list[str] = []
        self._ids: list[str] = []
        self._questions: list[str] = []
        self._first_with_id: dict[str, int] = {}
        self._first_with_texts: dict[str, int] = {}
        self._duplicates: list[Fault] = []

    def add(self, split: str, example: Example) -> None:
        if self._splits and split != self._splits[-1]:
            self._first_with_texts.clear()
            if not self._ids_span_splits:
                self._first_with_id.clear()
        here = len(self._ids)
        self._splits.append(split)
        self._ids.append(example.id)
        self._questions.append(example.question[:_QUOTED])
        same_id = self._first_with_id.setdefault(example.id, here)
        same_texts = self._first_with_texts.setdefault(repeat_key(example.question, example.context), here)
        if same_texts != here:
            message = f"it has the question and context of {self._name(same_texts)}; remove one"
            self._duplicates.append(Fault("duplicates", "same_example", self._name(here), message))
        elif same_id != here:
            message = f"an earlier example in {self._splits[same_id]} has this id; give each its own"
            self._duplicates.append(Fault("duplicates", "same_id", self._name(here), message))
        if self._sketches:
            self._waiting.append(example)
        if len(self._waiting) == _BATCH:
            self._sketch_waiting()

    def faults(self) -> Iterator[Fault]:
        self._sketch_waiting()
        yield from self._duplicates
        for part in self._sketches if self._ids else ():
            yield from self._leaks(part)

    def _sketch_waiting(self) -> None:
        for part, sketches in self._sketches.items():
            sketches.packed += sketch([getattr(example, part) for example in self._waiting], _LIKENESS[part].questions)
        self._waiting.clear()

    def _leaks(self, part: str) -> Iterator[Fault]:
        sketches = self._sketches[part]
        originals = sketches.originals()
        earliest_alike = originals.copy()
        for first, second in sketches.links(_LIKENESS[part].threshold):
            np.minimum.at(earliest_alike, first, second)
            np.minimum.at(earliest_alike, second, first)
        for here, (same, alike) in enumerate(zip(originals.tolist(), earliest_alike[originals].tolist(), strict=True)):
            if self._splits[same] != self._splits[here]:
                yield self._leak(part, here, same, "same")
            elif self._splits[alike] != self._splits[here]:
                yield self._leak(part, here, alike, "similar")

    def _leak(self, part: str, here: int, there: int, degree: str) -> Fault:
        relation = "is also that of" if degree == "same" else "is a near-copy of that of"
        message = f"its {part} {relation} {self._name(there)}"
        if part == "question":
            quoted = dict.fromkeys(repr(self._questions[index]) for index in (here, there))
            message += ": " + " and ".join(quoted)
        return Fault("leakage", f"{degree}_{part}", self._name(here), message)

    def _name(self, index: int) -> str:
        return f"{self._splits[index]}, id {self._ids[index]}"
