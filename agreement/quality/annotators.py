"""Each annotator's quality: against the others, against gold, and over time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..gold import score_on_gold
from ..metrics.arrays import Array, figure, ratio, sums
from ..sources import AnnotationSource
from .annotator_pairs import annotator_pairs
from .record import LEAST_ITEMS, LEAST_TO_COPY, Quality, carelessness, copying
from .work import Work, gather_work

_LEAST_TO_DRIFT = 20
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


def assess(source: AnnotationSource) -> list[Quality]:
    """Everyone whose work counts, weakest first. Those with too few items to tell come last."""
    work = gather_work(source.analysis)
    records = _records(source, work, _tested(work) | {"fault": [*_faults(work)]})
    # Beside someone who misses spans, everyone else seems to mark extra ones. So the better half is given no fault.
    median = median_score(records) or 0
    return [record if (record.f1 or 0) <= median else replace(record, fault=None) for record in records]


def median_score(records: Sequence[Quality]) -> float | None:
    scores = [one.f1 for one in records if one.f1 is not None and one.items >= LEAST_ITEMS]
    return float(np.median(scores)) if scores else None


def warn_of_poor_work(source: AnnotationSource, shown: int = 5) -> None:
    suspects = [record for record in _records(source, gather_work(source.analysis), {}) if record.warnings]
    for record in suspects[:shown]:
        source.progress.warn(f"{record.annotator} {record.warnings[0]}. See `build-dataset agreement --annotators`.")
    if len(suspects) > shown:
        source.progress.warn(f"The work of {len(suspects) - shown:,} more annotators needs a look.")


def _records(source: AnnotationSource, work: Work, more: dict[str, list[Any]]) -> list[Quality]:
    """With their warnings. `more` has further fields, with a value for each of `work.names`."""
    figures = _against_others(work.totals) | _pace(work) | _drift(work)
    columns = {key: [figure(value, 2) for value in column] for key, column in figures.items()}
    columns |= {"items": work.totals["items"].astype(int).tolist(), **more}
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for person, name in enumerate(work.names):
        found[name] = {key: column[person] for key, column in columns.items()}
    for one in score_on_gold(source.gold()):
        found[one.annotator] |= {"gold_items": one.items, "gold_f1": one.character_f1}
        found[one.annotator] |= {"gold_score": one.score.value, "gold_interval": one.score[1:]}
    copied = copying(annotator_pairs(source.analysis, LEAST_TO_COPY))
    records = sorted((Quality(name, **fields) for name, fields in found.items()), key=_weakest_first)
    return [replace(record, warnings=(*carelessness(record), *copied[record.annotator])) for record in records]


def _weakest_first(record: Quality) -> tuple[Any, ...]:
    too_few = record.items < LEAST_ITEMS
    return record.f1 is None, too_few, record.f1 or 0, len(record.annotator), record.annotator


def _against_others(totals: dict[str, Array]) -> dict[str, Array]:
    def percent(top: str, bottom: str) -> Array:
        return 100 * ratio(totals[top], totals[bottom])

    return {
        "spans_per_item": ratio(totals["spans"], totals["items"]),
        "precision": percent("shared", "ours"),
        "recall": percent("shared", "theirs"),
        "f1": 200 * ratio(totals["shared"], totals["ours"] + totals["theirs"]),
        "others_f1": 2 * percent("others_shared", "others_marked"),
        "empty": percent("empty", "could_be_empty"),
        "whole": percent("whole", "could_be_whole"),
        "same_boundaries": percent("same_boundaries", "met"),
        "start_shift": ratio(totals["start_shift"], totals["met"]),
        "end_shift": ratio(totals["end_shift"], totals["met"]),
    }


def _pace(work: Work) -> dict[str, Array]:
    timings = ("seconds", "characters_per_second", "relative_time")
    return {name: _medians(work.rows["person"], work.rows[name], len(work.names)) for name in timings}


def _medians(group: Array, values: Array, groups: int) -> Array:
    known = np.isfinite(values)
    group, values = group[known], values[known]
    values = np.r_[values[np.lexsort((values, group))], np.nan]
    counts = np.bincount(group, minlength=groups)
    first = np.cumsum(counts) - counts
    return np.where(counts > 0, (values[first + (counts - 1) // 2] + values[first + counts // 2]) / 2, np.nan)


def _drift(work: Work) -> dict[str, Array]:
    person, made_at, f1 = (work.rows[name] for name in ("person", "made_at", "f1"))
    dated = np.flatnonzero(~np.isnan(made_at) & ~np.isnan(f1))
    dated = dated[np.lexsort((made_at[dated], person[dated]))]
    drift, error = np.full((2, len(work.names)), np.nan)
    for own in np.split(dated, np.flatnonzero(np.diff(person[dated])) + 1):
        if len(own) >= _LEAST_TO_DRIFT and made_at[own[0]] != made_at[own[-1]]:
            early, late = np.array_split(f1[own].astype(float), 2)
            drift[person[own[0]]] = late.mean() - early.mean()
            error[person[own[0]]] = np.sqrt(sum(half.var(ddof=1) / len(half) for half in (early, late)))
    return {"drift": drift, "drift_error": error}


def _tested(work: Work) -> dict[str, list[Any]]:
    """Whom to retrain. F1 is a ratio of sums over items, so its interval is Student's around a ratio estimate."""
    from scipy.stats import false_discovery_control, t

    person, both, people = work.rows["person"], work.rows["both"], len(work.names)
    count, total = sums(person, both > 0, people), sums(person, both, people)
    f1, others = 200 * ratio(work.totals["shared"], total), _against_others(work.totals)["others_f1"]
    residuals = np.nan_to_num(both * (work.rows["f1"] - f1[person]))
    error = ratio(np.sqrt(sums(person, residuals**2, people) * ratio(count, np.maximum(count - 1, 0))), total)
    judged, stands_out = count >= LEAST_ITEMS, np.zeros(people, bool)
    if judged.any():
        # Whoever got the hard items is not to blame, so the bar is no higher than the others' F1 on those items.
        gap = (f1 - np.fmin(np.median(f1[judged]), others))[judged]
        # In a large team someone's interval is low by chance, so p-values are corrected (Benjamini and Hochberg).
        p_values = false_discovery_control(t.cdf(gap / np.maximum(error[judged], 1e-9), count[judged] - 1))
        stands_out[judged] = (p_values <= 0.025) & (gap <= -_LEAST_GAP)
    ends = np.clip(f1[:, None] + np.outer(error * t.ppf(0.975, count - 1), [-1, 1]), 0, 100)
    intervals = [None if np.isnan(low) else (figure(low, 2), figure(high, 2)) for low, high in ends]
    return {"interval": intervals, "stands_out": stands_out.tolist()}


def _faults(work: Work) -> Iterator[str | None]:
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
