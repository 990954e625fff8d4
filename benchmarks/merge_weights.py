"""Fit the learned merge's starting weights to public crowds. It reads no expert's spans.

python benchmarks/merge_weights.py DATA [--write]

DATA holds crowd/NAME.marks.jsonl.gz. Without --write it only prints. With it, raise METHOD_VERSION in
core/store/verdicts.py too, so that workspaces are measured again.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from agreement_crowd import analyse, read_crowd

from spanmill.agreement import merge
from spanmill.agreement.merge.further_annotator import OUTCOMES, WEIGHTS

CROWDS = ("cast", "oei-careful", "oei-noisy", "pico", "torque")
WEAK_PRIOR = np.full(len(WEIGHTS), 1.0)


def fit_crowd(data: Path, name: str) -> np.ndarray:
    """From zero, so that today's weights play no part."""
    model = analyse(read_crowd(data, name), merge="majority").merger.further
    return model.fit(np.zeros((len(OUTCOMES), len(WEIGHTS))), WEAK_PRIOR)


def combine(fitted: Iterable[np.ndarray]) -> np.ndarray:
    """The crowds' mean, shrunk towards 0 where they differ: a good span looks different in each task."""
    fitted = np.array(list(fitted))
    mean, squared_error = fitted.mean(axis=0), fitted.var(axis=0, ddof=1) / len(fitted)
    return (mean * np.maximum(1 - squared_error / np.maximum(mean**2, 1e-12), 0)).round(2) + 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace agreement/merge/starting_weights.json")
    arguments = parser.parse_args()
    weights = combine(fit_crowd(arguments.data, name) for name in CROWDS)
    rows = {name: dict(zip(OUTCOMES, own, strict=True)) for name, own in zip(WEIGHTS, weights.T.tolist(), strict=True)}
    lines = ",\n".join(f"    {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    text = f'{{\n  "crowds": {json.dumps(CROWDS)},\n  "weights": {{\n{lines}\n  }}\n}}\n'
    print(text, end="")
    if arguments.write:
        Path(merge.__file__).with_name("starting_weights.json").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
