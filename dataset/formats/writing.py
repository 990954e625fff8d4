"""Writing examples in any format, and counting what that format cannot hold."""

import gzip
import io
import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ...core.errors import BadRecord, SpanmillError
from ...core.executor import batched
from ...core.fields import JsonObject
from ...core.output import replacing, to_json, writing
from ...core.prompt import Prompt, answering, asking
from ...core.records import Example
from ...core.text import sentences
from . import own, squad, tagged

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode

Write = Callable[[Iterable[Example], Path, str], None]
"""A format's writer. It takes the examples, the file's path and the dataset's version."""


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Write
    provenance: tuple[str, ...] = own.PROVENANCE
    """The fields that the format holds beside id, question, context and spans."""
    trims_spans: bool = False
    has_offsets: bool = True
    """A format without offsets can only be written, not read."""


def _write_document(records: Iterable[JsonObject], path: Path, version: str | float | None) -> None:
    """Write one JSON document with a record on each line, so that files can be compared line by line."""
    with _output(path) as file:
        file.write('{"data": [' if version is None else f'{{"version": {_encode(version)}, "data": [')
        separator = "\n"
        for record in records:
            file.write(separator + _encode(record))
            separator = ",\n"
        file.write("\n]}\n")


def write_lines(records: Iterable[JsonObject], path: Path) -> None:
    with _output(path) as file:
        file.writelines(_encode(record) + "\n" for record in records)


@contextmanager
def _output(path: Path) -> Iterator[IO[str]]:
    if path.suffix.lower() != ".gz":
        with writing(path) as file:
            yield file
        return
    with (
        replacing(path) as scratch,
        scratch.open("wb") as raw,
        io.TextIOWrapper(gzip.GzipFile("", "wb", 6, raw, mtime=0), "utf-8", "backslashreplace", "") as file,
    ):
        yield file


def _document(records: Callable[[Iterable[Example]], Iterable[JsonObject]]) -> Write:
    return lambda examples, path, version: _write_document(records(examples), path, version)


def _lines(encode: Callable[[Example], JsonObject]) -> Write:
    return lambda examples, path, version: write_lines(map(encode, examples), path)


def _write_parquet(examples: Iterable[Example], path: Path, version: str) -> None:
    """`meta` is written as JSON text, since its keys and types may differ from row to row."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, whole, number = pa.string(), pa.int64(), pa.float64()
    types = {"kappa": number, "trust": number, "document_start": whole, "document_page": whole}
    types |= {"confidences": pa.list_(number), "parts": pa.list_(text), "labels": pa.list_(text)}
    types["spans"] = pa.list_(pa.struct({"start": whole, "end": whole, "text": text}))
    names = ("id", "question", "context", "spans", *own.PROVENANCE)
    schema = pa.schema({name: types.get(name, text) for name in names})
    rows = (row | {"meta": to_json(row["meta"])} if "meta" in row else row for row in map(own.encode, examples))
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema.with_metadata({"version": version})) as writer:
        for batch in batched(rows, 5000):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))


def _write_multispanqa(examples: Iterable[Example], path: Path, version: str) -> None:
    """MultiSpanQA's version is a number, so it is written as one unless that would lose a digit."""
    numeric = re.fullmatch(r"\d+\.\d+", version) and str(float(version)) == version
    _write_document(map(tagged.encode_multispanqa, examples), path, float(version) if numeric else version)


def _write_clean(examples: Iterable[Example], path: Path, version: str) -> None:
    _write_document(map(tagged.encode_clean, examples), path, None)


def _messages(example: Example) -> JsonObject:
    """The example as a chat for fine-tuning, with the prompt that `predict` and `benchmark` send.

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
    "spanmill": Format(".json", _document(partial(map, own.encode))),
    "jsonl": Format(".jsonl", _lines(own.encode)),
    "parquet": Format(".parquet", _write_parquet),
    "clean": Format(".json", _write_clean, own.ALWAYS_HELD),
    "multispanqa": Format(".json", _write_multispanqa, (*own.ALWAYS_HELD, "answer_type", "structure"), True),
    "squad": Format(".json", _document(squad.articles), _IN_SQUAD),
    "squad1": Format(".json", _document(partial(squad.articles, states_possible=False)), _IN_SQUAD),
    "listreader": Format(".jsonl", _lines(_with_sentences)),
    "chat": Format(".jsonl", _lines(_messages), ("description",), has_offsets=False),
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
            is_in_order = end <= span.start < span.end == span.start + len(span.text)
            if not (is_in_order and example.context.startswith(span.text, span.start)):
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
