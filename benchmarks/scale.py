"""Import, select and release at two sizes, and release again after a change of kappa threshold.

Each step is the installed command in a process of its own. Memory is the peak sum over it and its workers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from scale_corpus import Corpus, marks_line

from spanmill.core.workspace import RECIPE_FILE, Workspace
from spanmill.dataset.manifest import read_manifest

COMMAND = Path(sys.executable).with_name("build-dataset")
AGAIN = "release again"


def run(*arguments: object) -> tuple[float, int]:
    """Seconds, and peak bytes."""
    with tempfile.TemporaryFile() as log:
        started, peak = time.perf_counter(), 0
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
    return seconds, peak


def write_marks(folder: Path, path: Path, count: int) -> None:
    with Workspace(folder) as workspace, path.open("w", encoding="utf-8") as file:
        items = workspace.db.execute("SELECT question, context FROM items ORDER BY id LIMIT ?", (count,))
        file.writelines(marks_line(*item) for item in items)


def measure(corpus: Corpus, size: int, annotated: float) -> dict[str, tuple[float, int]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, threads, marks = (Path(scratch, name) for name in ("workspace", "threads.jsonl", "marks.jsonl"))
        with threads.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(thread, ensure_ascii=False) + "\n" for thread in corpus.threads(size))
        run("init", folder)
        steps = {"import threads": run("import", "-w", folder, threads), "select": run("select", "-w", folder)}
        write_marks(folder, marks, round(annotated * size))
        steps["import annotations"] = run("import", "-w", folder, marks)
        steps["release"] = run("release", "-w", folder, "1.0")
        recipe = folder / RECIPE_FILE
        recipe.write_text(recipe.read_text("utf-8").replace("\nthreshold = 0.5\n", "\nthreshold = 0.6\n"), "utf-8")
        steps[AGAIN] = run("release", "-w", folder, "1.1")
        first, second = (read_manifest(folder / "releases" / version) for version in ("1.0", "1.1"))
    kept = {step["step"]: step["kept"] for step in first["funnel"]}
    print(
        f"{size:,} threads: {kept['answers']:,} answers, {kept['language']:,} pass the filters, "
        f"{kept['cap per question']:,} items, {first['agreement']['items']:,} annotated, {first['examples']:,} "
        f"released at threshold 0.5 and {second['examples']:,} at {second['settings']['agreement']['threshold']}"
    )
    for name, (seconds, peak) in steps.items():
        print(f"  {name:<20}{seconds:8.1f} s{peak / 1e6:8.0f} MB", flush=True)
    return steps


def first_run(steps: dict[str, tuple[float, int]]) -> float:
    return sum(seconds for name, (seconds, _) in steps.items() if name != AGAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1_000_000, help="the large size; the small one is a tenth")
    parser.add_argument("--annotated", type=float, default=0.02, help="annotated items a thread; CLEAN has 0.009")
    arguments = parser.parse_args()
    corpus = Corpus()
    small, large = (measure(corpus, size, arguments.annotated) for size in (arguments.threads // 10, arguments.threads))
    print(f"Ten times the threads take {first_run(large) / first_run(small):.1f} times as long (target: at most 12)")
    print(f"Peak memory is {max(peak for _, peak in large.values()) / 1e9:.2f} GB (target: under 2)")
    print(
        f"After a change of threshold, running again takes {large[AGAIN][0] / first_run(large):.3f} of the first run "
        f"(target: under 0.1); at the small size, {small[AGAIN][0] / first_run(small):.3f}"
    )


if __name__ == "__main__":
    main()
