"""Signs of careless or copied work. They are reasons to look, not proof."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .annotator_pairs import AnnotatorPair
from .record import Quality

LEAST_ITEMS = 10
LEAST_TO_COPY = 20
_LEAST_GOLD_ITEMS = 3
_FASTEST_READING = 100  # characters a second: some four times a quick reader's pace in English


def carelessness(record: Quality) -> Iterator[str]:
    if record.gold_items >= _LEAST_GOLD_ITEMS and record.gold_f1 is not None and record.gold_f1 < 50:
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
