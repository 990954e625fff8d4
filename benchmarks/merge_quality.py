"""Merged crowd spans against experts' spans: from all annotators, from two, and in pilots of 20 items.

python benchmarks/merge_quality.py DATA [--draws 4]

DATA holds crowd/NAME.marks.jsonl.gz and crowd/NAME.gold.jsonl.gz. Scores are exact / character F1.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from agreement_crowd import (
    Offsets,
    against,
    analyse,
    f1,
    first,
    merged,
    offsets,
    ratings,
    read_crowd,
    read_experts,
    shuffled,
    tally,
)
from crowdkit.aggregation import DawidSkene

from spanmill.core.intervals import bounds
from spanmill.core.records import AnnotatedItem

TARGETS = {"oei-noisy": (58.0, 77.5), "oei-careful": (67.0, 85.0), "pico": (54.0, 70.0), "cast": (0, 0)}
PILOT_ITEMS, PILOTS_A_DRAW = 20, 5


def dawid_skene(items: Sequence[AnnotatedItem]) -> list[Offsets]:
    """Over characters, inside or outside; a run of characters inside is a span."""
    table = ratings(items)
    inside = iter(DawidSkene().fit_predict(table.assign(label=(table["label"] < 2).astype(int))).sort_index())
    found = []
    for annotated in items:
        places = np.flatnonzero([not character.isspace() for character in annotated.item.context])
        turns = np.flatnonzero(np.diff([next(inside) for _ in places], prepend=0, append=0)).reshape(-1, 2)
        found.append([(places[start], places[end - 1] + 1) for start, end in turns])
    return found


def show(label: str, scores: Sequence[float]) -> None:
    print(f"  {label:<34}{scores[0]:4.1f} / {scores[1]:4.1f}", flush=True)


def measure(data: Path, name: str, draws: int) -> np.ndarray:
    items, experts = read_crowd(data, name), read_experts(data, name)
    known = [one for one in items if one.item.id in experts]

    def tallies(sets: Sequence[Sequence[AnnotatedItem]], method: str) -> np.ndarray:
        return np.vstack([against(experts, some, merged(analyse(some, merge=method))) for some in sets])

    print(f"{name}: {len(known)} items with experts' spans")
    rows = {method: tallies([items], method) for method in ("intersection", "union", "majority", "learned")}
    for method, counts in rows.items():
        show(method, f1(counts))
    show("Dawid-Skene", f1(against(experts, known, dawid_skene(known))))
    paired = np.stack([rows["learned"], rows["majority"]], axis=1)
    low, high = bounds(paired[paired.any(axis=(1, 2))], lambda sums: f1(sums[:1]) - f1(sums[1:]))
    show("learned less majority, 95% from", low)
    show("  to", high)

    answers = {"experts": [spans for one in known for spans in experts[one.item.id]]}
    answers["the crowd"] = [offsets(work.spans) for one in known for work in one.annotations]
    for method in ("majority", "learned"):
        answers[method] = [one.spans for one in analyse(items, merge=method).decisions() if one.id in experts]
    print("  spans an answer:", ", ".join(f"{who} {np.mean(list(map(len, own))):.1f}" for who, own in answers.items()))

    orders, chance = [shuffled(items, 3, seed) for seed in range(draws)], random.Random(0)
    alone = [against(experts, some, [offsets(one.annotations[0].spans) for one in some]) for some in orders]
    show("one annotator", f1(np.vstack(alone)))
    for annotators in (2, 3):
        sets = [first(some, annotators) for some in orders]
        checked = [[one for one in some if one.item.id in experts] for some in sets]
        pilots = [chance.sample(some, PILOT_ITEMS) for some in checked * PILOTS_A_DRAW]
        for method in ("majority", "learned"):
            show(f"{annotators} annotators, {method}", f1(tallies(sets, method)))
            show("  in pilots of 20 items", f1(tallies(pilots, method)))
    return f1(rows["learned"])


def measure_without_experts(data: Path, name: str, draws: int) -> None:
    """Two annotators are merged, and a third stands in for the expert."""
    print(f"{name}: two annotators against a third")
    orders, chance = [shuffled(read_crowd(data, name), 3, seed) for seed in range(draws)], random.Random(0)
    pilots = [chance.sample(some, PILOT_ITEMS) for some in orders * PILOTS_A_DRAW]
    for method in ("majority", "learned"):
        for label, sets in ((method, orders), ("  in pilots of 20 items", pilots)):
            rows = [
                tally(
                    some,
                    merged(analyse(first(some, 2), merge=method)),
                    [[offsets(one.annotations[2].spans)] for one in some],
                )
                for some in sets
            ]
            show(label, f1(np.vstack(rows)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=4, help="of two or three annotators an item")
    arguments = parser.parse_args()
    missed = [(measure(arguments.data, name, arguments.draws) < target).any() for name, target in TARGETS.items()]
    measure_without_experts(arguments.data, "torque", arguments.draws)
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
