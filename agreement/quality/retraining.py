"""Whom to retrain, and in what."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import figure, ratio, sums
from .warnings import LEAST_ITEMS
from .work import Work

_LEAST_GAP = 5
_FAULTS = {
    # Each kind of difference, with its opposite, which is the same difference as the others show it.
    ("missed", "extra"): "misses spans",
    ("extra", "missed"): "marks extra spans",
    ("short", "long"): "cuts spans short",
    ("long", "short"): "draws spans too long",
}
_LEAST_LEANING = 0.15
"""Of all the characters on which they differ from the others."""


class Score(NamedTuple):
    """As in `Quality`."""

    score: float | None
    interval: tuple[float, float] | None
    stands_out: bool


def scores(work: Work) -> Iterator[Score]:
    """For each annotator, with Student's interval. Comparing on the same items is fair to whoever got hard ones."""
    from scipy.stats import t

    known = ~np.isnan(work.rows["f1"])
    person, own, others = (work.rows[name][known] for name in ("person", "f1", "others_f1"))
    gaps = own - np.nan_to_num(others, nan=own.mean(dtype=float) if len(own) else 0)
    people = len(work.names)
    count = np.bincount(person, minlength=people)
    mean = ratio(sums(person, gaps, people), count)
    error = np.sqrt(ratio(sums(person, (gaps - mean[person]) ** 2, people), count * (count - 1)))
    reach = error * t.ppf(0.975, count - 1)
    # In a large team someone's interval is under zero by chance, so the level is shared out (Bonferroni).
    judged = count >= LEAST_ITEMS
    sure = mean + error * t.ppf(1 - 0.025 / max(judged.sum(), 1), count - 1) < 0
    for score, half, stands_out in zip(mean, reach, judged & sure & (mean <= -_LEAST_GAP), strict=True):
        low, high = (figure(np.clip(end, -100, 100), 1) for end in (score - half, score + half))
        yield Score(figure(score, 1), None if low is None or high is None else (low, high), bool(stands_out))


def faults(work: Work) -> Iterator[str | None]:
    """For each annotator, the way in which their differences from the others lean, if they do."""
    totals, names = work.totals, list(_FAULTS.values())
    differing = sum(totals[kind] for kind, _ in _FAULTS)
    leaning = np.stack([totals[kind] - totals[opposite] for kind, opposite in _FAULTS], axis=1)
    silent = ratio(totals["empty"], totals["could_be_empty"]) > 1 / 3
    for own, items, differs, often_silent in zip(leaning, totals["items"], differing, silent, strict=True):
        if items < LEAST_ITEMS or own.max() <= _LEAST_LEANING * differs:
            yield None
        else:
            yield "often finds no answer" if often_silent and own.argmax() == 0 else names[own.argmax()]
