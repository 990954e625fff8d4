"""Checking a release, or anybody's splits."""

from collections.abc import Sequence
from pathlib import Path

from ....core.errors import BadFile, SpanmillError
from ....core.progress import SILENT, Progress
from ...formats.folders import find_splits, is_release
from ...manifest import MANIFEST_FILE
from ..card.blocks import find_blocks
from ..card.files import read_readme
from .audit import audit
from .release import verify_release
from .report import Fault, Report

__all__ = ["Fault", "Report", "verify"]


def verify(paths: Sequence[Path], progress: Progress = SILENT, *, encoding: str | None = None) -> Report:
    """Check one release's folder in full, or audit these files and folders as the splits of one dataset."""
    if len(paths) == 1 and is_release(paths[0]):
        return verify_release(paths[0], progress)
    if sum(map(is_release, paths)) > 1:
        raise SpanmillError("Verify one release at a time. `build-dataset diff` compares two.")
    report = audit(find_splits(paths, encoding), progress)
    if len(paths) == 1 and _has_our_card(paths[0]):
        report.checks += ("manifest",)
        report.add("manifest", "missing_file", MANIFEST_FILE, "the card is a release's, but this is gone; restore it")
    return report


def _has_our_card(folder: Path) -> bool:
    try:
        return bool(find_blocks(read_readme(folder)[1]))
    except BadFile:
        return False
