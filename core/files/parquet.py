"""The rows of a Parquet file, as JSON data."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import BadFile
from .streams import CompressionBomb

_BATCH_BYTES = 1 << 28
_FEWEST_ROWS, _MOST_ROWS = 16, 5000


def entries(source: str, stream: IO[bytes], allowance: int) -> Iterator[tuple[str, Any]]:
    """Yield each row with its place. A file that decompresses to more than `allowance` bytes is refused."""
    number = unpacked = 0
    with opened(source, stream) as table:
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        sizes = [group.column(at).total_uncompressed_size for group in groups for at in range(group.num_columns)]
        if sum(sizes) > allowance:
            raise CompressionBomb(source)
        # Dictionary encoding stores a repeated text once, so each decoded row may be as large as a whole column.
        rows = min(_MOST_ROWS, max(_FEWEST_ROWS, _BATCH_BYTES // max([1, *sizes])))
        for batch in table.iter_batches(rows, use_threads=False):
            if (unpacked := unpacked + batch.nbytes + batch.num_rows) > allowance:
                raise CompressionBomb(source)
            names = batch.schema.names
            for values in zip(*map(_values, batch.columns), strict=True):
                number += 1
                yield f"row {number}", dict(zip(names, values, strict=True))


def _values(column: Any) -> list[Any]:
    """A column's values. Dates become text, since Python cannot hold them all. So do bytes, which are often text."""
    for bytes_as_text in (True, False):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError, ValueError):
            kind = _as_text_type(column.type, bytes_as_text)
            return (column if kind == column.type else column.cast(kind)).to_pylist()
    return list(map(_value, column))


def _value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (pa.ArrowException, OverflowError, ValueError):
        return None


def _as_text_type(kind: Any, bytes_as_text: bool) -> Any:
    types = pa.types
    if types.is_struct(kind):
        return pa.struct([field.with_type(_as_text_type(field.type, bytes_as_text)) for field in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        member = kind.value_field.with_type(_as_text_type(kind.value_type, bytes_as_text))
        return pa.list_(member) if types.is_list(kind) else pa.large_list(member)
    is_bytes = types.is_binary(kind) or types.is_large_binary(kind)
    return pa.large_string() if types.is_temporal(kind) or (is_bytes and bytes_as_text) else kind


@contextmanager
def opened(source: str, stream: IO[bytes]) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(stream)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadFile(f"{source}: the Parquet data is cut off or damaged. Copy the file again.") from error
