"""The quality to expect of the merged examples, from the few items whose answer is known."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.records import AnnotatedItem
from ...core.store.verdicts import Decision, KnownAnswer
from ..gate import Gate
from ..metrics.arrays import Array, figure
from ..metrics.intervals import intervals
from ..sources import AnnotationSource

LEAST_CHECKS = 10
_MOST_TEAMS = 5

Merge = tuple[list[list[int]], float]
"""An item's merged spans and its trust."""


class Check(NamedTuple):
    """One item's merged answer beside its known one."""

    kind: str
    trust: float
    f1: float
    """Exact span F1, from 0 to 1."""


def merge_gold(source: AnnotationSource) -> dict[str, list[Merge]]:
    """Everyone meets a gold item, so its annotators are dealt into teams of the usual size, and each is merged."""
    teams = [team for done, _ in source.gold() for team in _teams(done, source.annotators_per_item)]
    merges = defaultdict(list)
    for team, merge in zip(teams, source.analysis.merge_others(teams), strict=True):
        merges[team.item.id].append(merge)
    return merges


def _teams(done: AnnotatedItem, size: int) -> Iterator[AnnotatedItem]:
    order = np.random.default_rng(len(done.item.context)).permutation(len(done.annotations))
    for first in range(0, len(order) - size + 1, size)[:_MOST_TEAMS]:
        yield AnnotatedItem(done.item, tuple(done.annotations[index] for index in order[first : first + size]))


def check_answers(
    source: AnnotationSource, gold: Mapping[str, Sequence[Merge]], find: Callable[[str], Decision | None]
) -> list[Check]:
    """For each gold or adjudicated item whose annotators gave it a merged answer."""
    checks = []
    for known in source.known_answers():
        decision = find(known.id) if known.kind == "adjudicated" else None
        merges = gold.get(known.id, ())
        if decision and decision.verdict in ("pass", "fail"):
            merges = [(decision.spans, decision.trust)]
        if scores := [(trust, _exact_f1(spans, known)) for spans, trust in merges if spans]:
            checks.append(Check(known.kind, *np.mean(scores, axis=0).tolist()))
    return checks


def _exact_f1(spans: list[list[int]], known: KnownAnswer) -> float:
    """White space around a span does not count."""
    right = {(span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip())) for span in known.spans}
    return 2 * len(right.intersection(map(tuple, spans))) / (len(spans) + len(right))


def expected_quality(gate: Gate, checks: Sequence[Check]) -> dict[str, Any] | None:
    """An example's mean exact F1 against such known answers, in per cent, for the items that a release would take.

    The known items are seldom a fair sample: adjudicators see only failures. So F1 is fitted as a line in trust,
    and read off at the mean trust of the released items (a regression estimator; Cochran 1977, chapter 7).
    """
    trust, passed = gate.measures["trust"], gate.gave("pass")
    if len(checks) < LEAST_CHECKS or not passed.any():
        return None
    groups = {"passed": passed, "rescuable": gate.rescuable, "with_rescued": passed | gate.rescuable}
    means = {name: trust[rows].mean() for name, rows in groups.items() if rows.any()}
    x, y = np.array([(check.trust, check.f1) for check in checks]).T
    terms = np.stack([np.ones(len(x)), x, y, x * x, x * y])

    def statistics(totals: Array) -> dict[str, Array]:
        x, y, xx, xy = totals[1:] / totals[0]
        # Where the known items' trust hardly varies, the slope falls back to 1: trust is itself an expected F1.
        slope = (xy - x * y + 1e-4) / (xx - x * x + 1e-4)
        return {name: 100 * np.clip(y + slope * (mean - x), 0, 1) for name, mean in means.items()}

    found, ends = statistics(terms.sum(axis=1)), intervals(terms, statistics, 1)
    kinds = [check.kind for check in checks]
    return {"gold_items": kinds.count("gold"), "adjudicated_items": kinds.count("adjudicated")} | {
        name: {"f1": figure(found[name], 1), "interval": ends[name]} if name in found else None for name in groups
    }
