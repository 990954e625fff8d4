"""Placing quotes, against LangExtract's resolver (`pip install langextract`) and against the first occurrence.

Each example's own span texts are the quotes. An example is right if all its spans, and no others, get their offsets.
"""

import argparse
import logging
import random
import time
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path

from langextract.core.data import Extraction
from langextract.core.tokenizer import RegexTokenizer, Tokenizer, UnicodeTokenizer
from langextract.resolver import Resolver

from spanmill import Example
from spanmill.core.files import InputFile
from spanmill.core.quotes import place_quotes
from spanmill.dataset.formats import read_examples

Offsets = list[tuple[int, int]]
RESOLVER = Resolver()


def spanmill(context: str, quotes: list[str]) -> Offsets:
    return [(span.start, span.end) for span in place_quotes(context, quotes).spans]


def first_occurrence(context: str, quotes: list[str]) -> Offsets:
    return sorted((at, at + len(quote)) for quote in quotes if (at := context.find(quote)) >= 0)


def langextract(tokenizer: Tokenizer, lesser: bool, context: str, quotes: list[str]) -> Offsets:
    extractions = [Extraction("answer", quote) for quote in quotes]
    aligned = RESOLVER.align(extractions, context, 0, 0, accept_match_lesser=lesser, tokenizer_inst=tokenizer)
    return sorted({(at.start_pos, at.end_pos) for each in aligned if (at := each.char_interval)})


PLACERS: dict[str, Callable[[str, list[str]], Offsets]] = {
    "spanmill": spanmill,
    "first occurrence": first_occurrence,
    "LangExtract, defaults": partial(langextract, RegexTokenizer(), True),
    # The most accurate of the four combinations of these two settings.
    "LangExtract, tuned": partial(langextract, UnicodeTokenizer(), False),
}


def exact(example: Example, others: list[str], chance: random.Random) -> list[str]:
    return [span.text for span in example.spans]


def careless(example: Example, others: list[str], chance: random.Random) -> list[str]:
    """Another case and width, and a quote from another example that is not in this context."""
    foreign = next(
        text for text in chance.sample(others, len(others[:50])) if text.lower() not in example.context.lower()
    )
    return [*(unicodedata.normalize("NFKC", span.text).upper() for span in example.spans), foreign]


def slipped(example: Example, others: list[str], chance: random.Random) -> list[str]:
    """Each quote of eight characters or more loses one from its middle."""
    texts = (span.text for span in example.spans)
    return [text[: len(text) // 2] + text[len(text) // 2 + (len(text) >= 8) :] for text in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a labelled dataset file")
    parser.add_argument("--examples", type=int, default=1000)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    entries = read_examples(InputFile(arguments.data))
    examples = [entry for entry in entries if isinstance(entry, Example) and entry.spans][: arguments.examples]
    texts = [span.text for example in examples for span in example.spans]
    gold = [[(span.start, span.end) for span in example.spans] for example in examples]
    for quoting in (exact, careless, slipped):
        chance = random.Random(0)
        cases = [(example.context, quoting(example, texts, chance)) for example in examples]
        print(f"\n{len(cases):,} examples, {quoting.__name__} quotes")
        seconds = {}
        for name, place in PLACERS.items():
            for case in cases[:20]:  # Libraries load on first use.
                place(*case)
            started = time.process_time()
            placed = [place(*case) for case in cases]
            seconds[name] = time.process_time() - started
            right = sum(found == wanted for found, wanted in zip(placed, gold, strict=True)) / len(gold)
            ratio = seconds[name] / seconds["spanmill"]
            print(f"{name:<32}{right:7.1%} right {1e6 * seconds[name] / len(cases):8.0f} µs each {ratio:7.1f} x")


if __name__ == "__main__":
    main()
