"""Version names, and keeping a release's folder in step with the database through a kill.

A release is written into a hidden folder, then committed to the database, then moved into place. A hidden folder
whose release is committed is complete, and only has to be moved; any other is removed.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.workspace import Workspace

_VERSION = re.compile(r"[^\W_](?:[\w.+-]{0,62}[^\W_])?")
_HIDDEN = ".unfinished-"


def check_version(workspace: Workspace, version: str) -> None:
    """Refuse a name that is no plain folder name, or that is taken, in whatever letter case."""
    if not _VERSION.fullmatch(version):
        raise SpanmillError(
            f"{version[:80]!r} cannot name a version. Use up to 64 letters, digits and . _ + -, "
            "with a letter or digit at both ends, such as 1.0."
        )
    for folder in workspace.releases.glob("*"):
        if folder.name.casefold() == version.casefold():
            raise SpanmillError(f"{folder} exists, and a release is never overwritten. Choose another version.")


def versions(workspace: Workspace) -> dict[str, int]:
    """The releases whose folders are still there, oldest first, with their numbers."""
    # A version that was deleted and made again has two rows, and the folder is the newer one's.
    rows = workspace.rows("SELECT version, max(number) AS number FROM releases GROUP BY version ORDER BY 2")
    return {row.version: row.number for row in rows if (workspace.releases / row.version).is_dir()}


def finish_interrupted(workspace: Workspace) -> list[str]:
    """Clear up after a release that was stopped. Gives the versions that were complete, and are now in place."""
    rows = workspace.rows("SELECT number, version FROM releases")
    committed = {f"{_HIDDEN}{number}": version for number, version in rows}
    finished = []
    for folder in list(workspace.releases.glob(f"{_HIDDEN}*")):
        if version := committed.get(folder.name):
            folder.rename(workspace.releases / version)
            finished.append(version)
        else:
            shutil.rmtree(folder)
    return finished


@contextmanager
def new_version(workspace: Workspace, version: str) -> Iterator[tuple[int, Path]]:
    """The release's number and a folder to fill, in a transaction. Both are kept only if the block ends well."""
    # A published folder must never be ahead of the stored splits, even after a power cut.
    workspace.db.execute("PRAGMA synchronous = FULL")
    try:
        with workspace.transaction() as db:
            number = db.execute("INSERT INTO releases (version) VALUES (?)", (version,)).lastrowid or 0
            folder = workspace.releases / f"{_HIDDEN}{number}"
            folder.mkdir(parents=True)
            yield number, folder
    finally:
        workspace.db.execute("PRAGMA synchronous = NORMAL")
        finish_interrupted(workspace)
