"""Importing Markdown documents and pairing questions with them, against bare bm25s with the same tokenizer.

The peer gets the passages ready cut, and stores nothing. Each side runs in a process of its own, on every core.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import psutil

PASSAGES_IN_A_DOCUMENT = 50
OURS = """
import spanmill
with spanmill.Pipeline.create("workspace", "documents") as pipeline:
    pipeline.import_files("manual")
    pipeline.import_files("questions.txt", as_="questions")
    print(pipeline.select().items)
"""
PEER = """
import json, bm25s
from spanmill.dataset.retrieval.bm25 import tokenize
index = bm25s.BM25(csc_backend="scipy")
index.index([tokenize(json.loads(line)) for line in open("passages.jsonl")], show_progress=False)
questions = [tokenize(line) for line in open("questions.txt", encoding="utf-8")]
print(index.retrieve(questions, k=3, n_threads=-1, show_progress=False).documents.size)
"""


def write_inputs(folder: Path, passages: int, questions: int, chinese: bool) -> None:
    """Made-up words with Zipf's frequencies. A passage has about 100, and a question has 8 of one passage's."""
    draw, space = random.Random(0), "" if chinese else " "
    letters = [chr(code) for code in range(0x4E00, 0x5A00)] if chinese else "abcdefghijklmnopqrstuvwxyz"
    words = ["".join(draw.choices(letters, k=2 if chinese else draw.randint(3, 9))) for _ in range(50_000)]
    weights = list(accumulate(1 / (rank + 30) for rank in range(len(words))))
    asked, lines = set(draw.sample(range(passages), min(questions, passages))), []
    (folder / "manual").mkdir()
    with (folder / "passages.jsonl").open("w") as plain:
        for number in range(passages):
            chosen = draw.choices(words, cum_weights=weights, k=103)
            title, lead_in = space.join(chosen[:3]), space.join(chosen[3:63])
            entries = "".join(f"- {space.join(chosen[at : at + 10])}\n" for at in range(63, 103, 10))
            with (folder / "manual" / f"{number // PASSAGES_IN_A_DOCUMENT}.md").open("a", encoding="utf-8") as document:
                document.write(f"## {title}\n\n{lead_in}:\n\n{entries}\n")
            plain.write(json.dumps(f"{title}\n{lead_in}:\n\n{entries}") + "\n")
            lines += [space.join(draw.sample(chosen, 8)) + "?\n"] if number in asked else []
    (folder / "questions.txt").write_text("".join(lines), "utf-8")


def measure(name: str, program: str, folder: Path) -> float:
    """Prints the time, and the most memory that the process and its workers held together."""
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = psutil.Popen([sys.executable, "-c", program], cwd=folder, env=environment, stdout=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{name} failed")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name:<10}{seconds:7.1f} s{cpu:7.1f} CPU s{peak / 1e6:7.0f} MB{int(process.stdout.read()):9,} pairs")
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--questions", type=int, help="a tenth of the passages, unless given")
    parser.add_argument("--chinese", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), options.passages, options.questions or options.passages // 10, options.chinese)
        ratio = measure("spanmill", OURS, Path(scratch)) / measure("bm25s", PEER, Path(scratch))
    print(f"spanmill takes {ratio:.2f} times as long")
