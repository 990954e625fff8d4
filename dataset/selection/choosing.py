"""Choosing among the answers that passed the filters: one of each set of copies, a few per question, a budget."""

import math
import re
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.recipe.select import SelectSettings
from ...core.records import item_id
from ...core.store.answers import StoredAnswer
from ..arrays import Flags, Indices, rank_within_key
from ..copies.near_copies import SAME_QUESTIONS, Sketches, sketch, without_numbers

Numbers = NDArray[np.int64]
"""Answers, by their numbers."""

_FACTS = np.dtype(
    [
        *[("answer", "<i8"), ("id", "<u8"), ("item", "<u8")],
        *[("score", "<f4"), ("likes", "<i8"), ("accepted", "?"), ("paired", "?"), ("edition", "<u4")],
        *[("wording", "<u4"), ("url", "<u4"), ("subject", "<u4")],  # Hashes, which only tell texts apart.
    ]
)
_DERIVED = re.compile("[0-9a-f]{16}").fullmatch  # An imported item may have an id of any other form.
_NO_SUBJECT = zlib.crc32(b"")


class Decisions:
    """The decisions so far, in memory. They are stored at the end, so a slow judge does not lock the database."""

    def __init__(self, answers: Sequence[int] = (), scores: Sequence[float] = ()) -> None:
        self.answers, self._scores = array("q", answers), array("d", scores)
        self._drops: list[tuple[str, str, Numbers, Numbers | None]] = []

    def extend(self, later: "Decisions") -> None:
        self.answers += later.answers
        self._scores += later._scores
        self._drops += later._drops

    def drop(self, step: str, reason: str, answers: Numbers, winners: Numbers | None = None) -> None:
        self._drops.append((step, reason, answers, winners))

    def dropped(self, step: str) -> dict[str, int]:
        """How many answers this row of the funnel dropped for each reason."""
        counts = Counter[str]()
        for row, reason, answers, _ in self._drops:
            counts[reason] += len(answers) if row == step else 0
        return dict(sorted((+counts).items()))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Yield the fields of each answer's `Decision`."""
        reasons, winners = np.full((2, len(self.answers)), None)
        for _, reason, answers, preferred in self._drops:
            rows = np.searchsorted(self.answers, answers)
            reasons[rows], winners[rows] = reason, preferred
        return zip(self.answers, reasons, winners, self._scores or repeat(None), strict=False)


class Shortlist(NamedTuple):
    """The answers that are left, in the order in which to spend a budget."""

    answers: Numbers
    scores: NDArray[np.float32]
    priorities: NDArray[np.floating]
    """Each score, halved for each better answer to the same question."""
    pinned: int
    """How many further items stay whatever the budget, because people have worked on them."""


@dataclass
class PassedAnswers:
    """The answers that passed the filters, at about 330 bytes each and without text, so that millions fit in memory."""

    facts: bytearray = field(default_factory=bytearray)
    questions: Sketches = field(default_factory=Sketches)
    contexts: Sketches = field(default_factory=Sketches)

    @classmethod
    def of(cls, passed: list[tuple[StoredAnswer, float, str]]) -> "PassedAnswers":
        """`passed` has each answer with its score, and with the part of its text that is compared for copies."""
        questions = [answer.question for answer, _, _ in passed]
        asked = {question: row for row, question in enumerate(dict.fromkeys(questions))}
        wordings = {question: _hash(without_numbers(question)) for question in asked}
        facts = [
            (
                answer.number,
                int(answer.id, 16),
                int(item_id(answer.question, answer.text), 16),
                score,
                -1 if answer.likes is None else answer.likes,
                answer.accepted,
                answer.paired,
                answer.edition,
                wordings[answer.question],
                _hash(answer.url),
                _hash(answer.subject),
            )
            for answer, score, _ in passed
        ]
        return cls(
            bytearray(np.array(facts, _FACTS).tobytes()),
            Sketches(sketch(asked, questions=True)).take([asked[question] for question in questions]),
            Sketches(sketch(text for _, _, text in passed)),
        )

    def extend(self, more: "PassedAnswers") -> None:
        self.facts += more.facts
        self.questions.packed += more.questions.packed
        self.contexts.packed += more.contexts.packed

    def choose(
        self,
        settings: SelectSettings,
        decisions: Decisions,
        pinned_items: Collection[str],
        checked_bad: Collection[int],
        read: Callable[[Numbers], list[str]],
    ) -> Shortlist:
        """Drop copies, and answers over the cap. `pinned_items` rank first, and only an exact repeat beats one.

        An answer in `checked_bad` wins against its copies before it is dropped, so that none takes its place. `read`
        gives the compared texts of some answers.
        """
        facts = np.frombuffer(self.facts, _FACTS)
        answers = facts["answer"]
        pinned = np.isin(facts["item"], np.array([int(id, 16) for id in pinned_items if _DERIVED(id)], np.uint64))
        bad = np.isin(answers, list(checked_bad)) & ~pinned
        best_first = np.lexsort((facts["id"], ~facts["accepted"], -facts["likes"], -facts["score"], ~bad, ~pinned))
        questions = self.questions.groups(SAME_QUESTIONS.threshold)

        winners = _best_of_key(facts["item"], best_first)
        if settings.copies != "keep":
            keys = self._copy_keys(settings, questions, best_first, lambda rows: read(answers[rows]))
            corrected = _corrected(facts, keys) & ~pinned
            corrected_last = best_first[np.argsort(corrected[best_first], stable=True)]
            winners = np.where(pinned, winners, _best_of_key(keys, corrected_last))
        is_copy = winners != np.arange(len(facts))
        copies, originals = np.flatnonzero(is_copy), winners[is_copy]
        exact = self.contexts.digests[copies] == self.contexts.digests[originals]
        spun = ~exact & (self.contexts.similarity(copies, originals) < settings.copy_threshold) & settings.spun_copies
        for reason, rows in {"exact_copy": exact, "near_copy": ~exact & ~spun, "spun_copy": spun}.items():
            decisions.drop("copies", reason, answers[copies[rows]], answers[originals[rows]])
        decisions.drop("check", "checked_bad", answers[bad & ~is_copy])

        left = best_first[~(is_copy | bad)[best_first]]
        ranks = rank_within_key(questions[left])
        # A document's passages were capped when they were found, each question by itself.
        beyond = (ranks >= (settings.max_per_question or len(left))) & ~pinned[left] & ~facts["paired"][left]
        decisions.drop("cap per question", "over_cap", answers[left[beyond]])
        kept = left[~beyond]
        priorities = facts["score"][kept] * 0.5 ** ranks[~beyond]
        if settings.best:
            order = _budget_order(priorities, facts["subject"][kept], pinned[kept], settings)
            kept, priorities = kept[order], priorities[order]
        free = ~pinned[kept]
        return Shortlist(answers[kept[free]], facts["score"][kept[free]], priorities[free], int(pinned[kept].sum()))

    def _copy_keys(
        self, settings: SelectSettings, questions: Indices, best_first: Indices, read: Callable[[Indices], list[str]]
    ) -> Indices:
        """A key for each answer. Of the answers with the same key, only one is kept."""
        if settings.spun_copies:
            contexts = self.contexts.spun_groups(settings.copy_threshold, read)
        else:
            contexts = self.contexts.groups(settings.copy_threshold)
        if settings.copies == "drop":
            # One text under two questions is a copy, unless only a number tells them apart: 2023's and 2024's.
            best, wording = _best_of_key(contexts, best_first), np.frombuffer(self.facts, _FACTS)["wording"]
            questions = np.where(wording == wording[best], questions, questions[best])
        return contexts * len(contexts) + questions


def _hash(text: str | None) -> int:
    return zlib.crc32((text or "").encode())


def _corrected(facts: NDArray[np.void], copy_keys: Indices) -> Flags:
    """Which answers a later import corrected: it has a copy with the same URL (or also none) and no fewer likes."""
    sources = np.unique(copy_keys, return_inverse=True)[1] << 32 | facts["url"]
    newest_first = np.lexsort((~facts["edition"], ~facts["accepted"], -facts["likes"]))
    return facts["edition"] < facts["edition"][_best_of_key(sources, newest_first)]


def _budget_order(
    priorities: NDArray[np.floating], subjects: NDArray[np.uint32], pinned: Flags, settings: SelectSettings
) -> Indices:
    """The order in which a budget takes these rows: by their priorities, but those over their subject's cap last.

    The subjects then take turns, so the cap gives way only as far as the budget needs.
    """
    order = np.lexsort((-priorities, ~pinned))
    over = np.maximum(rank_within_key(subjects[order]) + 1 - math.ceil(settings.subject_share * settings.best), 0)
    return order[np.argsort(over * (subjects[order] != _NO_SUBJECT), stable=True)]


def _best_of_key(keys: NDArray[np.integer], best_first: Indices) -> Indices:
    """For each row, the best row with the same key."""
    known, first = np.unique(keys[best_first], return_index=True)
    return best_first[first][np.searchsorted(known, keys)]
