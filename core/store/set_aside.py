"""Records that could not be taken in, kept with their reasons."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple

from ..records import SetAside, stable_id
from ..workspace import Workspace

_COLUMNS = ", ".join(SetAside.__slots__)


def storable(text: str) -> str:
    """Escape what UTF-8 cannot encode, which a file's name or a damaged record may hold."""
    return text.encode("utf-8", "backslashreplace").decode()


def set_aside(workspace: Workspace, record: SetAside) -> bool:
    """Keep the record. True unless it was set aside before."""
    row = (stable_id(record.source, record.record, record.reason, record.content), *map(storable, astuple(record)))
    query = f"INSERT OR IGNORE INTO set_aside (id, {_COLUMNS}) VALUES ({', '.join('?' * len(row))})"
    return bool(workspace.db.execute(query, row).rowcount)


def clear_set_aside(workspace: Workspace, sources: Iterable[str], reason: str | None = None) -> None:
    """Stop counting what was set aside from these files, which are being read again. It stays in `once_set_aside`."""
    which = "FROM set_aside WHERE source = ?1 AND reason = coalesce(?2, reason)"
    for source in sources:
        workspace.db.execute(f"INSERT OR IGNORE INTO once_set_aside SELECT id, {_COLUMNS} {which}", (source, reason))
        workspace.db.execute(f"DELETE {which}", (source, reason))


def set_aside_counts(workspace: Workspace) -> dict[str, int]:
    return dict(workspace.db.execute("SELECT reason, count(*) FROM set_aside GROUP BY 1 ORDER BY 2 DESC, 1"))


def set_aside_records(workspace: Workspace, about: str | None = None) -> Iterator[SetAside]:
    """The records that were set aside: all, or those whose source or item id is `about`."""
    query = f"SELECT {_COLUMNS} FROM set_aside WHERE ?1 IS NULL OR ?1 IN (source, item) ORDER BY rowid"
    for row in workspace.db.execute(query, (about,)):
        yield SetAside(*row)
