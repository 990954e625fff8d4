"""Examples to a file in any format, with a count of what that format cannot hold."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.errors import BadRecord, SpanmillError
from ...core.fields import JsonObject
from ...core.prompt import Prompt, answering, asking
from ...core.records import Example
from ...core.text import sentences
from . import clean, multispanqa, own, squad
from .json_files import write_document, write_lines


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Callable[[Iterable[Example], Path, str], None]
    provenance: tuple[str, ...] = own.PROVENANCE
    """The fields that it holds beside id, question, context and spans."""
    trims_spans: bool = False
    has_offsets: bool = True
    """A format without them is only written, never read."""


def _write_parquet(examples: Iterable[Example], path: Path, version: str) -> None:
    from . import parquet  # pyarrow is slow to import

    parquet.write(map(own.encode, examples), path, version)


def _write_multispanqa(examples: Iterable[Example], path: Path, version: str) -> None:
    """Its version is a number, where that loses no digit."""
    numeric = re.fullmatch(r"\d+\.\d+", version) and str(float(version)) == version
    write_document(map(multispanqa.encode, examples), path, float(version) if numeric else version)


def _write_squad(examples: Iterable[Example], path: Path, version: str, *, states_possible: bool = True) -> None:
    write_document(squad.articles(examples, states_possible=states_possible), path, version)


def _messages(example: Example) -> JsonObject:
    """For fine-tuning a language model, with the prompt that `predict` and `benchmark` send.

    An example whose answer is withheld ends with the question: an empty reply would teach "no answer".
    """
    reply = [answering(example)] if example.labelled else []
    return {"id": example.id, "messages": [*Prompt().opening(), asking(example), *reply]}


def _with_sentences(example: Example) -> JsonObject:
    """ListReader's input: our layout, with the context's sentences and whether each holds part of the answer."""
    ends = [span.end for span in example.spans]

    def label(start: int, end: int) -> int | None:
        following = bisect_right(ends, start)
        return int(following < len(ends) and example.spans[following].start < end) if example.labelled else None

    cut = [
        {"start": start, "end": end, "text": example.context[start:end], "label": label(start, end)}
        for start, end in sentences(example.context)
    ]
    return own.encode(example) | {"sentences": cut}


_IN_SQUAD = (*own.ALWAYS_HELD, "url", "labels")
FORMATS = {
    "spanmill": Format(".json", lambda rows, path, version: write_document(map(own.encode, rows), path, version)),
    "jsonl": Format(".jsonl", lambda rows, path, _: write_lines(map(own.encode, rows), path)),
    "parquet": Format(".parquet", _write_parquet),
    "clean": Format(
        ".json", lambda rows, path, _: write_document(map(clean.encode, rows), path, None), own.ALWAYS_HELD
    ),
    "multispanqa": Format(".json", _write_multispanqa, (*own.ALWAYS_HELD, "answer_type", "structure"), True),
    "squad": Format(".json", _write_squad, _IN_SQUAD),
    "squad1": Format(".json", partial(_write_squad, states_possible=False), _IN_SQUAD),
    "listreader": Format(".jsonl", lambda rows, path, _: write_lines(map(_with_sentences, rows), path)),
    "chat": Format(
        ".jsonl", lambda rows, path, _: write_lines(map(_messages, rows), path), ("description",), has_offsets=False
    ),
}


def find_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise SpanmillError(f"No format is called {name!r}. Choose one of: {', '.join(FORMATS)}.")
    return FORMATS[name.lower()]


def write_examples(
    examples: Iterable[Example], path: Path, format: str = "spanmill", version: str = ""
) -> dict[str, int]:
    """Write the file whole or not at all, gzipped if a JSON file's name ends in `.gz`.

    Returns what the format could not hold, each with the number of examples that had it.
    """
    chosen = find_format(format)
    lost: Counter[str] = Counter()
    chosen.write(_checked(examples, chosen, lost), Path(path), version)
    return dict(lost)


def _checked(examples: Iterable[Example], chosen: Format, lost: Counter[str]) -> Iterator[Example]:
    left_out = [name for name in own.PROVENANCE if name not in chosen.provenance]
    for example in examples:
        end = 0
        for span in example.spans:
            if not end <= span.start < span.end == span.start + len(span.text) or not example.context.startswith(
                span.text, span.start
            ):
                message = f"example {example.id}: span {span.start}-{span.end} is misplaced or overlaps; correct it"
                raise BadRecord("wrong_offset", message)
            end = span.end
        if left_out:
            record = own.encode(example)
            in_meta = example.meta or () if "meta" in chosen.provenance else ()
            had = (name for name in left_out if record.get(name) not in (None, [], "", "dataset"))
            lost.update(name for name in had if name not in in_meta)
        if chosen.trims_spans and any(span.text != span.text.strip() for span in example.spans):
            lost["white space at the edge of a span"] += 1
        yield example
