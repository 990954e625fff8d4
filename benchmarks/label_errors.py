"""How many labels, damaged on purpose, `rank labels` puts into the top tenth of its ranking.

    python benchmarks/label_errors.py cmqa-train.jsonl.gz WORK [FLAGS OF `rank labels`]

In 5% of the examples one span is dropped, or shifted by up to three characters. The models are trained on the damaged
file. Everything is kept in WORK, so the same command resumes.
"""

import argparse
import json
import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from spanmill.cli.main import main as build_dataset
from spanmill.core.progress import SILENT
from spanmill.core.records import Example, Span
from spanmill.dataset.formats import write_examples
from spanmill.pipeline.modelling import read_dataset

SHIFTS = (-3, -2, -1, 1, 2, 3)


def damage(examples: list[Example], share: float, seed: int) -> tuple[list[Example], dict[str, str]]:
    """The examples with one span changed in `share` of them, and what was done to each of those."""
    chance = random.Random(seed)
    rows = [row for row, example in enumerate(examples) if example.spans]
    damaged, done = list(examples), {}
    for turn, row in enumerate(chance.sample(rows, round(share * len(examples)))):
        example = examples[row]
        others = list(example.spans)
        span = others.pop(chance.randrange(len(others)))
        moves = _moves(span, others, example.context) if turn % 2 else []
        damaged[row] = replace(example, spans=tuple(sorted([*others, chance.choice(moves)] if moves else others)))
        done[example.id] = "shifted" if moves else "dropped"
    return damaged, done


def _moves(span: Span, others: list[Span], context: str) -> list[Span]:
    """Wherever the span can go and leave a sound example."""
    places = ((span.start + shift, span.end + shift) for shift in SHIFTS)
    return [
        Span.cut(context, start, end)
        for start, end in places
        if start >= 0
        and end <= len(context)
        and context[start:end].strip()
        and not any(start < other.end and other.start < end for other in others)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a labelled dataset file")
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="chooses the damage")
    given, flags = parser.parse_known_args()
    examples, done = damage(read_dataset(given.data, SILENT), 0.05, given.seed)
    damaged, ranking = given.work / "damaged.json", given.work / "suspects.jsonl"
    write_examples(examples, damaged)
    if build_dataset(["rank", "labels", str(damaged), "--out", str(ranking), *flags]):
        sys.exit(1)
    top = [json.loads(line)["id"] for line in ranking.read_text("utf-8").splitlines()][: len(examples) // 10]
    found = Counter(done[id] for id in top if id in done)
    for kind, count in Counter(done.values()).items():
        print(f"{kind}: {found[kind]} of {count}")
    print(f"In the top tenth: {found.total()} of {len(done)}, {found.total() / len(done):.0%} (target: at least 50%)")


if __name__ == "__main__":
    main()
