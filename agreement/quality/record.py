"""What is known of one annotator's work."""

from dataclasses import dataclass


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
    """Their time over another's on the same item: the median."""
    drift: float | None = None
    """F1 in the later half of their work, less that in the earlier half."""
    drift_error: float | None = None
    gold_items: int = 0
    gold_f1: float | None = None
    warnings: tuple[str, ...] = ()
    interval: tuple[float, float] | None = None
    """Of `f1`, at 95%."""
    stands_out: bool = False
    """Whether `f1` is five points or more under both the team's median and `others_f1`, beyond chance."""
    fault: str | None = None
    """The kind of difference from the others that they show most, unless they score above the median."""
