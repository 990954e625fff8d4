"""ListReader's input: our layout, with the context's sentences and whether each holds part of the answer."""

from bisect import bisect_right

from ...core.fields import Record
from ...core.records import Example
from ...core.text import sentences
from . import own


def encode(example: Example) -> Record:
    ends = [span.end for span in example.spans]

    def label(start: int, end: int) -> int | None:
        following = bisect_right(ends, start)
        return int(following < len(ends) and example.spans[following].start < end) if example.labelled else None

    cut = [
        {"start": start, "end": end, "text": example.context[start:end], "label": label(start, end)}
        for start, end in sentences(example.context)
    ]
    return own.encode(example) | {"sentences": cut}
