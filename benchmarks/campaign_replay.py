"""Real crowds, replayed as campaigns: what gold buys, and whether forecasts and audits hold the truth.

python benchmarks/campaign_replay.py DATA [--draws 20] [gold] [forecasts] [audit]

DATA is as for merge_quality.py. The experts' spans stand in for gold and for the audit's reviewer. Each draw takes
the gold items, the pilot and the order of each item's annotators at random. It exits 1 if the audit's intervals hold
the truth less than 93% of the time.
"""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from agreement_crowd import WITH_GOLD, against, f1, first, merged, offsets, read_crowd, read_experts, shuffled

from spanmill.agreement.analysis import Analysis
from spanmill.agreement.audit import Audited, estimate_audit
from spanmill.agreement.forecast import forecast_designs
from spanmill.agreement.gold import GoldItem, score_on_gold, who_passes
from spanmill.agreement.verdicts import expected_quality
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import AnnotatedItem, Span

GOLD_ITEMS = {"oei-noisy": (50, 150), "oei-careful": (50, 150), "pico": (20,)}
PILOT_ITEMS = {"oei-noisy": 50, "oei-careful": 50, "pico": 10}
AUDIT_SIZES, AUDITS_A_DRAW = (20, 50, 200), 25
LEAST_COVERAGE = 93


class Crowd:
    def __init__(self, data: Path, name: str) -> None:
        self.name, self.items, self.experts = name, read_crowd(data, name), read_experts(data, name)

    def answer(self, annotated: AnnotatedItem) -> tuple[Span, ...]:
        return spans_of(annotated, self.experts[annotated.item.id][0])

    def deal(self, seed: int, gold_items: int) -> tuple[list[GoldItem], list[str], list[AnnotatedItem]]:
        """The gold, the better half of the people on it, and the other items in a random order."""
        items = shuffled(self.items, 3, seed)
        random.Random(seed).shuffle(items)
        gold = [GoldItem(one, self.answer(one)) for one in items[:gold_items]]
        return gold, who_passes(score_on_gold(gold), 0, 0.5), items[gold_items:]

    def outcome(self, items: Sequence[AnnotatedItem], analysis: Analysis) -> tuple[float, float]:
        """The items that pass, in per cent, and their exact F1."""
        passed = analysis.gate.gave("pass")
        rows = against(self.experts, items, merged(analysis))[passed]
        return 100 * passed.mean(), f1(rows)[0] if passed.any() else np.nan


def spans_of(annotated: AnnotatedItem, spans: Sequence[Sequence[int]]) -> tuple[Span, ...]:
    return tuple(Span.cut(annotated.item.context, *span) for span in spans)


def given_to(items: Sequence[AnnotatedItem], qualified: Collection[str], size: int) -> list[AnnotatedItem]:
    """Where too few of an item's real annotators have qualified, others fill in."""
    ordered = (sorted(one.annotations, key=lambda work: work.annotator not in qualified) for one in items)
    return [AnnotatedItem(one.item, tuple(own[:size])) for one, own in zip(items, ordered, strict=True)]


def show_gold(crowd: Crowd, draws: int) -> None:
    """Two of the better half and the quality gate, against the papers' method and at its exact F1."""
    for gold_items in GOLD_ITEMS[crowd.name]:
        rows, held = [], []
        for seed in range(draws):
            gold, qualified, items = crowd.deal(seed, gold_items)
            papers = crowd.outcome(items, Analysis.of(first(items, 3), AgreementSettings(merge="majority")))
            settings = AgreementSettings(gate="quality", threshold=papers[1] / 100)
            analysis = Analysis.of(given_to(items, qualified, 2), settings, gold=gold)
            ours, error = crowd.outcome(items, analysis), np.nan
            if expected := expected_quality(analysis.gate):
                low, high = expected["passed"]["interval"]
                error = expected["passed"]["f1"] - ours[1]
                held.append(low <= ours[1] <= high)
            # Each gold item costs the lead's own annotation, and those of everyone who is tested on it.
            rows.append(
                (papers[0], ours[0], ours[1] - papers[1], error, sum(len(one.annotations) + 1 for one, _ in gold))
            )
        theirs, ours, lead, error, cost = np.nanmean(rows, axis=0)
        before, after = 300 / theirs, 200 / ours
        spread, at_5000 = np.nanstd(rows, axis=0)[2], 5000 * before / (5000 * after + cost)
        print(f"  {gold_items} gold items, which cost {cost:.0f} annotations")
        print(f"    annotations an example: {after:.1f} against {before:.1f}, which is {before / after:.1f}x")
        print(f"    with the gold: {at_5000:.1f}x for 5,000 examples; it pays from {cost / (before - after):.0f}")
        print(f"    exact F1 less the papers': {lead:+.1f} (standard deviation {spread:.1f})")
        print(f"    the expected F1 is off by {error:+.1f}, and its interval holds {np.mean(held):.0%}")


def show_forecasts(crowd: Crowd, draws: int) -> None:
    """From the gold and a pilot of three annotators, against the design's outcome on all the other items."""
    found = defaultdict(list)
    for seed in range(draws):
        gold, qualified, items = crowd.deal(seed, GOLD_ITEMS[crowd.name][0])
        pilot, items = first(items[: PILOT_ITEMS[crowd.name]], 3), items[PILOT_ITEMS[crowd.name] :]
        for design in forecast_designs(pilot, gold, AgreementSettings(), qualified=qualified):
            work = given_to(items, qualified, design.annotations)
            if design.design == "checked_model":  # No crowd here began from a model's spans.
                answered = [one for one in work if one.annotations[0].spans]
                rows = against(crowd.experts, answered, [offsets(one.annotations[0].spans) for one in answered])
                real = 100 * len(answered) / len(work), f1(rows)[0]
            else:
                settings = AgreementSettings(**design.settings["agreement"])
                real = crowd.outcome(
                    work, Analysis.of(work, settings, annotators_per_item=design.annotations, gold=gold)
                )
            for name, forecast, truth in zip(("kept", "exact F1"), (design.kept, design.exact_f1), real, strict=True):
                if forecast and not np.isnan(truth):
                    value, low, high = forecast
                    found[design.design, name].append((truth, value - truth, high - low, 100 * (low <= truth <= high)))
    for (design, name), rows in found.items():
        line = (
            "  {:<14}{:<9} is {:4.1f}; the forecast is off by {:+4.1f}, and its range is {:2.0f} wide and holds {:.0f}%"
        )
        print(line.format(design, name, *np.mean(rows, axis=0)))


def show_audit(crowd: Crowd, draws: int) -> float:
    """Samples of two releases: all merged answers, and the most trusted quarter, which is nearly all right on a careful
    crowd. Each is taken to be large, so samples are drawn with replacement. Gives the lowest coverage."""
    items = first(shuffled(crowd.items, 3, 0), 3)
    analysis, chance, lowest = Analysis.of(items), random.Random(0), 100.0
    examples = [
        Audited(spans_of(one, spans), crowd.answer(one), "train", "annotators")
        for one, spans in zip(items, merged(analysis), strict=True)
    ]
    trusted = np.argsort(-analysis.gate.measures["trust"], kind="stable")
    for label, share in (("all items", 1), ("the most trusted", 0.25)):
        release = [examples[at] for at in trusted[: round(share * len(items))] if examples[at].drawn]
        truth = estimate_audit(release, {}).overall
        for size in AUDIT_SIZES:
            rows = []
            for _ in range(draws * AUDITS_A_DRAW):
                part = estimate_audit(chance.choices(release, k=size), {("train", "annotators"): 10**6}).overall
                pairs = (part.wholly_right, truth.wholly_right.value), (part.exact_f1, truth.exact_f1.value)
                rows.append([(100 * (low <= real <= high), (high - low) / 2) for (_, low, high), real in pairs])
            (right_held, right_reach), (f1_held, f1_reach) = np.mean(rows, axis=0)
            lowest = min(lowest, right_held, f1_held)
            print(
                f"  {label:<17}{size:4} audited: wholly right {truth.wholly_right.value:.0f} ± {right_reach:.0f}, held "
                f"{right_held:.1f}%; exact F1 {truth.exact_f1.value:.0f} ± {f1_reach:.0f}, held {f1_held:.1f}%"
            )
    return lowest


PARTS = {"gold": show_gold, "forecasts": show_forecasts, "audit": show_audit}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--draws", type=int, default=20)
    arguments, coverages = parser.parse_args(), []
    for name in WITH_GOLD:
        print(name, flush=True)
        crowd = Crowd(arguments.data, name)
        coverages += filter(None, [PARTS[part](crowd, arguments.draws) for part in arguments.parts])
    return int(min(coverages, default=100) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
