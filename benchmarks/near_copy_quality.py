"""What near-copy finding joins among LCQMC's question pairs, and finds among copies planted in CMQA's contexts."""

import argparse
import gzip
import json
import random
from pathlib import Path

from scale_corpus import CHANGES

from spanmill.core.recipe.select import SelectSettings
from spanmill.dataset.copies.near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, SAME_QUESTIONS, CopyRule, copy_groups


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().strip().split("\n")


def questions(data: Path) -> None:
    """All questions are grouped at once, so a pair that a third question links counts as joined."""
    pairs = [line.strip().split("\t") for line in lines(data / "questions/lcqmc-dev.tsv.gz")]
    for purpose, likeness in (("removal", SAME_QUESTIONS), ("splits", LINKED_QUESTIONS)):
        groups = copy_groups([question for pair in pairs for question in pair[:2]], likeness)
        for label, meaning in (("1", "same-meaning"), ("0", "different-meaning")):
            joined = [groups[2 * row] == groups[2 * row + 1] for row, pair in enumerate(pairs) if pair[2] == label]
            target = " (target: under 1%)" * (purpose == "removal" and label == "0")
            print(f"LCQMC, {purpose}: joins {_share(joined)} {meaning} pairs{target}")


def contexts(data: Path) -> None:
    rows = [line for name in ("train", "valid") for line in lines(data / f"qa/cmqa-{name}.jsonl.gz")]
    originals = list(dict.fromkeys(json.loads(row)["context"] for row in rows))
    chance = random.Random(0)
    for purpose, likeness in (("removal", CopyRule(SelectSettings().copy_threshold)), ("splits", LINKED_CONTEXTS)):
        groups = copy_groups(originals, likeness)
        print(f"CMQA, {purpose}: joins {_share([row != first for row, first in enumerate(groups)])} real contexts")
        for name, change in CHANGES.items():
            groups = copy_groups(originals + [change(text, chance) for text in originals], likeness)
            found = [first == groups[row + len(originals)] for row, first in enumerate(groups[: len(originals)])]
            print(f"  finds {_share(found)} copies that differ in {name} (target: at least 95%)")


def _share(flags: list[bool]) -> str:
    return f"{sum(flags):,} of {len(flags):,} ({sum(flags) / len(flags):.2%})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with questions/lcqmc-dev.tsv.gz and qa/cmqa-*.jsonl.gz")
    folder = parser.parse_args().data
    questions(folder)
    contexts(folder)
