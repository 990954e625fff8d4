"""What each gate yields, how well trust is calibrated, and what the next 100 annotations buy.

python benchmarks/gate_yield.py DATA [--draws 4] [yield] [calibration] [expected] [cures] [scores]

DATA is as for merge_quality.py. Each draw takes three of an item's annotators at random; the rest stay hidden.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from agreement_crowd import (
    WITH_GOLD,
    against,
    analyse,
    f1,
    first,
    item_f1,
    merged,
    offsets,
    read_crowd,
    read_experts,
    shuffled,
    tally,
)
from scipy.stats import spearmanr

from spanmill.agreement.annotators import assess
from spanmill.agreement.calibration import KnownMerge, regression_terms
from spanmill.agreement.sources import FileSource
from spanmill.agreement.verdicts import expected_quality
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import AnnotatedItem, Span, final_offsets

KNOWN_ITEMS, SAMPLES_A_DRAW = 30, 25
CURED_SHARE = 0.2
"""Of the failing items."""


class Draw:
    """One choice of annotators, gated and scored against the experts."""

    def __init__(self, items: Sequence[AnnotatedItem], experts: dict, annotators: int = 3) -> None:
        self.items, self.experts, self.seen = items, experts, first(items, annotators)
        analysis = analyse(self.seen)
        self.gate, self.spans = analysis.gate, merged(analysis)
        self.trust, self.rows = self.gate.measures["trust"], against(experts, items, self.spans)

    def known(self, at: int) -> Sequence[float]:
        item = self.items[at].item
        answer = final_offsets(Span.cut(item.context, *span) for span in self.experts[item.id][0])
        return regression_terms([KnownMerge(item.id, answer, self.spans[at], self.trust[at])])[0]


def most(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:count]


def show_yield(draws: Sequence[Draw]) -> None:
    found = defaultdict(list)
    for draw in draws:
        passed, rescued = draw.gate.gave("pass"), draw.gate.rescuable
        choices = {
            "every item": draw.gate.gave("pass", "fail"),
            "kappa above 0.5": passed,
            "with the rescued": passed | rescued,
            "  the rescued alone": rescued,
            "trust, as many as kappa": most(draw.trust, passed.sum()),
            "trust, as many as with rescue": most(draw.trust, (passed | rescued).sum()),
        }
        choices |= {f"trust above {bar}": draw.trust > bar for bar in (0.2, 0.3)}
        spans = np.array([len(spans) for spans in draw.spans])
        for label, chosen in choices.items():
            share, several = 100 * len(spans[chosen]) / len(spans), 100 * np.mean(spans[chosen] > 1)
            found[label].append([share, *f1(draw.rows[chosen]), several])
    for label, rows in found.items():
        line = "  {:<31}keeps {:3.0f}%, F1 {:4.1f} / {:4.1f}, {:3.0f}% with several spans"
        print(line.format(label, *np.mean(rows, axis=0)))


def show_calibration(draws: Sequence[Draw]) -> None:
    """In fifths by trust: the F1 against the hidden annotators, careful or not, and against the experts."""
    rows = []
    for draw in draws:
        for one, spans, trust, expert in zip(draw.items, draw.spans, draw.trust, item_f1(draw.rows), strict=True):
            if spans and (hidden := [[offsets(work.spans)] for work in one.annotations[3:]]):
                rows.append((trust, item_f1(tally([one] * len(hidden), [spans] * len(hidden), hidden)).mean(), expert))
    fifths = np.array([part.mean(axis=0) for part in np.array_split(np.array(sorted(rows, key=lambda row: row[0])), 5)])
    for label, values in zip(("trust", "hidden annotators", "experts"), fifths.T, strict=True):
        print(f"  {label:<31}" + "".join(f"{value:6.2f}" for value in values))


def show_expected(draws: Sequence[Draw]) -> None:
    """The experts' answers to a few items stand in for gold, or, among the failing items, for an adjudicator's."""
    random = np.random.default_rng(0)
    for kind, verdicts in (("gold", ("pass", "fail")), ("adjudicated", ("fail",))):
        rows = []
        for draw in draws * SAMPLES_A_DRAW:
            pool = np.flatnonzero(draw.gate.gave(*verdicts) & (draw.trust > 0))
            known = [draw.known(at) for at in random.choice(pool, KNOWN_ITEMS, replace=False)]
            found, truth = expected_quality(draw.gate, known)["passed"], f1(draw.rows[draw.gate.gave("pass")])[0]
            low, high = found["interval"]
            rows.append((found["f1"] - truth, high - low, 100 * (low <= truth <= high)))
        line = "  from {} {:<12} items: off by {:+.1f} on average; the interval is {:.0f} wide and holds {:.0f}%"
        print(line.format(KNOWN_ITEMS, kind, *np.mean(rows, axis=0)))


def show_cures(draws: Sequence[Draw]) -> None:
    """An example counts as right by its exact F1 against the experts.

    The annotator is a real fourth one. The simulated adjudicator keeps the drawn spans that the experts have.
    """
    found, passing = defaultdict(list), defaultdict(list)
    for draw in draws:
        after, before = Draw(draw.items, draw.experts, 4), draw.gate
        right = [
            {span for work in one.annotations for span in offsets(work.spans)} & set(draw.experts[one.item.id][0])
            for one in draw.seen
        ]
        failed = np.flatnonzero(before.gave("fail") & (after.gate.measures["raters"] == 4))
        for cure in ("annotator", "adjudicator"):
            passing[cure] += after.gate.gave("pass")[failed][before.cures[failed] == cure].tolist()
        for rescuing in (False, True):
            gate = replace(before, rescuing=rescuing)
            rescued = rescuing & gate.rescuable
            had = item_f1(draw.rows) * rescued
            for cure, gains, value in (
                ("annotations", gate.annotator_gains, item_f1(after.rows) * (after.gate.gave("pass") | rescued) - had),
                ("adjudications", gate.adjudicator_gains, item_f1(against(draw.experts, draw.items, right)) - had),
            ):
                value, count = value[failed], round(CURED_SHARE * len(failed))
                orders = (slice(None), most(-gate.measures["kappa"][failed], count), most(gains[failed], count))
                found[cure + ", with rescue" * rescuing].append([100 * value[order].mean() for order in orders])
    for label, rows in found.items():
        line = "  right examples for 100 {:<27} at random {:5.1f}, lowest kappa {:5.1f}, highest gain {:5.1f}"
        print(line.format(label, *np.mean(rows, axis=0)))
    for cure, passed in passing.items():
        share = len(passed) / sum(map(len, passing.values()))
        print(f"  cure {cure:<12}{share:.0%} of failing items; a fourth annotator makes {np.mean(passed):.0%} pass")


def show_scores(draws: Sequence[Draw]) -> None:
    """Whether an annotator's score ranks them as the experts would."""
    found = []
    for draw in draws:
        source, rows = FileSource((("draw", one) for one in draw.seen), AgreementSettings()), defaultdict(list)
        for one in draw.seen:
            for work in one.annotations:
                rows[source.pseudonyms[work.annotator]].append(against(draw.experts, [one], [offsets(work.spans)]))
        judged = [record for record in assess(source) if record.items >= 10]
        truth = [f1(np.vstack(rows[record.annotator]))[1] for record in judged]
        found.append(spearmanr([record.f1 for record in judged], truth)[0])
    print(f"  Spearman's rho of annotators' scores with their F1 against the experts: {np.mean(found):.2f}")


PARTS = {
    "yield": show_yield,
    "calibration": show_calibration,
    "expected": show_expected,
    "cures": show_cures,
    "scores": show_scores,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--draws", type=int, default=4)
    arguments = parser.parse_args()
    for name in (*WITH_GOLD, "cast"):
        items, experts = read_crowd(arguments.data, name), read_experts(arguments.data, name)
        # CAsT has just three annotators an item, so nothing is left to draw or to hide.
        draws = [Draw(shuffled(items, 3, seed), experts) for seed in range(1 if name == "cast" else arguments.draws)]
        print(name, flush=True)
        for part in arguments.parts:
            if name != "cast" or part == "yield":
                PARTS[part](draws)


if __name__ == "__main__":
    main()
