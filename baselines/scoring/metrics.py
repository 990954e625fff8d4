"""One example's scores: by its answers' texts, as MultiSpanQA and TOAST have them, and by their offsets."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ...core.records import Example, Span
from ...core.text import sentences
from ..predictions import Prediction


class Tally(NamedTuple):
    """Summed over examples, precision is `right / predicted` and recall is `found / gold`."""

    right: float
    predicted: int
    found: float
    gold: int


class Mode(NamedTuple):
    normalise: Callable[[str], str]
    tokens: Callable[[str], list[str]]
    quirks: bool
    """Whether an answer that normalises to nothing still counts, and difflib may skip common characters."""


_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_MARK_OUTSIDE_NUMBER = re.compile(r"(?<!\d)[\W_]|[\W_](?!\d)")


def _normalise_officially(text: str) -> str:
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_ASCII_PUNCTUATION)).split())


def _normalise_chinese(text: str) -> str:
    """No width, case, space or punctuation; but 3.5 is not 35, and C++ is not C."""
    text = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return _MARK_OUTSIDE_NUMBER.sub(lambda mark: "" if unicodedata.category(mark[0])[0] in "PC" else mark[0], text)


OFFICIAL = Mode(_normalise_officially, str.split, quirks=True)
CHINESE = Mode(_normalise_chinese, re.compile(r"[a-z]+|\d+|.").findall, quirks=False)


def tally(example: Example, prediction: Prediction | Sequence[str], mode: Mode) -> dict[str, Tally]:
    """By metric. Answers that come as text alone are placed in the context, for the metrics by offsets."""
    texts = prediction.texts if isinstance(prediction, Prediction) else prediction
    placed = prediction if isinstance(prediction, Prediction) else Prediction.of_quotes(example.context, prediction)
    return _by_texts((span.text for span in example.spans), texts, mode) | _by_offsets(example, placed)


def _by_texts(gold_texts: Iterable[str], predicted_texts: Iterable[str], mode: Mode) -> dict[str, Tally]:
    ignored = set() if mode.quirks else {""}
    gold, predicted = (set(map(mode.normalise, side)) - ignored for side in (gold_texts, predicted_texts))
    predicted_count, gold_count = max(1, len(predicted)), max(1, len(gold))
    exact = len(gold & predicted) if gold or predicted else 1
    right, found = _overlap(sorted(gold), sorted(predicted), autojunk=mode.quirks)
    bag = _bag_f1(*(Counter(token for text in side for token in mode.tokens(text)) for side in (gold, predicted)))
    return {
        "exact_match": Tally(exact, predicted_count, exact, gold_count),
        "overlap": Tally(right, predicted_count, found, gold_count),
        "bag_of_tokens": Tally(bag, 1, bag, 1),
    }


def _overlap(gold: list[str], predicted: list[str], autojunk: bool) -> tuple[float, float]:
    """On each side, the sum over its texts of the share that the longest run in common with the other covers."""
    if not gold or not any(predicted):
        earned = float(not gold and not any(predicted))
        return earned, earned
    runs = []
    for text in predicted:
        matcher = SequenceMatcher(None, "", text, autojunk)
        runs.append([matcher.set_seq1(answer) or matcher.find_longest_match().size for answer in gold])
    right = sum(max(row) / len(text) for text, row in zip(predicted, runs, strict=True) if text)
    found = sum(max(column) / len(text) for text, column in zip(gold, zip(*runs, strict=True), strict=True) if text)
    return right, found


def _bag_f1(gold: Counter[str], predicted: Counter[str]) -> float:
    total = gold.total() + predicted.total()
    return 2 * (gold & predicted).total() / total if total else 1.0


def _by_offsets(example: Example, prediction: Prediction) -> dict[str, Tally]:
    """An answer counts only where it stands."""
    cuts = sentences(example.context)

    def touched(spans: Iterable[Span]) -> set[tuple[int, int]]:
        return {(start, end) for span in spans for start, end in cuts if span.start < end and start < span.end}

    return {
        "span": _compare(_trimmed(example.spans), _trimmed(prediction.spans), prediction.unplaced),
        "sentence": _compare(touched(example.spans), touched(prediction.sentences)),
    }


def _trimmed(spans: Iterable[Span]) -> set[tuple[int, int]]:
    return {
        (span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip()))
        for span in spans
        if span.text.strip()
    }


def _compare(gold: set[tuple[int, int]], predicted: set[tuple[int, int]], unplaced: int = 0) -> Tally:
    shared = len(gold & predicted)
    return Tally(shared, len(predicted) + unplaced, shared, len(gold))
