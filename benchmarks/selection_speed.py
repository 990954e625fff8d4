"""What scoring costs: `select` under the recipe `lists` beside `clean`, on the same generated threads.

Four answers in five start with their question's words. Otherwise all would be off topic, and `lists` would have few
items to compare and store. Memory is the peak sum over the command and its workers.
"""

import argparse
import json
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

import scale
from scale_corpus import Corpus

from spanmill.core.store.items import item_count
from spanmill.core.workspace import RECIPE_FILE, Workspace


class UnrepeatedCorpus(Corpus):
    """Its clauses are spliced from two, or they would recur so often that most would count as boilerplate."""

    def text(self) -> str:
        clauses = self.chance.choices(self._clauses, k=self.chance.randint(5, 19))
        return "".join(one[: len(one) // 2] + other[len(other) // 2 :] for one, other in pairwise(clauses)).strip()


def write_threads(path: Path, count: int) -> None:
    corpus = UnrepeatedCorpus()
    with path.open("w", encoding="utf-8") as file:
        for thread in corpus.threads(count):
            for answer in thread["answers"]:
                if corpus.chance.random() < 0.8:
                    answer["text"] = f"{thread['question'][2:-2]}，{answer['text']}"
            file.write(json.dumps(thread, ensure_ascii=False) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1_000_000)
    size, peer = parser.parse_args().threads, None
    with tempfile.TemporaryDirectory() as scratch:
        threads, imported, folder = (Path(scratch, name) for name in ("threads.jsonl", "imported", "workspace"))
        write_threads(threads, size)
        scale.run("init", imported)
        scale.run("import", "-w", imported, threads)
        for recipe in ("clean", "lists"):
            shutil.copytree(imported, folder)
            (folder / RECIPE_FILE).write_text(f'recipe = "{recipe}"\n')
            cost = scale.run("select", "-w", folder)
            peer = peer or cost
            with Workspace(folder) as workspace:
                items = item_count(workspace)
            shutil.rmtree(folder)
            print(
                f"{recipe}: {items:,} items, {cost.seconds:.1f} s ({cost.seconds / peer.seconds:.2f}), "
                f"{cost.cpu_seconds:.1f} CPU s ({cost.cpu_seconds / peer.cpu_seconds:.2f}), "
                f"{cost.peak_bytes / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
