"""Merged crowd spans against experts' spans, and how well a failing item's cure is foretold.

python benchmarks/merge_quality.py DATA [--halves 20]

DATA holds crowd/NAME.marks.jsonl.gz and crowd/NAME.gold.jsonl.gz. Scores are exact / character F1.
"""

import argparse
import random
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from agreement_crowd import ratings, read_crowd
from crowdkit.aggregation import DawidSkene

from spanmill.agreement.analysis import Analysis
from spanmill.core.files import InputFile
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import AnnotatedItem, Example
from spanmill.dataset.formats import read_examples

TARGETS = {"oei-noisy": (58.0, 77.5), "oei-careful": (67.0, 85.0), "pico": (54.0, 70.0)}
Spans = Sequence[Sequence[int]]


def inked(context: str, spans: Spans) -> set[tuple[int, ...]]:
    return {tuple(at for at in range(start, end) if not context[at].isspace()) for start, end in spans} - {()}


def score(items: Sequence[AnnotatedItem], merged: Sequence[Spans], gold: Mapping[str, Spans]) -> np.ndarray:
    return f1([(one.item.context, ours, gold[one.item.id]) for one, ours in zip(items, merged, strict=True)])


def f1(rows: Sequence[tuple[str, Spans, Spans]]) -> np.ndarray:
    spans = [(inked(context, ours), inked(context, theirs)) for context, ours, theirs in rows]
    characters = [(set().union(*ours), set().union(*theirs)) for ours, theirs in spans]
    return np.array(
        [200 * sum(len(a & b) for a, b in sets) / sum(len(a) + len(b) for a, b in sets) for sets in (spans, characters)]
    )


def merge(items: Sequence[AnnotatedItem], method: str = "learned") -> list[Spans]:
    return [
        decision.spans for decision in Analysis(items, AgreementSettings.model_validate({"merge": method})).decisions()
    ]


def dawid_skene(items: Sequence[AnnotatedItem]) -> list[Spans]:
    """Over characters, inside or outside; a run of characters inside is a span."""
    table = ratings(items)
    inside = iter(DawidSkene().fit_predict(table.assign(label=(table["label"] < 2).astype(int))).sort_index())
    merged = []
    for annotated in items:
        places = np.flatnonzero([not character.isspace() for character in annotated.item.context])
        turns = np.flatnonzero(np.diff([next(inside) for _ in places], prepend=0, append=0)).reshape(-1, 2)
        merged.append([(places[start], places[end - 1] + 1) for start, end in turns])
    return merged


def show_cures(items: Sequence[AnnotatedItem], chance: random.Random) -> None:
    """Gate on three of an item's annotators, then add a real fourth."""
    drawn = [(one.item, chance.sample(one.annotations, 4)) for one in items * 10 if len(one.annotations) > 3]
    before, after = (Analysis(AnnotatedItem(item, tuple(work[:size])) for item, work in drawn).gate for size in (3, 4))
    for cure in ("annotator", "adjudicator"):
        cured = after.gave("pass")[before.cures == cure]
        share = len(cured) / before.gave("fail").sum()
        print(f"  cure {cure:<17}{share:.0%} of failing items; a fourth annotator makes {cured.mean():.0%} pass")


def show_cast(data: Path) -> None:
    """CAsT has no single gold, so the crowd's merge is scored against each expert's own spans."""
    items, experts = read_crowd(data, "cast"), read_crowd(data, "cast-experts")
    place = {(one.item.id, one.item.context): index for index, one in enumerate(items)}
    rows = [
        (place[key], [(span.start, span.end) for span in work.spans])
        for one in experts
        if (key := (one.item.id, one.item.context)) in place
        for work in one.annotations
    ]
    print(f"cast, {len({index for index, _ in rows})} items against each expert")
    for method in ("majority", "union", "intersection", "learned"):
        merged = merge(items, method)
        exact, characters = f1([(items[index].item.context, merged[index], spans) for index, spans in rows])
        print(f"  {method:<22}{exact:4.1f} / {characters:4.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--halves", type=int, default=20)
    arguments = parser.parse_args()
    missed = False
    for name, target in TARGETS.items():
        items, chance = read_crowd(arguments.data, name), random.Random(0)
        examples = read_examples(InputFile(arguments.data / "crowd" / f"{name}.gold.jsonl.gz"))
        gold = {one.id: [(span.start, span.end) for span in one.spans] for one in examples if isinstance(one, Example)}
        methods = ("majority", "union", "intersection", "learned")
        rows = {"Dawid-Skene": score(items, dawid_skene(items), gold)}
        rows |= {method: score(items, merge(items, method), gold) for method in methods}
        halves = [chance.sample(items, len(items) // 2) for _ in range(arguments.halves)]
        scores = np.array([score(half, merge(half), gold) for half in halves])
        rows |= {"  random halves, mean": scores.mean(0), "  their deviation": scores.std(0), "target": target}
        print(name)
        for label, (exact, characters) in rows.items():
            print(f"  {label:<22}{exact:4.1f} / {characters:4.1f}")
        show_cures(items, chance)
        missed |= bool((rows["learned"] < target).any())
    show_cast(arguments.data)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
