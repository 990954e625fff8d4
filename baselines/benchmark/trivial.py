"""Answers that need no training and never read the question. A sound dataset leaves them far behind."""

import re
from collections.abc import Callable, Iterable

from ...core.records import Span
from ...core.text import sentences
from ..predictions import Prediction

_MARKER = r"""
    (?:^|(?<=[\s。！？；：，;:]))
    (?: [(（]?(?:\d{1,2}|[一二三四五六七八九十]{1,2})[)）、.．](?!\d)
      | 第[一二三四五六七八九十]{1,2}[步点种]?[，,：:、]
      | [Ss]tep\ \d+[.:]
    )
  | [①-⑳•]
  | ^[ \t]{0,8}[-*·](?=\s)
"""
_CLAUSE = r"[^\s①-⑳•][^\n。！？；：，!?;:,①-⑳•]*?(?=[\n。！？；：，!?;:,①-⑳•]|\.(?:\s|$)|\ \d{1,2}[.)、]\D|$)"
_LIST_ITEM = re.compile(rf"(?:{_MARKER})\s*({_CLAUSE})", re.VERBOSE | re.MULTILINE)


def whole_context(context: str) -> Prediction:
    return _prediction(context, [(0, len(context))])


def first_sentence(context: str) -> Prediction:
    return _prediction(context, sentences(context)[:1])


def list_markers(context: str) -> Prediction:
    """The clause after each marker, such as `1.`, `（二）`, `第三，`, `④` or a bullet."""
    return _prediction(context, (item.span(1) for item in _LIST_ITEM.finditer(context)))


def _prediction(context: str, offsets: Iterable[tuple[int, int]]) -> Prediction:
    return Prediction.of_spans(context, (Span(start, end, context[start:end]) for start, end in offsets))


TRIVIAL: dict[str, Callable[[str], Prediction]] = {
    "whole context": whole_context,
    "first sentence": first_sentence,
    "list markers": list_markers,
}
