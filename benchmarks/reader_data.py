"""Make the folders that the manual's reader tables are measured on.

    python benchmarks/reader_data.py DATA WORK

DATA holds qa/multispanqa-valid.json.gz, qa/cmqa-train.jsonl.gz and qa/cmqa-valid.jsonl.gz (CMQA's dev and test sets),
and qa/drop-spans.json.gz. WORK gets multispanqa, cmqa, cmqa-small and drop, each with a train and a test.
"""

import argparse
from collections import Counter
from pathlib import Path

from spanmill.baselines.label_errors import assign_folds
from spanmill.core.records import Example
from spanmill.dataset.copies.near_copies import LINKED_CONTEXTS, copy_groups
from spanmill.dataset.formats import write_examples
from spanmill.pipeline.modelling import read_dataset

SMALL_CMQA = 500
DROP_CHARACTERS = 700


def halves(examples: list[Example]) -> list[list[Example]]:
    """A context and its near-copies stay on one side."""
    folds = assign_folds(copy_groups((example.context for example in examples), LINKED_CONTEXTS), 2)
    return [[example for example, fold in zip(examples, folds, strict=True) if fold == half] for half in (0, 1)]


def short_and_shared(examples: list[Example]) -> list[Example]:
    """Those on short passages that have several questions."""
    asked = Counter(example.context for example in examples)
    return [each for each in examples if len(each.context) <= DROP_CHARACTERS and asked[each.context] > 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    files = given.data / "qa"
    cmqa = [read_dataset(files / f"cmqa-{name}.jsonl.gz") for name in ("train", "valid")]
    folders = {
        "multispanqa": halves(read_dataset(files / "multispanqa-valid.json.gz")),
        "cmqa": cmqa,
        "cmqa-small": [examples[:SMALL_CMQA] for examples in cmqa],
        "drop": halves(short_and_shared(read_dataset(files / "drop-spans.json.gz"))),
    }
    for name, sides in folders.items():
        for split, examples in zip(("train", "test"), sides, strict=True):
            write_examples(examples, given.work / name / f"{split}.json")
            print(f"{name}/{split}: {len(examples)} examples on {len({each.context for each in examples})} passages")


if __name__ == "__main__":
    main()
