"""What scoring costs: `select` under the recipe `lists` beside `clean`, on the same generated threads.

Four answers in five start with their question's words. Otherwise all would be off topic, and `lists` would have few
items to compare and store. Memory is the peak sum over the command and its workers.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import scale
from scale_corpus import Corpus

from spanmill.core.store.items import item_count
from spanmill.core.workspace import RECIPE_FILE, Workspace


def write_threads(path: Path, count: int) -> None:
    corpus = Corpus()
    with path.open("w", encoding="utf-8") as file:
        for thread in corpus.threads(count):
            for answer in thread["answers"]:
                if corpus.chance.random() < 0.8:
                    answer["text"] = f"{thread['question'][2:8]}，{answer['text']}"
            file.write(json.dumps(thread, ensure_ascii=False) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1_000_000)
    parser.add_argument("--before", type=Path, help="another version's build-dataset, to run `clean` as the peer")
    options = parser.parse_args()
    runs = [(scale.COMMAND, "clean"), (scale.COMMAND, "lists")]
    peer = None
    with tempfile.TemporaryDirectory() as scratch:
        threads, imported, folder = (Path(scratch, name) for name in ("threads.jsonl", "imported", "workspace"))
        write_threads(threads, options.threads)
        for command, recipe in [(options.before, "clean")] * bool(options.before) + runs:
            if command != scale.COMMAND or not imported.exists():
                scale.COMMAND = command
                shutil.rmtree(imported, ignore_errors=True)
                scale.run("init", imported)
                scale.run("import", "-w", imported, threads)
            shutil.copytree(imported, folder)
            (folder / RECIPE_FILE).write_text(f'recipe = "{recipe}"\n')
            cost = scale.run("select", "-w", folder)
            peer = peer or cost
            with Workspace(folder) as workspace:
                items = item_count(workspace)
            shutil.rmtree(folder)
            print(
                f"{recipe}{' before' * (command == options.before)}: {items:,} items, "
                f"{cost.seconds:.1f} s ({cost.seconds / peer.seconds:.2f}), "
                f"{cost.cpu_seconds:.1f} CPU s ({cost.cpu_seconds / peer.cpu_seconds:.2f}), "
                f"{cost.peak_bytes / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
