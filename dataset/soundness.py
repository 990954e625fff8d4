"""Whether a dataset is a sound benchmark, as far as that can be told without a trained reader.

Layout may give the answers away. The model that tests this reads no word: it sees a context as gaps (white space,
punctuation and list markers) with text between them. A candidate span is the text from one gap to the next of a kind.
"""

import random
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import nsmallest
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from ..core.intervals import Estimate, bounds, f1, pooled
from ..core.output import plural
from ..core.records import Example

GIVEN_AWAY = 45
"""The span F1 from which layout counts as giving the answers away. docs/reference/soundness.md has the evidence."""
FEWEST_EXAMPLES = 5
MOST_EXAMPLES = 1000
MOST_GAPS = 20_000
MAX_CHARACTERS = 10_000
"""Only this many characters of a context are read."""
_PRIOR_WEIGHT = 10
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)

_MARKER = r"(?<!\w)(?:\d{1,2}|[一二三四五六七八九十]{1,2})[.)、．）](?!\d)|[①-⑳]"
_GAP = re.compile(rf"(?:{_MARKER}|[\W_])+|\A|\Z")
_NUMBER = re.compile(r"[^\W_]+")
_CLOSERS = {
    "line break": re.compile(r"\n"),
    "end of a sentence": re.compile(r"[\n。！？!?]|\.\W*\s"),
    "comma, colon or full stop": re.compile(r"[\n。！？!?，、；：;:]|[.,]\W*\s"),
    "punctuation mark": re.compile(r"[^ ]"),
    "space": re.compile(r"\s"),
}

GapPair = tuple[int, int]
"""The indices of the gaps before and after a candidate."""
LayoutFeatures = tuple[Any, ...]
"""What the model sees of a candidate, from coarse to fine. The first two are its opener and its closers."""
_LEVELS = (2, 5, 8)  # How many features are compared at each level of back-off.


class Finding(BaseModel, frozen=True):
    """One thing that may be wrong with a benchmark."""

    name: str
    """layout, question, test_size or more_annotation."""
    found: bool | None
    """Whether the data has this limitation. None if the evidence is too weak to say."""
    headline: str
    evidence: str
    remedy: str = ""
    figures: dict[str, float] = {}
    """The evidence for a program to read. Scores are in per cent."""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.headline, self.evidence, self.remedy]))


class _Gap(NamedTuple):
    shape: str
    """The gap's characters, with 1 for any list number."""
    opener: str
    """The name of this gap as the start of a span, such as "a list number"."""
    closers: tuple[str, ...]
    """The names of this gap as the end of a span, from `_CLOSERS`."""


@lru_cache(maxsize=4096)
def _gap(text: str) -> _Gap:
    shape = re.sub(r"[^\S\n]+", " ", re.sub(r"\s*[\n\r\u2028]\s*", "\n", _NUMBER.sub("1", text)))
    if "1" in shape:
        opener = "a list number"
    elif "\n" in shape:
        opener = "the start of a line"
    else:
        opener = f"“{shape.strip()[-1]}”" if shape.strip() else "a space"
    return _Gap(shape, opener, tuple(name for name, closer in _CLOSERS.items() if closer.search(shape)))


@lru_cache(maxsize=4096)
def _closers_at(distances: tuple[int, ...]) -> list[tuple[int, tuple[str, ...]]]:
    """Group the closers by their distances. `distances` has the number of gaps up to the next of each closer."""
    ends: dict[int, tuple[str, ...]] = {}
    for closer, distance in zip(_CLOSERS, distances, strict=True):
        ends[distance] = (*ends.get(distance, ()), closer)
        if closer == "space" and "line break" not in ends[distance]:
            ends[distance] += ("space, if that line has one",)
    return list(ends.items())


class _CutContext:
    def __init__(self, example: Example) -> None:
        self.text = text = example.context[:MAX_CHARACTERS]
        found = [gap.span() for gap in _GAP.finditer(text)]
        # The pattern also matches the nothing that follows a gap at the end.
        self.gaps = [gap for gap, last in zip(found, [None, *found], strict=False) if not last or gap[0] > last[1]]
        self.candidates = dict(self._candidates())
        starts = [start for start, _ in self.gaps]
        spans = [span for span in example.spans if span.end <= len(text)]
        self.gold_count = len(spans)
        self.gold = set()
        """The gaps on both sides of each span that has them. Punctuation at a span's edge makes no difference."""
        for span in spans:
            first, last = (bisect_right(starts, place) - 1 for place in (span.start, span.end))
            if span.start <= self.gaps[first][1] and span.end <= self.gaps[last][1]:
                self.gold.add((first, last))

    def _candidates(self) -> Iterator[tuple[GapPair, LayoutFeatures]]:
        text, gaps = self.text, self.gaps
        edges = ("\n" * (start == 0) + text[start:end] + "\n" * (end == len(text)) for start, end in gaps)
        seen = [_gap(edge if len(edge) <= 8 else edge[:3] + "\n" * ("\n" in edge) + edge[-4:]) for edge in edges]
        upcoming = dict.fromkeys(_CLOSERS, len(gaps) - 1)
        for first in range(len(gaps) - 2, -1, -1):
            upcoming |= dict.fromkeys(seen[first + 1].closers, first + 1)
            (shape, opener, _), start = seen[first], gaps[first][1]
            fifth, before = 5 * start // gaps[-1][1] if first else "first", seen[first - 1].opener
            for distance, closers in _closers_at(tuple([last - first for last in upcoming.values()])):
                last = first + distance
                length, is_last = (gaps[last][0] - start).bit_length(), last == len(gaps) - 1
                yield (first, last), (opener, closers, shape, seen[last].shape, length, fifth, is_last, before)

    def counts(self, predicted: set[GapPair]) -> tuple[int, int, int, int]:
        """The counts that `f1` takes: right, predicted, found and gold."""
        right = len(predicted & self.gold)
        return right, len(predicted), right, self.gold_count


class _LayoutModel:
    """Estimates a candidate's chance as the share of answers among similar candidates in training.

    It backs off over three levels of features, from coarse to fine. Each level's share is smoothed towards that of the
    level before, so a rare shape is judged by its kind.
    """

    def __init__(self, training: Sequence[_CutContext]) -> None:
        self._seen = Counter(features for passage in training for features in passage.candidates.values())
        self._right = Counter(filter(None, (one.candidates.get(place) for one in training for place in one.gold)))
        for counts in (self._seen, self._right):
            for features, count in list(counts.items()):
                counts.update({features[:level]: count for level in _LEVELS[:-1]})
        self._chances: dict[LayoutFeatures, float] = {}
        self._gold_count = sum(passage.gold_count for passage in training)

    def likely(self, passage: _CutContext) -> dict[GapPair, float]:
        """The likely candidates with their chances, except those that overlap a likelier one."""
        chances = ((self._chance(features), place) for place, features in passage.candidates.items())
        taken, likely = set[int](), {}
        for chance, place in sorted((entry for entry in chances if entry[0] >= _THRESHOLDS[0]), reverse=True):
            if taken.isdisjoint(range(*place)):
                taken.update(range(*place))
                likely[place] = chance
        return likely

    def _chance(self, features: LayoutFeatures) -> float:
        if (chance := self._chances.get(features)) is None:
            chance = 0.0
            for level in _LEVELS:
                right, seen = self._right.get(features[:level], 0), self._seen.get(features[:level], 0)
                chance = (right + _PRIOR_WEIGHT * chance) / (seen + _PRIOR_WEIGHT)
            self._chances[features] = chance
        return chance

    def best_rule(self) -> tuple[str, str]:
        """The one opener and closer with the best F1, to show people what the model has found."""
        seen, right = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for opener, closers in (features for features in self._seen if len(features) == 2):
            for closer in closers:
                seen[opener, closer] += self._seen[opener, closers]
                right[opener, closer] += self._right[opener, closers]
        return max(seen, key=lambda rule: right[rule] / (seen[rule] + self._gold_count))


def layout_finding(train: Iterable[Example], held_out: Iterable[Example]) -> Finding | None:
    """Learn from a sample of `train` and score a sample of `held_out`. None if either has too few with spans."""
    training, scored = _sample(train), _sample(held_out)
    if min(sum(passage.gold_count > 0 for passage in side) for side in (training, scored)) < FEWEST_EXAMPLES:
        return None
    model = _LayoutModel(training)
    likely = {passage: model.likely(passage) for passage in training + scored}

    def counts_at(threshold: float, side: list[_CutContext]) -> np.ndarray:
        predicted = ({place for place, chance in likely[one].items() if chance >= threshold} for one in side)
        return np.array(list(map(_CutContext.counts, side, predicted)))

    best = max(_THRESHOLDS, key=lambda threshold: f1(counts_at(threshold, training).sum(0)))
    counts = pooled(counts_at(best, scored), (passage.text for passage in scored))
    score = Estimate(float(f1(counts.sum(0))), *bounds(counts, f1, vectorized=True).tolist())
    evidence = (
        "A model that sees only position, line starts and punctuation, and no question, has a span F1 of "
        f"{score} on {plural(len(scored), 'held-out example')}."
    )
    figures = score.figures("span_f1") | {"trained_on": len(training), "scored_on": len(scored)}
    if score.value < GIVEN_AWAY:
        is_clear = score.high < GIVEN_AWAY
        return Finding(
            name="layout",
            found=False if is_clear else None,
            headline=f"Layout {'does not' if is_clear else 'may'} give the answers away.",
            evidence=evidence,
            remedy="" if is_clear else "Release more examples to find out.",
            figures=figures,
        )
    opener, closer = model.best_rule()
    ruled = (
        {at for at, features in one.candidates.items() if features[0] == opener and closer in features[1]}
        for one in scored
    )
    by_rule = float(f1(np.sum(list(map(_CutContext.counts, scored, ruled)), 0)))
    is_by_lines = any("\n" in passage.text for passage in scored)
    joining = "Release with `--join-lines`, which takes the line breaks out, or have" if is_by_lines else "Have"
    rule = f" One rule scores {by_rule:.1f}: the text from {opener} to the next {closer}." if by_rule else ""
    return Finding(
        name="layout",
        found=True,
        headline="Layout gives the answers away.",
        evidence=evidence + rule,
        remedy=f"{joining} people mark the spans in passages where the same layout also holds text that is no answer.",
        figures=figures | {"rule_span_f1": round(by_rule, 2)},
    )


def _sample(examples: Iterable[Example]) -> list[_CutContext]:
    """A random sample, small enough to take a few seconds however long the contexts are."""
    chance, sample, gaps = random.Random(0), [], 0
    for example in nsmallest(MOST_EXAMPLES, (each for each in examples if each.labelled), lambda _: chance.random()):
        sample.append(passage := _CutContext(example))
        gaps += len(passage.gaps)
        if gaps >= MOST_GAPS and len(sample) >= 4 * FEWEST_EXAMPLES:
            break
    return sample
