"""The database's tables. Folder `vN` holds the SQL that turns version N-1 into version N."""

import sqlite3
from pathlib import Path

from ..errors import SpanmillError

MIGRATIONS = Path(__file__).parent

OLDEST_SQLITE = (3, 35)


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise SpanmillError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and spanmill needs 3.35 or newer. "
            "Install a Python that brings its own SQLite, such as one from python.org, uv or conda."
        )


def latest_version(migrations: Path = MIGRATIONS) -> int:
    return max(int(folder.name[1:]) for folder in migrations.glob("v[0-9]*"))


def stored_version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def is_old(db: sqlite3.Connection, migrations: Path = MIGRATIONS) -> bool:
    """Whether the database needs `migrate`. One from a newer spanmill is refused."""
    stored, latest = stored_version(db), latest_version(migrations)
    if stored > latest:
        raise SpanmillError(
            f"This workspace has format {stored}, and this spanmill reads up to {latest}. Upgrade spanmill."
        )
    return stored < latest


def migrate(db: sqlite3.Connection, migrations: Path = MIGRATIONS) -> None:
    """Bring the database up to date, a version to a transaction, so that a kill leaves a whole version."""
    for version in range(stored_version(db) + 1, latest_version(migrations) + 1):
        script = "\n".join(path.read_text("utf-8") for path in sorted(migrations.glob(f"v{version}/*.sql")))
        try:
            db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {version};\nCOMMIT;")
        finally:
            db.rollback()
