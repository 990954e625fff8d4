"""The answers that passed the filters, and the choice among them: one of each copy, and a few for each question."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...core.recipe.select import SelectSettings
from ...core.records import item_id
from ..copies.near_copies import SAME_QUESTIONS, Indices, Sketches, sketch, without_numbers
from .filters import StoredAnswer

_FACTS = np.dtype(
    [("answer", "<i8"), ("id", "<u8"), ("item", "<u8"), ("likes", "<i8"), ("accepted", "?"), ("wording", "<u4")]
)


@dataclass
class Candidates:
    """About 300 bytes for each answer and none of its text, so that millions fit in memory."""

    facts: bytearray = field(default_factory=bytearray)
    questions: Sketches = field(default_factory=Sketches)
    contexts: Sketches = field(default_factory=Sketches)

    @classmethod
    def of(cls, answers: Sequence[StoredAnswer]) -> "Candidates":
        facts = [
            (
                answer.number,
                int(answer.id, 16),
                int(item_id(answer.question, answer.text), 16),
                -1 if answer.likes is None else answer.likes,
                answer.accepted,
                zlib.crc32(without_numbers(answer.question).encode()),
            )
            for answer in answers
        ]
        return cls(
            bytearray(np.array(facts, _FACTS).tobytes()),
            Sketches(sketch([answer.question for answer in answers], questions=True)),
            Sketches(sketch([answer.text for answer in answers])),
        )

    def extend(self, more: "Candidates") -> None:
        self.facts += more.facts
        self.questions.packed += more.questions.packed
        self.contexts.packed += more.contexts.packed

    def losers(self, settings: SelectSettings, worked_on: set[str]) -> Iterator[tuple[str, int | None, int]]:
        """(reason, number of the preferred answer, number of the answer) for each candidate that is dropped.

        The items in `worked_on` rank first, and only an exact repeat of one is ever dropped.
        """
        facts = np.frombuffer(self.facts, _FACTS)
        pinned = np.array([f"{item:016x}" in worked_on for item in facts["item"].tolist()], np.bool_)
        best_first = np.lexsort((facts["id"], ~facts["accepted"], -facts["likes"], ~pinned))
        questions = self.questions.groups(SAME_QUESTIONS.threshold)

        winners = _leaders(facts["item"], best_first)
        if settings.copies != "keep":
            copied = _leaders(self._copy_keys(settings, questions, best_first), best_first)
            winners = np.where(pinned, winners, copied)
        is_copy = winners != np.arange(len(facts))
        digests, answers = self.contexts.digests, facts["answer"]
        for row in np.flatnonzero(is_copy):
            reason = "exact_copy" if digests[row] == digests[winners[row]] else "near_copy"
            yield reason, int(answers[winners[row]]), int(answers[row])

        if settings.max_per_question:
            left = best_first[~is_copy[best_first]]
            beyond = (_places(questions[left]) >= settings.max_per_question) & ~pinned[left]
            for answer in np.sort(answers[left[beyond]]).tolist():
                yield "over_cap", None, answer

    def _copy_keys(self, settings: SelectSettings, questions: Indices, best_first: Indices) -> Indices:
        """Equal for answers of which only one is wanted."""
        contexts = self.contexts.groups(settings.copy_threshold)
        if settings.copies == "drop":
            # One text under two questions is a copy, unless only a number tells them apart: 2023's and 2024's.
            best, wording = _leaders(contexts, best_first), np.frombuffer(self.facts, _FACTS)["wording"]
            questions = np.where(wording == wording[best], questions, questions[best])
        return contexts * len(contexts) + questions


def _leaders(keys: NDArray[np.integer], best_first: Indices) -> Indices:
    """For each row, the best row with the same key."""
    known, first = np.unique(keys[best_first], return_index=True)
    return best_first[first][np.searchsorted(known, keys)]


def _places(keys: Indices) -> Indices:
    """For each row, how many earlier rows have the same key."""
    order = np.argsort(keys, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places
