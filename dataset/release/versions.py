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


def latest_version(workspace: Workspace) -> str | None:
    """The newest release whose folder is still there."""
    versions = [row[0] for row in workspace.db.execute("SELECT version FROM releases ORDER BY number DESC")]
    return next((version for version in versions if (workspace.releases / version).is_dir()), None)


def finish_interrupted(workspace: Workspace) -> list[str]:
    """Clear up after a release that was stopped. Gives the versions that were complete, and are now in place."""
    committed = {f"{_HIDDEN}{number}": version for number, version in workspace.db.execute("SELECT * FROM releases")}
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
