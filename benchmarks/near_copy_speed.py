"""Near-copy removal against a plain datasketch MinHashLSH script, on one core, on texts with planted copies."""

import argparse
import time
from collections.abc import Callable

from datasketch import MinHash, MinHashLSH
from scale_corpus import CHANGES, Corpus

from spanmill.core.recipe.select import SelectSettings
from spanmill.core.text import comparable
from spanmill.dataset.copies.near_copies import CopyRule, copy_groups

THRESHOLD = SelectSettings().copy_threshold


def ours(texts: list[str]) -> set[int]:
    return {row for row, first in enumerate(copy_groups(texts, CopyRule(THRESHOLD))) if row != first}


def datasketch(texts: list[str]) -> set[int]:
    """The same cleaning, trigrams, threshold and 128 hashes, through datasketch's own bulk interface."""
    cleaned = map(comparable, texts)
    grams = ({text[start : start + 3].encode() for start in range(len(text) - 2)} for text in cleaned)
    index, removed = MinHashLSH(THRESHOLD, num_perm=128), set()
    for row, minhash in enumerate(MinHash.generator(grams, num_perm=128)):
        if index.query(minhash):
            removed.add(row)
        else:
            index.insert(row, minhash)
    return removed


def measure(remove: Callable[[list[str]], set[int]], texts: list[str], originals: int) -> tuple[float, float]:
    started = time.process_time()
    removed = remove(texts)
    seconds = time.process_time() - started
    found = sum(row >= originals for row in removed)
    recall = found / (len(texts) - originals)
    print(f"{remove.__name__:<12}{seconds:7.2f} CPU s, recall {recall:.2%}, {len(removed) - found:,} originals removed")
    return seconds, recall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=100_000, help="a tenth of them are planted copies")
    size = parser.parse_args().texts
    corpus, changes = Corpus(), list(CHANGES.values())
    originals = [corpus.text() for _ in range(size - size // 10)]
    copies = [changes[row % len(changes)](text, corpus.chance) for row, text in enumerate(originals[: size // 10])]
    (our_time, our_recall), (their_time, their_recall) = (
        measure(remove, originals + copies, len(originals)) for remove in (ours, datasketch)
    )
    print(f"{their_time / our_time:.1f} times as fast (target: at least 5)")
    print(f"Recall {100 * (our_recall - their_recall):+.2f} points (target: no lower)")


if __name__ == "__main__":
    main()
