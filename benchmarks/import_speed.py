"""Import a generated Posts.xml, CSV table or JSON Lines table, beside a peer that does the least on the same file.

Each side is a process of its own. CPU time and peak memory are summed over it and its workers.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

import psutil
from scale_corpus import Corpus

COMMAND = Path(sys.executable).with_name("build-dataset")
_ITERPARSE = """
import sys
from lxml import etree
{}
for _, row in etree.iterparse(sys.argv[1], tag="row", resolve_entities=False):
    text(row.get("Body"))
    row.clear()
    while row.getprevious() is not None:
        del row.getparent()[0]
"""
POSTS_PEERS = {
    "iterparse, our html_text": _ITERPARSE.format("from spanmill.crawl.parsing.text import html_text as text"),
    "iterparse, lxml's text": _ITERPARSE.format(
        "import lxml.html\ntext = lambda b: lxml.html.fromstring(b).text_content()"
    ),
}
_PANDAS = """
import sqlite3, sys, pandas
db = sqlite3.connect(sys.argv[1] + ".db")
for chunk in pandas.{}, chunksize=50_000):
    chunk.to_sql("answers", db, if_exists="append")
"""
TABLE_PEERS = {
    "csv": {"pandas into SQLite": _PANDAS.format("read_csv(sys.argv[1]")},
    "jsonl": {"pandas into SQLite": _PANDAS.format("read_json(sys.argv[1], lines=True")},
}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak: int


def measure(*command: object) -> Cost:
    with tempfile.TemporaryFile() as log:
        before, started, peak = _children_cpu(), time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired, subprocess.TimeoutExpired):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                process.wait(0.2)
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode())
    return Cost(time.perf_counter() - started, _children_cpu() - before, peak)


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def write_posts(path: Path, size: int) -> None:
    """Two questions to three answers, some of them long after their question. A body has about 900 characters."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 8))) for _ in range(5000)]
    sentences = [" ".join(chance.choices(words, k=chance.randint(8, 30))).capitalize() + "." for _ in range(20_000)]
    shapes = (
        *["<p>{} {}</p>\n\n"] * 4,
        '<p>{} <a href="https://example.org/a" rel="nofollow">link</a> <em>so</em> {}</p>\n\n',
        "<ul>\n<li>{}</li>\n<li><strong>Then</strong> {}</li>\n</ul>\n\n",
        "<pre><code>{}\n    {}\n</code></pre>\n\n",
    )
    questions: list[int] = []
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<posts>\n')
        for number in range(1, size + 1):
            if not questions or chance.random() < 0.4:
                questions.append(number)
                kind = f'PostTypeId="1" Title="{chance.choice(sentences)[:70]}?" Tags="|{chance.choice(words)}|"'
            else:
                parent = chance.choice(questions if chance.random() < 0.2 else questions[-50:])
                kind = f'PostTypeId="2" ParentId="{parent}"'
            blocks = (
                shape.format(*chance.choices(sentences, k=2))
                for shape in chance.choices(shapes, k=chance.randint(1, 6))
            )
            file.write(
                f'  <row Id="{number}" {kind} CreationDate="2020-01-27T20:09:32.720" Score="{chance.randint(-1, 30)}" '
                f'Body={quoteattr("".join(blocks))} OwnerUserId="{chance.randint(1, size)}" CommentCount="2" '
                'LastActivityDate="2021-03-05T19:51:01.263" ContentLicense="CC BY-SA 4.0" />\n'
            )
        file.write("</posts>\n")


def _table_rows(size: int) -> Iterator[dict[str, Any]]:
    rows = (
        {"question": thread["question"], "answer": answer["text"], "likes": answer["likes"], "url": thread["url"]}
        for thread in Corpus().threads(size)
        for answer in thread["answers"]
    )
    return islice(rows, size)


def write_table(path: Path, size: int) -> None:
    """A row for each answer, in Chinese, with two answers to a question on average."""
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in _table_rows(size))
        else:
            writer = csv.DictWriter(file, ["question", "answer", "likes", "url"])
            writer.writeheader()
            writer.writerows(_table_rows(size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["posts", *TABLE_PEERS])
    parser.add_argument("--size", type=int, default=1_000_000, help="posts or rows")
    parser.add_argument("--other", type=Path, help="the build-dataset of another version, as one more peer for a table")
    arguments = parser.parse_args()
    is_posts = arguments.kind == "posts"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "Posts.xml" if is_posts else f"table.{arguments.kind}")
        (write_posts if is_posts else write_table)(path, arguments.size)
        print(f"{arguments.size:,} records in {path.stat().st_size / 1e6:,.0f} MB")
        costs = {}
        for name, command in (("spanmill", COMMAND), ("the other version", arguments.other)):
            if command:
                measure(command, "init", Path(scratch, name))
                costs[name] = measure(command, "import", "-w", Path(scratch, name), path)
        for name, program in (POSTS_PEERS if is_posts else TABLE_PEERS[arguments.kind]).items():
            costs[name] = measure(sys.executable, "-c", program, path)
    ours = costs["spanmill"]
    for name, cost in costs.items():
        print(
            f"{name:<26}{cost.seconds:7.1f} s{cost.cpu:7.1f} CPU s{cost.peak / 1e6:6.0f} MB   spanmill's rate is "
            f"{cost.seconds / ours.seconds:.2f} of it by the clock, {cost.cpu / ours.cpu:.2f} by CPU time"
        )


if __name__ == "__main__":
    main()
