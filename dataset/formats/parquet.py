"""Writing Parquet files, a batch at a time."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.fields import JsonObject
from ...core.output import replacing, to_json

_BATCH = 5000
_SPAN = pa.struct({"start": pa.int64(), "end": pa.int64(), "text": pa.string()})
_SCHEMA = pa.schema(
    dict.fromkeys(("id", "question", "context"), pa.string())
    | {"spans": pa.list_(_SPAN), "origin": pa.string(), "kappa": pa.float64(), "confidences": pa.list_(pa.float64())}
    | dict.fromkeys(("url", "site", "subject", "answer_type", "structure"), pa.string())
    | dict.fromkeys(("description", "author", "author_url", "licence"), pa.string())
    | {"trust": pa.float64(), "parts": pa.list_(pa.string())}
    | dict.fromkeys(("document", "headings", "question_origin"), pa.string())
    | dict.fromkeys(("document_start", "document_page"), pa.int64())
    | {"split": pa.string(), "meta": pa.string(), "labels": pa.list_(pa.string())}
)


def write(records: Iterable[JsonObject], path: Path, version: str) -> None:
    """`meta` is written as JSON text, since its keys and types may differ from row to row."""
    remaining = (record | {"meta": to_json(record["meta"])} if "meta" in record else record for record in records)
    with replacing(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA.with_metadata({"version": version})) as writer:
        while batch := list(islice(remaining, _BATCH)):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, _SCHEMA))
