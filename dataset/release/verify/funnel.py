"""Checking the funnel in a release's manifest: each row adds up, and takes in what the row before it kept."""

from itertools import pairwise
from typing import Any

from ...manifest import MANIFEST_FILE
from .report import Report


def check_funnel(manifest: dict[str, Any], report: Report) -> None:
    steps = manifest["funnel"]
    for step in steps:
        if step["in"] != (out := step["kept"] + sum(step["dropped"].values()) + sum(step["waiting"].values())):
            message = f"the funnel's step {step['step']!r} takes in {step['in']} and accounts for {out}"
            report.add("manifest", "wrong_count", MANIFEST_FILE, message)
    if (kept := steps[-1]["kept"] if steps else 0) != manifest["examples"]:
        message = f"the funnel ends with {kept}, but the release has {manifest['examples']} examples"
        report.add("manifest", "broken_funnel", MANIFEST_FILE, message)
    for before, after in pairwise(steps):
        if not _joins(before, after):
            message = f"{before['step']!r} keeps {before['kept']}, but {after['step']!r} takes in {after['in']}"
            # In the first format, labels that needed no gate went past its row, so a gap there proves nothing.
            if manifest["format"] == 1:
                report.notes.append(f"In the funnel, {message}. Imported labels and page structure skip the gate.")
            else:
                report.add("manifest", "broken_funnel", MANIFEST_FILE, f"in the funnel, {message}")


def _joins(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """A page may hold any number of threads, and a thread any number of answers. Only rows of one unit compare."""
    return before["unit"] != after["unit"] or before["kept"] == after["in"]
