"""Taking the lines out of a context, so that they no longer show where its answers are."""

import re
from bisect import bisect_right
from dataclasses import replace

from ...core.records import Example, Span

_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]")
_SPACE = re.compile(r"(?!(?<=[!-~]) [!-~])\s+")  # One space between two Latin words stays as it is.


def join_lines(example: Example) -> Example:
    """The example on one line, with its spans on the same words. The new context depends on the old one alone.

    Each run of white space becomes one space. Beside a Chinese or Japanese character it is dropped, since a space
    stands out there as much as a line break does. A span of nothing but white space goes too.
    """
    old = example.context
    pieces, cuts, shifts, done = [], [0], [0], 0
    for run in _SPACE.finditer(old):
        start, end = run.span()
        is_needed = start > 0 and end < len(old) and not _UNSPACED.search(old[start - 1] + old[end])
        pieces += [old[done:start], " " * is_needed]
        cuts.append(end)
        shifts.append(shifts[-1] + end - start - is_needed)
        done = end
    context = "".join([*pieces, old[done:]])

    def moved(span: Span) -> Span:
        first, last = span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip()) - 1
        first, last = (place - shifts[bisect_right(cuts, place) - 1] for place in (first, last))
        return span.moved(context, first, last + 1)

    spans = tuple(moved(span) for span in example.spans if span.text.strip())
    start = example.document_start if context == old else None  # The document no longer has this text there.
    return replace(example, context=context, spans=spans, document_start=start)
