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
"""These three count items."""
_LEAST_GAP = 5  # points of F1, for someone to stand out
_FASTEST_READING = 100  # characters a second: some four times a quick reader's pace in English
_FAULTS = {
    # Each kind of difference, with its opposite, which is the same difference as the others show it.
    ("missed", "extra"): "misses spans",
    ("extra", "missed"): "marks extra spans",
    ("short", "long"): "cuts spans short",
    ("long", "short"): "draws spans too long",
}
_LEAST_EXCESS = 0.15
"""A fault is named if it leads its opposite by this share of the characters on which they differ from others."""

_Columns = dict[str, Array]


@dataclass(frozen=True)
class AnnotatorQuality:
    """One annotator's record. Scores are in per cent and count characters; None means too little to tell."""

    annotator: str
    items: int = 0
    spans_per_item: float | None = None
    precision: float | None = None
    """How much of what they marked another annotator of the item marked too."""
    recall: float | None = None
    f1: float | None = None
    """Their score: character F1 with the other annotators of the same items."""
    others_f1: float | None = None
    """Among the other annotators of the same items."""
    empty: float | None = None
    """Of the items on which most others marked something, the share on which they marked nothing."""
    whole: float | None = None
    """Of the items on which most others did not, the share on which they marked nine tenths of the context."""
    same_boundaries: float | None = None
    """Where a span of theirs mostly overlaps another's, how often the two are the same."""
    start_shift: float | None = None
    """There, how many characters later than the other they start, on average."""
    end_shift: float | None = None
    seconds: float | None = None
    """For an item: the median."""
    characters_per_second: float | None = None
    relative_time: float | None = None
    """Their time over the others' on the same item: the median."""
    drift: float | None = None
    """F1 in the later half of their work, less that in the earlier half."""
    drift_error: float | None = None
    gold_items: int = 0
    gold_f1: float | None = None
    """The plain mean over their gold items."""
    gold_score: float | None = None
    """The score that `pass_mark` applies to, as in `GoldScore`."""
    gold_interval: tuple[float, float] | None = None
    warnings: tuple[str, ...] = ()
    interval: tuple[float, float] | None = None
    """Of `f1`, at 95%."""
    stands_out: bool = False
    """Whether `f1` is five points or more under both the team's median and `others_f1`, beyond chance."""
    fault: str | None = None
    """The kind of difference from the others that they show most, unless they score above the median."""


def assess(source: AnnotationSource, tested: bool = True) -> list[AnnotatorQuality]:
    """Everyone whose work counts, weakest first. Those with too few items to tell come last.

    Unless they are `tested`, which loads SciPy, nobody has an `interval` or `stands_out`.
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
            # Beside someone who misses spans, everyone else seems to mark extra ones. So the better half has no fault.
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
    """Each annotator's sums of `_counts`; and for medians and intervals, `_rows` of every annotation."""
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
    """For each annotation. Characters are counted once for each other annotator of the item."""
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
    """Whom to retrain. F1 is a ratio of sums over items, so its interval is Student's around a ratio estimate."""
    from scipy.stats import false_discovery_control, t

    person, both, f1, people = rows["person"], rows["both"], figures["f1"], len(figures["f1"])
    count, total = sums(person, both > 0, people), sums(person, both, people)
    residuals = np.nan_to_num(both * (rows["f1"] - f1[person]))
    error = ratio(np.sqrt(sums(person, residuals**2, people) * ratio(count, np.maximum(count - 1, 0))), total)
    judged, stands_out = count >= LEAST_TO_JUDGE, np.zeros(people, bool)
    if judged.any():
        # Whoever got the hard items is not to blame, so the bar is no higher than the others' F1 on those items.
        gap = (f1 - np.fmin(np.median(f1[judged]), figures["others_f1"]))[judged]
        # In a large team someone's interval is low by chance, so p-values are corrected (Benjamini and Hochberg).
        p_values = false_discovery_control(t.cdf(gap / np.maximum(error[judged], 1e-9), count[judged] - 1))
        stands_out[judged] = (p_values <= 0.025) & (gap <= -_LEAST_GAP)
    ends = np.clip(f1[:, None] + np.outer(error * t.ppf(0.975, count - 1), [-1, 1]), 0, 100)
    intervals = [None if np.isnan(low) else (figure(low, 2), figure(high, 2)) for low, high in ends]
    return {"interval": intervals, "stands_out": stands_out.tolist()}


def _faults(totals: _Columns) -> Iterator[str | None]:
    """For each annotator, the way in which their differences from the others lean, if they do."""
    differing = np.sum([totals[kind] for kind, _ in _FAULTS], axis=0)
    excess = np.stack([totals[kind] - totals[opposite] for kind, opposite in _FAULTS], axis=1)
    silent, names = ratio(totals["empty"], totals["could_be_empty"]) > 1 / 3, list(_FAULTS.values())
    for own, items, differs, often_silent in zip(excess, totals["items"], differing, silent, strict=True):
        if items < LEAST_TO_JUDGE or own.max() <= _LEAST_EXCESS * differs:
            yield None
        else:
            yield "often finds no answer" if often_silent and own.argmax() == 0 else names[own.argmax()]


def _carelessness(record: AnnotatorQuality) -> Iterator[str]:
    """Reasons to look, not proof."""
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
    """Warnings for both of any two whose spans are nearly always the same, where other people's are not."""
    warnings = defaultdict(list)
    for pair in annotator_pairs(batches, least_items=_LEAST_TO_COPY):
        # With nobody else on their items, only all but perfect sameness is a sign.
        bar = 0.97 if pair.identical_elsewhere is None else max(0.8, pair.identical_elsewhere + 0.4)
        if pair.marked_items >= _LEAST_TO_COPY and (pair.identical or 0) >= bar:
            for person, partner in ((pair.one, pair.other), (pair.other, pair.one)):
                warnings[person].append(
                    f"has the very same spans as {partner} on {pair.identical:.0%} of {pair.marked_items:,} items, "
                    "so one may have copied"
                )
    return warnings
