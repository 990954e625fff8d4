"""The answers that passed the filters, and the choice among them: one of each copy, and a few for each question."""

import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.recipe.select import SelectSettings
from ...core.records import item_id
from ...core.store.answers import StoredAnswer
from ..copies.near_copies import SAME_QUESTIONS, Indices, Sketches, sketch, without_numbers

_FACTS = np.dtype(
    [
        *[("answer", "<i8"), ("id", "<u8"), ("item", "<u8")],
        *[("score", "<f4"), ("likes", "<i8"), ("accepted", "?"), ("edition", "<u4")],
        *[("wording", "<u4"), ("url", "<u4"), ("subject", "<u4")],  # Hashes, which only tell texts apart.
    ]
)
_DERIVED = re.compile("[0-9a-f]{16}").fullmatch  # An imported item may have an id of any other form.


class Choice(NamedTuple):
    """Answers by their numbers."""

    exact_copies: NDArray[np.int64]
    """Two rows: the copies, and the answer that was preferred to each."""
    near_copies: NDArray[np.int64]
    over_cap: NDArray[np.int64]
    pinned: NDArray[np.int64]
    """Kept for the work on them."""
    shortlist: NDArray[np.int64]
    """The others that are left, in the order in which to spend a budget."""


@dataclass
class Candidates:
    """About 330 bytes for each answer and none of its text, so that millions fit in memory."""

    facts: bytearray = field(default_factory=bytearray)
    questions: Sketches = field(default_factory=Sketches)
    contexts: Sketches = field(default_factory=Sketches)

    @classmethod
    def of(cls, answers: Sequence[StoredAnswer]) -> "Candidates":
        asked = {question: row for row, question in enumerate(dict.fromkeys(answer.question for answer in answers))}
        wordings = {question: _hash(without_numbers(question)) for question in asked}
        facts = [
            (
                answer.number,
                int(answer.id, 16),
                int(item_id(answer.question, answer.text), 16),
                answer.score or 0,
                -1 if answer.likes is None else answer.likes,
                answer.accepted,
                answer.edition,
                wordings[answer.question],
                _hash(answer.url),
                _hash(answer.subject),
            )
            for answer in answers
        ]
        return cls(
            bytearray(np.array(facts, _FACTS).tobytes()),
            Sketches(sketch(asked, questions=True)).take([asked[answer.question] for answer in answers]),
            Sketches(sketch([answer.text for answer in answers])),
        )

    def extend(self, more: "Candidates") -> None:
        self.facts += more.facts
        self.questions.packed += more.questions.packed
        self.contexts.packed += more.contexts.packed

    def choose(self, settings: SelectSettings, worked_on: Collection[str]) -> Choice:
        """The items in `worked_on` rank first, and only an exact repeat of one is ever dropped."""
        facts = np.frombuffer(self.facts, _FACTS)
        pinned = np.isin(facts["item"], np.array([int(id, 16) for id in worked_on if _DERIVED(id)], np.uint64))
        best_first = np.lexsort((facts["id"], ~facts["accepted"], -facts["likes"], -facts["score"], ~pinned))
        questions = self.questions.groups(SAME_QUESTIONS.threshold)

        winners = _leaders(facts["item"], best_first)
        if settings.copies != "keep":
            keys = self._copy_keys(settings, questions, best_first)
            corrected = _corrected(facts, keys) & ~pinned
            winners = np.where(
                pinned, winners, _leaders(keys, best_first[np.argsort(corrected[best_first], stable=True)])
            )
        is_copy = winners != np.arange(len(facts))
        exact = self.contexts.digests == self.contexts.digests[winners]

        left = best_first[~is_copy[best_first]]
        places = _places(questions[left])
        beyond = (places >= (settings.max_per_question or len(left))) & ~pinned[left]
        kept = left[~beyond]
        if settings.best:
            kept = kept[
                _spread(facts["score"][kept], places[~beyond], facts["subject"][kept], pinned[kept], settings.best)
            ]
        answers = facts["answer"]
        return Choice(
            exact_copies=np.stack([answers[is_copy & exact], answers[winners[is_copy & exact]]]),
            near_copies=np.stack([answers[is_copy & ~exact], answers[winners[is_copy & ~exact]]]),
            over_cap=answers[left[beyond]],
            pinned=answers[kept[pinned[kept]]],
            shortlist=answers[kept[~pinned[kept]]],
        )

    def _copy_keys(self, settings: SelectSettings, questions: Indices, best_first: Indices) -> Indices:
        """Equal for answers of which only one is wanted."""
        contexts = self.contexts.groups(settings.copy_threshold)
        if settings.copies == "drop":
            # One text under two questions is a copy, unless only a number tells them apart: 2023's and 2024's.
            best, wording = _leaders(contexts, best_first), np.frombuffer(self.facts, _FACTS)["wording"]
            questions = np.where(wording == wording[best], questions, questions[best])
        return contexts * len(contexts) + questions


def _hash(text: str | None) -> int:
    return zlib.crc32((text or "").encode())


def _corrected(facts: NDArray[np.void], copy_keys: Indices) -> NDArray[np.bool_]:
    """Which answers have a copy from a later import that has the same URL, or none like them, and no fewer likes."""
    sources = np.unique(copy_keys, return_inverse=True)[1] << 32 | facts["url"]
    newest_first = np.lexsort((~facts["edition"], ~facts["accepted"], -facts["likes"]))
    return facts["edition"] < facts["edition"][_leaders(sources, newest_first)]


def _spread(
    scores: NDArray[np.float32], places: Indices, subjects: NDArray[np.uint32], pinned: NDArray[np.bool_], budget: int
) -> Indices:
    """The order of these rows, by a score that falls as their question and their subject get more of the budget.

    It halves for each better answer to the same question, and halves once a subject has had the whole budget.
    """
    worth = scores * 0.5**places
    order = np.lexsort((-worth, ~pinned))
    return order[np.argsort(-worth[order] / (1 + _places(subjects[order]) / budget), stable=True)]


def _leaders(keys: NDArray[np.integer], best_first: Indices) -> Indices:
    """For each row, the best row with the same key."""
    known, first = np.unique(keys[best_first], return_index=True)
    return best_first[first][np.searchsorted(known, keys)]


def _places(keys: NDArray[np.integer]) -> Indices:
    """For each row, how many earlier rows have the same key."""
    order = np.argsort(keys, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places
