"""Writing many rows at once."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from ..workspace import Workspace

_ROWS_PER_STATEMENT = 200  # Starting a statement costs about as much as storing a row.


def is_filled(column: Sequence[Any]) -> bool:
    """Whether any value is not None."""
    return bool(column) and (column[0] is not None or column.count(None) < len(column))


def insert_columns(workspace: Workspace, table: str, columns: Mapping[str, Sequence[Any]], then: str = "") -> None:
    """Insert the rows that these columns hold. `then` is the rest of the statement, such as `ON CONFLICT …`."""
    # Most sources fill few columns, and sqlite3 takes longer to bind a None than any other value.
    filled = {name: column for name, column in columns.items() if is_filled(column)}
    values = list(chain.from_iterable(zip(*filled.values(), strict=True)))
    slots, done = f"({', '.join('?' * len(filled))})", 0
    for rows in (_ROWS_PER_STATEMENT, 1) if values else ():
        size = rows * len(filled)
        if starts := range(done, len(values) - size + 1, size):
            statement = f"INSERT INTO {table} ({', '.join(filled)}) VALUES {', '.join([slots] * rows)} {then}"
            workspace.db.executemany(statement, (values[start : start + size] for start in starts))
            done = starts[-1] + size
