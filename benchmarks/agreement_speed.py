"""Kappa against a loop over statsmodels, the merge against crowd-kit's Dawid-Skene, and the command's memory.

python benchmarks/agreement_speed.py DATA [--items 20000] [--command-only]

DATA holds crowd/cast.marks.jsonl.gz, which is repeated to the size asked for. Times are CPU seconds.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from agreement_crowd import ratings, read_crowd
from statsmodels.stats.inter_rater import fleiss_kappa

from spanmill.agreement.analysis import Analysis
from spanmill.annotate.files import write_marks
from spanmill.core.records import AnnotatedItem

# About a word. This favours the peer: a task for every character would take it five times the time and memory.
CHARACTERS_PER_TASK = 5


def repeated(items: Sequence[AnnotatedItem], count: int) -> Iterator[AnnotatedItem]:
    copies = ((number, items[number % len(items)]) for number in range(count))
    return (replace(one, item=replace(one.item, id=f"{number:08}")) for number, one in copies)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def statsmodels_loop(items: Sequence[AnnotatedItem]) -> np.ndarray:
    """From the same spans, with each table counted by NumPy, which is far faster than `aggregate_raters`."""
    spaces, kappas = np.array([chr(code).isspace() for code in range(sys.maxunicode + 1)]), []
    for one in items:
        inked = np.flatnonzero(~spaces[np.frombuffer(one.item.context.encode("utf-32-le"), "<u4")])
        table = np.zeros((3, len(inked)))
        for work in one.annotations:
            reach = 0
            for start, end in inked.searchsorted([(span.start, span.end) for span in sorted(work.spans)]).tolist():
                if begins := reach <= start < end:
                    table[0, start] += 1
                table[1, max(start + begins, reach) : end] += 1
                reach = max(reach, end * (start < end))
        table[2] = len(one.annotations) - table[0] - table[1]
        with np.errstate(invalid="ignore"):
            kappas.append(fleiss_kappa(table.T))
    return np.array(kappas)


def run_command(items: Iterable[AnnotatedItem]) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole command: reading the file, gating, merging and writing every item."""
    with tempfile.TemporaryDirectory() as scratch:
        marks, out = Path(scratch, "marks.jsonl"), Path(scratch, "items.jsonl")
        write_marks(items, marks)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "spanmill", "agreement", marks, "--items", out], capture_output=True, check=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, after.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--command-only", action="store_true", help="no peers, which hold every item in memory")
    arguments = parser.parse_args()
    cast = read_crowd(arguments.data, "cast")
    for count in (arguments.items // 10, arguments.items):
        seconds, memory = run_command(repeated(cast, count))
        print(f"`agreement` on {count:,} items: {seconds:.0f} s, {memory:,.0f} MB (target: under 1,000)", flush=True)
    if arguments.command_only:
        return int(memory >= 1000)

    from crowdkit.aggregation import DawidSkene

    items = list(repeated(cast, arguments.items))
    ours, measures = timed(lambda: Analysis.of(items).measure())
    theirs, kappas = timed(lambda: statsmodels_loop(items))
    np.testing.assert_allclose(measures["kappa"], kappas, atol=1e-9)
    kappa_ratio = theirs / ours
    print(f"Spans to kappas: {ours:.1f} s; statsmodels loop: {theirs:.1f} s; {kappa_ratio:.1f}x (target: 4)")

    tenth = items[: len(items) // 10]
    table = ratings(tenth, CHARACTERS_PER_TASK)
    theirs, _ = timed(lambda: DawidSkene().fit_predict(table))
    ours, _ = timed(lambda: list(Analysis.of(tenth).decisions()))
    merge_ratio = theirs / ours
    print(f"Gate, merge and trust of {len(tenth):,}: {ours:.1f} s; Dawid-Skene: {theirs:.1f} s; {merge_ratio:.1f}x")
    return int(memory >= 1000 or kappa_ratio < 4 or merge_ratio < 1)


if __name__ == "__main__":
    sys.exit(main())
