"""Scoring predictions against gold examples. It needs no torch; docs/reference/scoring.md defines each figure."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.errors import SpanmillError
from ..core.intervals import bounds, f1, ratio_or_zero
from ..core.records import Example, Span
from ..core.text import main_language, sentences
from .predictions import Prediction, Predictions

if TYPE_CHECKING:
    import pandas as pd

METRICS = ("exact_match", "overlap", "bag_of_tokens", "span", "sentence")

Counts = tuple[float, int, float, int]
"""Right, predicted, found and gold. Summed over examples, precision is right / predicted and recall is found / gold."""

_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_MARK_OUTSIDE_NUMBER = re.compile(r"(?<!\d)[\W_]|[\W_](?!\d)")


class ScoringRules(NamedTuple):
    normalise: Callable[[str], str]
    tokens: Callable[[str], list[str]]
    quirks: bool
    """Whether to keep the official scorer's quirks: empty answers count, and difflib may skip common characters."""


def _normalise_officially(text: str) -> str:
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_ASCII_PUNCTUATION)).split())


def _normalise_chinese(text: str) -> str:
    """Ignore width, case, spaces and punctuation; but 3.5 stays different from 35, and C++ from C."""
    text = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return _MARK_OUTSIDE_NUMBER.sub(lambda mark: "" if unicodedata.category(mark[0])[0] in "PC" else mark[0], text)


MODES = {
    "official": ScoringRules(_normalise_officially, str.split, quirks=True),
    "chinese": ScoringRules(_normalise_chinese, re.compile(r"[a-z]+|\d+|.").findall, quirks=False),
}


class Evaluation(dict[str, Any]):
    """`mode`, `examples`, every figure in per cent, and under `intervals` its 95% bootstrap interval over examples."""

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each figure."""
        import pandas as pd

        names = (name for name in self if name.startswith(METRICS))
        rows = {name: [self[name], *self["intervals"].get(name, [None, None])] for name in names}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])


def evaluate(
    gold: Sequence[Example], predictions: Predictions, *, mode: str = "auto", resamples: int = 1000
) -> Evaluation:
    """Score the predictions. For the span and sentence figures, answers without offsets are placed in the context."""
    mode = mode_for(gold, mode)
    table = count_matches(gold, predictions, mode)
    figures, intervals = _figures(table.sum(0)), {}
    if resamples:
        ends = bounds(table, lambda sums: np.array([*_figures(sums).values()]), resamples)
        intervals = dict(zip(figures, ends.T.tolist(), strict=True))
    return Evaluation(mode=mode, examples=len(gold), **figures, intervals=intervals)


def mode_for(gold: Sequence[Example], mode: str = "auto") -> str:
    if not gold:
        raise SpanmillError("There are no gold examples to score against. Give a file that holds some.")
    if mode == "auto":
        return "chinese" if main_language([example.context for example in gold]) in ("zh", "ja") else "official"
    if mode not in MODES:
        raise SpanmillError(f"No scoring mode is called {mode!r}. Choose auto, official or chinese.")
    return mode


def count_matches(gold: Sequence[Example], predictions: Predictions, mode: str) -> np.ndarray:
    """[example, metric, 4]: the `Counts` for each of `METRICS`."""
    require_labels(gold)
    ids = Counter(example.id for example in gold)
    if len(ids) < len(gold):
        raise SpanmillError(f"Gold examples share the id {ids.most_common(1)[0][0]}. Give each an id of its own.")
    if mismatch := describe_mismatch(ids, predictions):
        raise SpanmillError(f"{mismatch} Check that the two files belong together, or give --partial.")
    rows = []
    for example in gold:
        given = predictions[example.id]
        texts = given.texts if isinstance(given, Prediction) else given
        placed = given if isinstance(given, Prediction) else Prediction.of_quotes(example.context, given)
        rows.append(_by_texts((span.text for span in example.spans), texts, MODES[mode]) + _by_offsets(example, placed))
    return np.array(rows, float)


def require_labels(examples: Iterable[Example]) -> None:
    """Stop at an unlabelled example, which would otherwise count as one that has no answer."""
    if withheld := [example.id for example in examples if not example.labelled]:
        raise SpanmillError(f"{len(withheld):,} of the examples have no label, such as {withheld[0]}. Leave them out.")


def describe_mismatch(gold_ids: Collection[str], predicted_ids: Collection[str]) -> str:
    """A message that names the ids which only the gold or only the predictions have; empty if there are none."""
    known = set(gold_ids)
    strays = {
        "Gold ids with no prediction": [id for id in gold_ids if id not in predicted_ids],
        "Predicted ids that are not in the gold": [id for id in predicted_ids if id not in known],
    }
    return " ".join(
        f"{kind} ({len(ids):,}): {', '.join(ids[:5])}{' and more' * (len(ids) > 5)}."
        for kind, ids in strays.items()
        if ids
    )


def _figures(sums: np.ndarray) -> dict[str, float]:
    """Precision, recall and F1 from summed counts, [metric, 4]."""
    precisions, recalls = (100 * ratio_or_zero(sums[:, ::2], sums[:, 1::2]).T).tolist()
    figures = {}
    for metric, precision, recall, both in zip(METRICS, precisions, recalls, f1(sums).tolist(), strict=True):
        if metric == "bag_of_tokens":  # Its counts hold each example's F1.
            figures["bag_of_tokens_f1"] = precision
        else:
            figures |= {f"{metric}_precision": precision, f"{metric}_recall": recall, f"{metric}_f1": both}
    return figures


def _by_texts(gold_texts: Iterable[str], predicted_texts: Iterable[str], rules: ScoringRules) -> list[Counts]:
    """Exact match and overlap, as MultiSpanQA has them, and the TOAST paper's bag of tokens."""
    ignored = set() if rules.quirks else {""}
    gold, predicted = (set(map(rules.normalise, side)) - ignored for side in (gold_texts, predicted_texts))
    given, wanted = max(1, len(predicted)), max(1, len(gold))
    exact = len(gold & predicted) if gold or predicted else 1
    right, found = _overlap(sorted(gold), sorted(predicted), autojunk=rules.quirks)
    bags = [Counter(token for text in side for token in rules.tokens(text)) for side in (gold, predicted)]
    tokens = bags[0].total() + bags[1].total()
    bag_f1 = 2 * (bags[0] & bags[1]).total() / tokens if tokens else 1.0
    return [(exact, given, exact, wanted), (right, given, found, wanted), (bag_f1, 1, bag_f1, 1)]


def _overlap(gold: list[str], predicted: list[str], autojunk: bool) -> tuple[float, float]:
    """Partial credit for precision and recall: each text earns the share of it that is a longest common substring."""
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


def _by_offsets(example: Example, prediction: Prediction) -> list[Counts]:
    """The counts for spans and for sentences. Here an answer is right only at the right position."""
    cuts = sentences(example.context)

    def trimmed(spans: Iterable[Span]) -> set[tuple[int, int]]:
        return {(s.end - len(s.text.lstrip()), s.start + len(s.text.rstrip())) for s in spans if s.text.strip()}

    def touched(spans: Iterable[Span]) -> set[tuple[int, int]]:
        return {(start, end) for span in spans for start, end in cuts if span.start < end and start < span.end}

    def compare(gold: set[tuple[int, int]], predicted: set[tuple[int, int]], unplaced: int = 0) -> Counts:
        return len(gold & predicted), len(predicted) + unplaced, len(gold & predicted), len(gold)

    return [
        compare(trimmed(example.spans), trimmed(prediction.spans), prediction.unplaced),
        compare(touched(example.spans), touched(prediction.sentences)),
    ]
