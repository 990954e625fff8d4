"""Records in Parquet files, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import BadFile
from ...core.fields import Record
from ...core.files import InputFile
from ...core.output import replacing

_BATCH = 5000
_SPAN = pa.struct({"start": pa.int64(), "end": pa.int64(), "text": pa.string()})
_SCHEMA = pa.schema(
    dict.fromkeys(("id", "question", "context"), pa.string())
    | {"spans": pa.list_(_SPAN), "origin": pa.string(), "kappa": pa.float64(), "confidences": pa.list_(pa.float64())}
    | dict.fromkeys(("url", "site", "subject", "answer_type", "structure"), pa.string())
    | dict.fromkeys(("description", "author", "author_url", "licence"), pa.string())
    | {"trust": pa.float64(), "parts": pa.list_(pa.string())}
)


def write(records: Iterable[Record], path: Path, version: str) -> None:
    remaining = iter(records)
    with replacing(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA.with_metadata({"version": version})) as writer:
        while batch := list(islice(remaining, _BATCH)):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, _SCHEMA))


def read_entries(file: InputFile) -> Iterator[tuple[str, Any]]:
    with _opened(file) as table:
        rows = (row for batch in table.iter_batches(_BATCH) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield f"row {number}", row


def read_version(file: InputFile) -> str:
    with _opened(file) as table:
        return (table.schema_arrow.metadata or {}).get(b"version", b"").decode(errors="replace")


@contextmanager
def _opened(file: InputFile) -> Iterator[pq.ParquetFile]:
    with file.open() as stream:
        try:
            yield pq.ParquetFile(stream)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise BadFile(f"{file.name}: the Parquet data is cut off or damaged. Copy the file again.") from error
