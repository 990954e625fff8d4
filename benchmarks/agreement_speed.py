"""The gate against a loop over statsmodels, the merge against crowd-kit's Dawid-Skene, and the command's memory.

python benchmarks/agreement_speed.py DATA [--items 100000]

DATA holds crowd/cast.marks.jsonl.gz, which is repeated to the size asked for. Times are CPU seconds.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from agreement_crowd import ratings, read_crowd, tag_matrix
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from spanmill.agreement.analysis import Analysis
from spanmill.annotate.files import write_marks
from spanmill.core.records import AnnotatedItem

# About a word. This favours the peer: a task for every character would take it five times the time and memory.
CHARACTERS_PER_TASK = 5


def repeated(items: Sequence[AnnotatedItem], count: int) -> list[AnnotatedItem]:
    copies = ((number, items[number % len(items)]) for number in range(count))
    return [replace(one, item=replace(one.item, id=f"{number:08}")) for number, one in copies]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def statsmodels_loop(matrices: Sequence[np.ndarray], count: int) -> np.ndarray:
    """It is handed the tags ready-made, so only statsmodels is timed."""
    tables = (aggregate_raters(matrices[number % len(matrices)], n_cat=3)[0] for number in range(count))
    with np.errstate(invalid="ignore"):
        return np.array([fleiss_kappa(table) for table in tables])


def peak_megabytes(items: Sequence[AnnotatedItem]) -> float:
    """Of the whole command: reading the file, gating, merging and writing every item."""
    with tempfile.TemporaryDirectory() as scratch:
        marks, out = Path(scratch, "marks.jsonl"), Path(scratch, "items.jsonl")
        write_marks(items, marks)
        subprocess.run(
            [sys.executable, "-m", "spanmill", "agreement", marks, "--items", out], capture_output=True, check=True
        )
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, default=100_000)
    arguments = parser.parse_args()
    cast = read_crowd(arguments.data, "cast")
    items = repeated(cast, arguments.items)

    memory = peak_megabytes(items)
    print(f"Memory of `agreement` on {len(items):,} items: {memory:,.0f} MB (target: under 1,000)")

    from crowdkit.aggregation import DawidSkene

    matrices = [tag_matrix(one) for one in cast]
    ours, gate = timed(lambda: Analysis(items).gate)
    deciding, _ = timed(lambda: gate.verdicts)
    theirs, kappas = timed(lambda: statsmodels_loop(matrices, len(items)))
    np.testing.assert_allclose(gate.measures["kappa"], kappas, atol=1e-9)
    gate_ratio = theirs / (ours + deciding)
    print(
        f"Spans to verdicts: {ours + deciding:.1f} s; statsmodels loop: {theirs:.1f} s; {gate_ratio:.1f}x (target: 10)"
    )

    tenth = items[: len(items) // 10]
    table = ratings(tenth, CHARACTERS_PER_TASK)
    theirs, _ = timed(lambda: DawidSkene().fit_predict(table))
    ours, _ = timed(lambda: Analysis(tenth).merged)
    merge_ratio = theirs / ours
    print(f"Merge of {len(tenth):,}: {ours:.1f} s; Dawid-Skene: {theirs:.1f} s; {merge_ratio:.1f}x (target: 1)")
    ours, _ = timed(lambda: Analysis(items).merged)
    print(f"Merge of all {len(items):,}: {ours:.1f} s; {theirs / ours:.1f}x as fast as Dawid-Skene on a tenth")
    return int(memory >= 1000 or gate_ratio < 10 or merge_ratio < 1)


if __name__ == "__main__":
    sys.exit(main())
