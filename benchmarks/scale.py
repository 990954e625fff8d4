"""The whole job at two sizes: from many threads of which few are annotated, and from many annotated items.

Each step is the installed command in a process of its own. Memory is the peak sum over it and its workers.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from scale_corpus import Corpus, marks_line

from spanmill.core.workspace import RECIPE_FILE, Workspace
from spanmill.dataset.manifest import read_manifest

COMMAND = Path(sys.executable).with_name("build-dataset")
GATE_AND_RELEASE, AGAIN = "gate and release", "release again"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def cpu_so_far() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(*arguments: object) -> Cost:
    with tempfile.TemporaryFile() as log:
        started, cpu_before, peak = time.perf_counter(), cpu_so_far(), 0
        process = psutil.Popen([COMMAND, *map(str, arguments)], stdout=log, stderr=log)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                process.wait(0.1)
            except (psutil.NoSuchProcess, psutil.TimeoutExpired, subprocess.TimeoutExpired):
                continue
        seconds = time.perf_counter() - started
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode())
    return Cost(seconds, cpu_so_far() - cpu_before, peak)


def write_marks(folder: Path, path: Path, count: int) -> None:
    with Workspace(folder) as workspace, path.open("w", encoding="utf-8") as file:
        items = workspace.db.execute("SELECT question, context FROM items ORDER BY id LIMIT ?", (count,))
        file.writelines(marks_line(*item) for item in items)


def release_again(folder: Path) -> Cost:
    recipe = folder / RECIPE_FILE
    recipe.write_text(recipe.read_text("utf-8").replace("\nthreshold = 0.5\n", "\nthreshold = 0.6\n"), "utf-8")
    return run("release", "-w", folder, "1.1")


def from_threads(corpus: Corpus, size: int, annotated: float) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, threads, marks = (Path(scratch, name) for name in ("workspace", "threads.jsonl", "marks.jsonl"))
        with threads.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(thread, ensure_ascii=False) + "\n" for thread in corpus.threads(size))
        run("init", folder)
        steps = {"import threads": run("import", "-w", folder, threads), "select": run("select", "-w", folder)}
        write_marks(folder, marks, round(annotated * size))
        steps["import annotations"] = run("import", "-w", folder, marks)
        steps["release"] = run("release", "-w", folder, "1.0")
        steps[AGAIN] = release_again(folder)
        first, second = (read_manifest(folder / "releases" / version) for version in ("1.0", "1.1"))
    kept = {step["step"]: step["kept"] for step in first["funnel"]}
    print(
        f"{size:,} threads: {kept['answers']:,} answers, {kept['language']:,} pass the filters, "
        f"{kept['cap per question']:,} items, {first['agreement']['items']:,} annotated, {first['examples']:,} "
        f"released at threshold 0.5 and {second['examples']:,} at {second['settings']['agreement']['threshold']}"
    )
    return shown(steps)


def from_items(corpus: Corpus, size: int) -> dict[str, Cost]:
    """The gate runs within the first release, as it does for a user who asks for nothing else."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, marks = Path(scratch, "workspace"), Path(scratch, "marks.jsonl")
        with marks.open("w", encoding="utf-8") as file:
            file.writelines(marks_line(*item) for item in corpus.items(size))
        run("init", folder)
        steps = {"import annotations": run("import", "-w", folder, marks)}
        steps[GATE_AND_RELEASE] = run("release", "-w", folder, "1.0", "--rescue")
        steps[AGAIN] = release_again(folder)
        first, second = (read_manifest(folder / "releases" / version) for version in ("1.0", "1.1"))
    print(f"{size:,} annotated items: {first['examples']:,} released, then {second['examples']:,} at threshold 0.6")
    return shown(steps)


def shown(steps: dict[str, Cost]) -> dict[str, Cost]:
    for name, (seconds, cpu_seconds, peak) in steps.items():
        print(f"  {name:<20}{seconds:8.1f} s{cpu_seconds:8.1f} s of CPU{peak / 1e6:8.0f} MB", flush=True)
    return steps


def first_run(steps: dict[str, Cost]) -> float:
    return sum(cost.seconds for name, cost in steps.items() if name != AGAIN)


def show_peak(steps: dict[str, Cost], target: int) -> None:
    print(f"Peak memory is {max(cost.peak_bytes for cost in steps.values()) / 1e9:.2f} GB (target: under {target})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = "the large size, or 0 to skip; the small one is a tenth"
    parser.add_argument("--threads", type=int, default=1_000_000, help=sizes)
    parser.add_argument("--annotated", type=float, default=0.02, help="annotated items a thread; CLEAN has 0.009")
    parser.add_argument("--items", type=int, default=1_000_000, help=f"annotated items: {sizes}")
    arguments = parser.parse_args()
    if threads := arguments.threads:
        corpus = Corpus()
        small, large = (from_threads(corpus, size, arguments.annotated) for size in (threads // 10, threads))
        print(
            f"Ten times the threads take {first_run(large) / first_run(small):.1f} times as long (target: at most 12)"
        )
        show_peak(large, 2)
        print(
            f"After a change of threshold, running again takes {large[AGAIN].seconds / first_run(large):.3f} of the "
            f"first run (target: under 0.1); at the small size, {small[AGAIN].seconds / first_run(small):.3f}"
        )
    if items := arguments.items:
        corpus = Corpus()
        small, large = (from_items(corpus, size) for size in (items // 10, items))
        growth = large[GATE_AND_RELEASE].cpu_seconds / small[GATE_AND_RELEASE].cpu_seconds
        print(f"Ten times the items take {growth:.1f} times the CPU time to gate and release (target: at most 12)")
        show_peak(large, 1)


if __name__ == "__main__":
    main()
