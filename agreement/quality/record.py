"""What is known of one annotator's work, and the signs in it of careless or copied work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..gold import LEAST_GOLD_ITEMS
from .annotator_pairs import AnnotatorPair

LEAST_ITEMS = 10
LEAST_TO_COPY = 20
_FASTEST_READING = 100  # characters a second: some four times a quick reader's pace in English


@dataclass(frozen=True)
class Quality:
    """One annotator's record. Scores are in per cent and count characters; None means too little to tell."""

    annotator: str
    items: int = 0
    spans_per_item: float | None = None
    precision: float | None = None
    """How much of what they marked another annotator of the item marked too."""
    recall: float | None = None
    f1: float | None = None
    """Their one score."""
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


def carelessness(record: Quality) -> Iterator[str]:
    """Reasons to look, not proof."""
    if record.gold_items >= LEAST_GOLD_ITEMS and record.gold_f1 is not None and record.gold_f1 < 50:
        yield f"scores an F1 of {record.gold_f1:.0f} on {record.gold_items} gold items"
    if record.items < LEAST_ITEMS:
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


def copying(pairs: Iterable[AnnotatorPair]) -> defaultdict[str, list[str]]:
    """Warnings for both of any two whose spans are nearly always the same, where other people's are not."""
    warnings = defaultdict(list)
    for pair in pairs:
        # With nobody else on their items, only all but perfect sameness is a sign.
        bar = 0.97 if pair.identical_elsewhere is None else max(0.8, pair.identical_elsewhere + 0.4)
        if pair.marked_items >= LEAST_TO_COPY and (pair.identical or 0) >= bar:
            for person, partner in ((pair.one, pair.other), (pair.other, pair.one)):
                warnings[person].append(
                    f"has the very same spans as {partner} on {pair.identical:.0%} of {pair.marked_items:,} items, "
                    "so one may have copied"
                )
    return warnings
