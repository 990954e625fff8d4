"""Each annotator's quality: against the others, against gold and over time, with any signs of poor or copied work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Array, figure, ratio, sums
from .batches import Batches, ItemBatch
from .gold import LEAST_GOLD_ITEMS, score_on_gold
from .metrics import annotator_pairs
from .sources import AnnotationSource

LEAST_TO_JUDGE = 10
_LEAST_TO_COPY = 20
_LEAST_TO_DRIFT = 20
"""These three are minimum numbers of items: to score a person, to suspect copying and to measure drift."""
_LEAST_GAP = 5  # points of F1, for someone to stand out
_FASTEST_READING = 100  # characters a second: some four times a quick reader's pace in English
_FAULTS = {
    # Each kind of difference with its opposite: where one person misses a span, the other has an extra one.
    ("missed", "extra"): "misses spans",
    ("extra", "missed"): "marks extra spans",
    ("short", "long"): "cuts spans short",
    ("long", "short"): "draws spans too long",
}
_LEAST_EXCESS = 0.15
"""A fault is named if it exceeds its opposite by this share of the characters on which the person differs."""

_Columns = dict[str, Array]


@dataclass(frozen=True)
class AnnotatorQuality:
    """One annotator's statistics. Scores are in per cent and count characters. None means too little data."""

    annotator: str
    items: int = 0
    spans_per_item: float | None = None
    precision: float | None = None
    """The share of their marked characters that another annotator of the item marked too."""
    recall: float | None = None
    f1: float | None = None
    """Their score: character F1 with the other annotators of the same items."""
    others_f1: float | None = None
    """The character F1 among the other annotators of the same items."""
    empty: float | None = None
    """How often they marked nothing, on items where most others marked something."""
    whole: float | None = None
    """How often they marked 90% of the context or more, on items where most others did not."""
    same_boundaries: float | None = None
    """How often a span of theirs equals another person's, where the two mostly overlap."""
    start_shift: float | None = None
    """For such overlapping spans, how many characters later than the other person they start, on average."""
    end_shift: float | None = None
    seconds: float | None = None
    """The median time for an item."""
    characters_per_second: float | None = None
    relative_time: float | None = None
    """The median ratio of their time to the others' time on the same item."""
    drift: float | None = None
    """F1 in the later half of their work, minus F1 in the earlier half."""
    drift_error: float | None = None
    gold_items: int = 0
    gold_f1: float | None = None
    """The mean character F1 on their gold items, not adjusted for difficulty."""
    gold_score: float | None = None
    """The score that `pass_mark` applies to, as in `GoldScore`."""
    gold_interval: tuple[float, float] | None = None
    warnings: tuple[str, ...] = ()
    interval: tuple[float, float] | None = None
    """The 95% interval of `f1`."""
    stands_out: bool = False
    """Whether `f1` is significantly, and at least five points, below both the team's median and `others_f1`."""
    fault: str | None = None
    """Their most typical difference from the others. None for people who score above the median."""


def assess(source: AnnotationSource, tested: bool = True) -> list[AnnotatorQuality]:
    """The quality of everyone whose work counts, weakest first. People with too few items come last.

    With `tested=False` it skips the significance tests, which load SciPy, and so `interval` and `stands_out`.
    """
    batches = source.analysis.batches
    totals, rows = _gather(batches)
    figures = _figures(totals, rows)
    columns: dict[str, list[Any]] = {key: [figure(value, 2) for value in column] for key, column in figures.items()}
    columns |= {"items": totals["items"].astype(int).tolist(), "fault": [*_faults(totals)]}
    columns |= _significance(figures, rows) if tested else {}
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for person, name in enumerate(batches.annotators):
        found[name] = {key: column[person] for key, column in columns.items()}
    for one in score_on_gold(source.analysis.gold):
        found[one.annotator] |= {"gold_items": one.items, "gold_f1": one.character_f1}
        found[one.annotator] |= {"gold_score": one.score.value, "gold_interval": one.score[1:]}
    records = sorted((AnnotatorQuality(name, **fields) for name, fields in found.items()), key=_weakest_first)
    median, copied = median_score(records) or 0, _copying(batches)
    return [
        replace(
            record,
            warnings=(*_carelessness(record), *copied[record.annotator]),
            # Next to someone who misses spans, all others seem to mark extra ones. So the better half gets no fault.
            fault=record.fault if (record.f1 or 0) <= median else None,
        )
        for record in records
    ]


def median_score(records: Sequence[AnnotatorQuality]) -> float | None:
    scores = [one.f1 for one in records if one.f1 is not None and one.items >= LEAST_TO_JUDGE]
    return float(np.median(scores)) if scores else None


def warn_of_poor_work(source: AnnotationSource, shown: int = 5) -> None:
    suspects = [record for record in assess(source, tested=False) if record.warnings]
    for record in suspects[:shown]:
        source.progress.warn(f"{record.annotator} {record.warnings[0]}. See `build-dataset agreement --annotators`.")
    if len(suspects) > shown:
        source.progress.warn(f"The work of {len(suspects) - shown:,} more annotators needs a look.")


def _weakest_first(record: AnnotatorQuality) -> tuple[Any, ...]:
    return record.f1 is None, record.items < LEAST_TO_JUDGE, record.f1 or 0, len(record.annotator), record.annotator


def _gather(batches: Batches) -> tuple[_Columns, _Columns]:
    """The `_counts` summed for each annotator, and the `_rows` of every annotation, for medians and intervals."""
    people = len(batches.annotators)
    totals, rows = defaultdict(lambda: np.zeros(people)), defaultdict(list)
    for batch in batches.tracked("Assessing annotators"):
        counts = _counts(batch)
        for name, values in counts.items():
            totals[name] += sums(batch.annotator, values, people)
        for name, values in _rows(batch, counts).items():
            rows[name].append(values if name in ("person", "made_at") else values.astype(np.float32))
    return totals, {name: np.concatenate(rows.pop(name)) for name in list(rows)}


def _counts(batch: ItemBatch) -> _Columns:
    """Counts for each annotation. A character is counted once for each other annotator of the item."""
    pairs, line, annotations = batch.pairs, batch.characters, len(batch.item)
    compared = pairs.distinct & ~batch.rejected[batch.item[pairs.one]]

    def total(values: Array) -> Array:
        return sums(pairs.one, values * compared, annotations)

    def without_them(values: Array) -> Array:
        return batch.per_item(values)[batch.item] - 2 * values

    shared, ours, theirs = total(pairs.shared), total(pairs.marked[pairs.one]), total(pairs.marked[pairs.other])
    touched, touching = total(pairs.touched), total(pairs.touched[pairs.mirrored])
    counts = {"items": np.ones(annotations), "spans": batch.span_counts}
    counts |= {"shared": shared, "ours": ours, "theirs": theirs}
    counts |= {"others_shared": without_them(shared), "others_marked": without_them(ours + theirs)}
    counts |= {"extra": ours - touched, "missed": theirs - touching}
    counts |= {"long": touched - shared, "short": touching - shared}
    for name, habit in (("empty", pairs.marked == 0), ("whole", pairs.marked >= 0.9 * line.size[batch.item])):
        rare = 2 * total(habit[pairs.other]) < total(compared)
        counts |= {name: habit & rare, f"could_be_{name}": rare}

    # Boundaries are compared where a span mostly overlaps another person's.
    one, other, common = line.overlaps
    met = (one != other) & (4 * common > line.length[one] + line.length[other])
    one, other = one[met], other[met]
    starts, ends = line.start[one] - line.start[other], line.end[one] - line.end[other]
    shifts = {"met": np.ones(len(one)), "same": (starts == 0) & (ends == 0), "start_shift": starts, "end_shift": ends}
    return counts | {name: sums(line.owner[one], values, annotations) for name, values in shifts.items()}


def _rows(batch: ItemBatch, counts: _Columns) -> _Columns:
    timed = batch.seconds > 0
    seconds, logarithm = np.where(timed, batch.seconds, np.nan), np.log(np.where(timed, batch.seconds, 1), dtype=float)
    others = ratio(batch.per_item(logarithm)[batch.item] - logarithm, batch.per_item(timed)[batch.item] - timed)
    return {
        "person": batch.annotator.astype(np.int32),
        # NaN where nobody marked anything, or where there is nobody to compare.
        "f1": 200 * ratio(counts["shared"], counts["ours"] + counts["theirs"]),
        "both": counts["ours"] + counts["theirs"],
        "made_at": batch.made_at,
        "seconds": seconds,
        "characters_per_second": batch.characters.size[batch.item] / seconds,
        "relative_time": np.where(batch.rejected[batch.item], np.nan, seconds / np.exp(others)),
    }


def _figures(totals: _Columns, rows: _Columns) -> _Columns:
    """The fields of `AnnotatorQuality` that are plain numbers, for each annotator."""

    def percent(top: str, bottom: str) -> Array:
        return 100 * ratio(totals[top], totals[bottom])

    person, people = rows["person"], len(totals["items"])
    return {
        "spans_per_item": ratio(totals["spans"], totals["items"]),
        "precision": percent("shared", "ours"),
        "recall": percent("shared", "theirs"),
        "f1": 200 * ratio(totals["shared"], totals["ours"] + totals["theirs"]),
        "others_f1": 2 * percent("others_shared", "others_marked"),
        "empty": percent("empty", "could_be_empty"),
        "whole": percent("whole", "could_be_whole"),
        "same_boundaries": percent("same", "met"),
        "start_shift": ratio(totals["start_shift"], totals["met"]),
        "end_shift": ratio(totals["end_shift"], totals["met"]),
        **{key: _medians(person, rows[key], people) for key in ("seconds", "characters_per_second", "relative_time")},
        **_drift(person, rows["made_at"], rows["f1"], people),
    }


def _medians(group: Array, values: Array, groups: int) -> Array:
    known = np.isfinite(values)
    group, values = group[known], values[known]
    values = np.r_[values[np.lexsort((values, group))], np.nan]
    counts = np.bincount(group, minlength=groups)
    first = np.cumsum(counts) - counts
    return np.where(counts > 0, (values[first + (counts - 1) // 2] + values[first + counts // 2]) / 2, np.nan)


def _drift(person: Array, made_at: Array, f1: Array, people: int) -> _Columns:
    dated = np.flatnonzero(~np.isnan(made_at) & ~np.isnan(f1))
    dated = dated[np.lexsort((made_at[dated], person[dated]))]
    drift, error = np.full((2, people), np.nan)
    for own in np.split(dated, np.flatnonzero(np.diff(person[dated])) + 1):
        if len(own) >= _LEAST_TO_DRIFT and made_at[own[0]] != made_at[own[-1]]:
            early, late = np.array_split(f1[own].astype(float), 2)
            drift[person[own[0]]] = late.mean() - early.mean()
            error[person[own[0]]] = np.sqrt(sum(half.var(ddof=1) / len(half) for half in (early, late)))
    return {"drift": drift, "drift_error": error}


def _significance(figures: _Columns, rows: _Columns) -> dict[str, list[Any]]:
    """Each annotator's `interval` and `stands_out`. F1 is a ratio of sums, so a t-test of a ratio estimator is used."""
    from scipy.stats import false_discovery_control, t

    person, both, f1, people = rows["person"], rows["both"], figures["f1"], len(figures["f1"])
    count, total = sums(person, both > 0, people), sums(person, both, people)
    residuals = np.nan_to_num(both * (rows["f1"] - f1[person]))
    error = ratio(np.sqrt(sums(person, residuals**2, people) * ratio(count, np.maximum(count - 1, 0))), total)
    judged, stands_out = count >= LEAST_TO_JUDGE, np.zeros(people, bool)
    if judged.any():
        # Someone may have got hard items, so the reference is at most the others' F1 on those same items.
        gap = (f1 - np.fmin(np.median(f1[judged]), figures["others_f1"]))[judged]
        # In a large team someone's interval is low by chance, so p-values are corrected (Benjamini and Hochberg).
        p_values = false_discovery_control(t.cdf(gap / np.maximum(error[judged], 1e-9), count[judged] - 1))
        stands_out[judged] = (p_values <= 0.025) & (gap <= -_LEAST_GAP)
    ends = np.clip(f1[:, None] + np.outer(error * t.ppf(0.975, count - 1), [-1, 1]), 0, 100)
    intervals = [None if np.isnan(low) else (figure(low, 2), figure(high, 2)) for low, high in ends]
    return {"interval": intervals, "stands_out": stands_out.tolist()}


def _faults(totals: _Columns) -> Iterator[str | None]:
    """Each annotator's typical fault, or None if their differences from the others have no direction."""
    differing = np.sum([totals[kind] for kind, _ in _FAULTS], axis=0)
    excess = np.stack([totals[kind] - totals[opposite] for kind, opposite in _FAULTS], axis=1)
    silent, names = ratio(totals["empty"], totals["could_be_empty"]) > 1 / 3, list(_FAULTS.values())
    for own, items, differs, often_silent in zip(excess, totals["items"], differing, silent, strict=True):
        if items < LEAST_TO_JUDGE or own.max() <= _LEAST_EXCESS * differs:
            yield None
        else:
            yield "often finds no answer" if often_silent and own.argmax() == 0 else names[own.argmax()]


def _carelessness(record: AnnotatorQuality) -> Iterator[str]:
    """Warnings of careless work. Each is a reason to look at the work, and not a proof."""
    if record.gold_items >= LEAST_GOLD_ITEMS and record.gold_f1 is not None and record.gold_f1 < 50:
        yield f"scores an F1 of {record.gold_f1:.0f} on {record.gold_items} gold items"
    if record.items < LEAST_TO_JUDGE:
        return
    if record.f1 is not None and record.others_f1 and record.f1 < 0.6 * record.others_f1:
        yield f"agrees with the others far less (F1 {record.f1:.0f}) than they do together ({record.others_f1:.0f})"
    if record.empty and record.empty > 50:
        yield f"marks nothing on {record.empty:.0f}% of the items where the others find an answer"
    if record.whole and record.whole > 50:
        yield f"marks the whole context on {record.whole:.0f}% of the items where the others do not"
    if record.characters_per_second and record.characters_per_second > _FASTEST_READING:
        yield f"works too fast to have read the text ({record.characters_per_second:.0f} characters a second)"
    elif record.relative_time is not None and record.relative_time < 0.25:
        yield f"takes {record.relative_time:.0%} of the time that the others take on the same items"
    if record.drift is not None and record.drift_error is not None and -record.drift > max(10, 3 * record.drift_error):
        yield f"agrees less with the others over time (F1 down {-record.drift:.0f} points)"


def _copying(batches: Batches) -> defaultdict[str, list[str]]:
    """Warnings for each pair whose spans are nearly always identical, on items where other people's are not."""
    warnings = defaultdict(list)
    for pair in annotator_pairs(batches, least_items=_LEAST_TO_COPY):
        # If nobody else marked their items, only nearly 100% identical spans are suspicious.
        bar = 0.97 if pair.identical_elsewhere is None else max(0.8, pair.identical_elsewhere + 0.4)
        if pair.marked_items >= _LEAST_TO_COPY and (pair.identical or 0) >= bar:
            for person, partner in ((pair.one, pair.other), (pair.other, pair.one)):
                warnings[person].append(
                    f"has the very same spans as {partner} on {pair.identical:.0%} of {pair.marked_items:,} items, "
                    "so one may have copied"
                )
    return warnings
