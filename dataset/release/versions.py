"""Version names, and keeping a release's folder and the database consistent if the process is killed.

A release is written into a hidden folder, then committed to the database, then moved into place. A hidden folder whose
release is committed is complete, and only has to be moved; any other is removed.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import BadFile, SpanmillError
from ...core.output import to_json
from ...core.workspace import Workspace
from ..manifest import read_manifest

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
    """Clean up after a release that was stopped. Returns the versions that were complete, and are now in place."""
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


def text_settings(workspace: Workspace) -> dict[str, bool]:
    """The settings that change an example's published text."""
    return {"mask": workspace.recipe.privacy.mask, "join_lines": workspace.recipe.release.join_lines is True}


def last_text_settings(workspace: Workspace) -> dict[str, bool] | None:
    """The last release's `text_settings`, even if its folder is gone. None if there is no release."""
    if not (last := workspace.row("SELECT version, text_settings FROM releases ORDER BY number DESC")):
        return None
    if last.text_settings:
        return json.loads(last.text_settings)
    with suppress(BadFile, LookupError):  # It is older than that column.
        settings = read_manifest(workspace.releases / last.version)["settings"]
        return {"mask": settings["privacy"]["mask"], "join_lines": settings["release"].get("join_lines", False)}
    return text_settings(workspace)


@contextmanager
def new_version(workspace: Workspace, version: str, dry_run: bool = False) -> Iterator[tuple[int, Path]]:
    """Yield the release's number and a folder to fill, in a transaction. An error in the block discards both."""
    # A published folder must never be ahead of the stored splits, even after a power cut.
    workspace.db.execute("PRAGMA synchronous = FULL")
    try:
        with workspace.transaction() as db:
            values = version, to_json(text_settings(workspace))
            number = db.execute("INSERT INTO releases (version, text_settings) VALUES (?, ?)", values).lastrowid or 0
            folder = workspace.releases / f"{_HIDDEN}{number}"
            folder.mkdir(parents=True)
            yield number, folder
            if dry_run:
                db.rollback()
    finally:
        workspace.db.execute("PRAGMA synchronous = NORMAL")
        finish_interrupted(workspace)
        if dry_run and workspace.releases.is_dir() and not any(workspace.releases.iterdir()):
            workspace.releases.rmdir()
