"""One answer against another, for the few items that are looked at one by one. Scores are from 0 to 1."""

from collections.abc import Iterable, Sequence

from ...core.records import Span

Offsets = Sequence[tuple[int, int]]
"""An answer's spans, in order and not overlapping."""


def trimmed(spans: Iterable[Span]) -> list[tuple[int, int]]:
    """As the gate reads spans: without white space at their edges, and joined where they overlap."""
    found: list[tuple[int, int]] = []
    stripped = ((span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip())) for span in spans)
    for start, end in sorted(span for span in stripped if span[0] < span[1]):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def exact_counts(one: Sequence[Sequence[int]], other: Offsets) -> tuple[int, int]:
    """Twice the spans that both have, and the spans of both. Summed over items, their ratio is the exact span F1."""
    return 2 * len({*map(tuple, one)} & {*other}), len(one) + len(other)


def exact_f1(one: Offsets, other: Offsets) -> float:
    """Two empty answers agree fully."""
    hits, both = exact_counts(one, other)
    return hits / both if both else 1.0


def character_f1(one: Offsets, other: Offsets) -> float:
    both = sum(end - start for start, end in (*one, *other))
    shared = sum(max(min(end, stop) - max(start, first), 0) for start, end in one for first, stop in other)
    return 2 * shared / both if both else 1.0
