"""How many actions it takes to mark a dataset's own spans, on our screen and in Label Studio's editor.

    python benchmarks/marking_actions.py FILE...

It counts the shortest way, for someone who makes no mistake. An action is a click, a double click, a key, or either
end of a drag, and the submit is one. An exact aim is an end of a drag that must land on one character's edge.
In Label Studio's editor every span is a drag with two exact aims.
"""

import argparse
from collections import Counter
from pathlib import Path

from spanmill import Example
from spanmill.annotate.studio.server.boundaries import boundaries
from spanmill.core.files import InputFile
from spanmill.dataset.formats import read_examples

# Each way to mark one span: its actions, and its exact aims. By character, one key comes first.
WAYS = {"click": (1, 0), "double click": (1, 0), "drag": (2, 0), "by character": (3, 2)}


def ways(example: Example) -> list[str]:
    words, phrases = boundaries(example.context)
    starts, ends, found = {start for start, _ in words}, {end for _, end in words}, []
    for span in example.spans:
        start, end = span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip())
        if (start, end) in phrases:
            found.append("click")
        elif (start, end) in words:
            found.append("double click")
        else:
            found.append("drag" if start in starts and end in ends else "by character")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    for path in parser.parse_args().files:
        examples = [one for one in read_examples(InputFile(path)) if isinstance(one, Example) and one.spans]
        used = Counter(way for example in examples for way in ways(example))
        spans, items = used.total(), len(examples)
        actions, aims = (sum(WAYS[way][column] * count for way, count in used.items()) / items for column in (0, 1))
        print(f"{path.name}: {items:,} items, {spans / items:.2f} spans each")
        print("  " + ", ".join(f"{way} {used[way] / spans:.0%}" for way in WAYS))
        before = 2 * spans / items
        print(f"  an item: {before + 1:.1f} -> {actions + 1:.1f} actions, {before:.1f} -> {aims:.1f} exact aims")


if __name__ == "__main__":
    main()
