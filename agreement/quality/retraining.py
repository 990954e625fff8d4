"""Whom to retrain, and in what."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import figure, ratio, sums
from .record import LEAST_ITEMS, Quality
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

    interval: tuple[float, float] | None
    stands_out: bool


def scores(work: Work) -> Iterator[Score]:
    """For each annotator. F1 is a ratio of sums over items, so its interval is Student's around a ratio estimate."""
    from scipy.stats import false_discovery_control, t

    person, both, people = work.rows["person"], work.rows["both"], len(work.names)
    count, total = sums(person, both > 0, people), sums(person, both, people)
    f1 = 200 * ratio(work.totals["shared"], total)
    residuals = np.nan_to_num(both * (work.rows["f1"] - f1[person]))
    error = ratio(np.sqrt(sums(person, residuals**2, people) * ratio(count, np.maximum(count - 1, 0))), total)
    judged, stands_out = count >= LEAST_ITEMS, np.zeros(people, bool)
    if judged.any():
        # Whoever got the hard items is not to blame, so the bar is no higher than the others' F1 on those items.
        others = 200 * ratio(work.totals["others_shared"], work.totals["others_marked"])
        gap = (f1 - np.fmin(np.median(f1[judged]), others))[judged]
        # In a large team someone's interval is low by chance, so p-values are corrected (Benjamini and Hochberg).
        p_values = false_discovery_control(t.cdf(gap / np.maximum(error[judged], 1e-9), count[judged] - 1))
        stands_out[judged] = (p_values <= 0.025) & (gap <= -_LEAST_GAP)
    for score, reach, weak in zip(f1, error * t.ppf(0.975, count - 1), stands_out.tolist(), strict=True):
        low, high = (figure(np.clip(end, 0, 100), 2) for end in (score - reach, score + reach))
        yield Score(None if low is None or high is None else (low, high), weak)


def median_score(records: Sequence[Quality]) -> float | None:
    scores = [one.f1 for one in records if one.f1 is not None and one.items >= LEAST_ITEMS]
    return float(np.median(scores)) if scores else None


def faults(work: Work) -> Iterator[str | None]:
    """For each annotator, the way in which their differences from the others lean, if they do."""
    totals, names = work.totals, list(_FAULTS.values())
    differing = np.sum([totals[kind] for kind, _ in _FAULTS], axis=0)
    leaning = np.stack([totals[kind] - totals[opposite] for kind, opposite in _FAULTS], axis=1)
    silent = ratio(totals["empty"], totals["could_be_empty"]) > 1 / 3
    for own, items, differs, often_silent in zip(leaning, totals["items"], differing, silent, strict=True):
        if items < LEAST_ITEMS or own.max() <= _LEAST_LEANING * differs:
            yield None
        else:
            yield "often finds no answer" if often_silent and own.argmax() == 0 else names[own.argmax()]
