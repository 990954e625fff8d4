"""Taking labels from releases that were made before the workspace remembered them."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....core.errors import BadFile, BadRecord, SpanmillError
from ....core.files import InputFile
from ....core.output import to_json
from ....core.records import Example, Span
from ....core.store.spans import pack_spans
from ....core.workspace import Workspace
from ...formats import read_examples
from ...manifest import SPLITS, read_manifest
from ..examples import FinalLabels
from ..versions import versions

_UNREMEMBERED = "SELECT count(*) FROM splits WHERE item NOT IN (SELECT item FROM released_labels)"
_METHODS = {"structure": "structure", "adjudicator": "adjudicated"}
_EVIDENCE = """
    SELECT context, kappa, (SELECT max(made_at) FROM annotations WHERE item = items.id) AS newest
    FROM items JOIN splits ON splits.item = items.id LEFT JOIN verdicts ON verdicts.item = items.id
    WHERE items.id = ? AND items.id NOT IN (SELECT item FROM released_labels)"""
_ADOPT = "INSERT OR IGNORE INTO released_labels (item, spans, confidences, method, votes, release) VALUES (?,?,?,?,?,?)"


def adopt_earlier_labels(workspace: Workspace, relabel: bool) -> None:
    """Each example takes its label from the newest release that holds it."""
    if not workspace.count(_UNREMEMBERED):
        return
    for version, number in reversed(versions(workspace).items()):
        folder = workspace.releases / version
        try:
            with workspace.transaction() as db:
                db.executemany(_ADOPT, [(*label, number) for label in _labels(workspace, folder)])
        except BadFile as error:
            raise BadFile(f"{error} Its labels must stay, so restore {folder}, or remove it.") from error
    lost = workspace.count(f"{_UNREMEMBERED} AND item IN (SELECT item FROM outcomes WHERE reason IS NULL)")
    if lost and not relabel:
        raise SpanmillError(
            f"The release that last held {lost:,} examples is no longer in {workspace.releases}, so their spans could "
            "change unseen. Put its folder back, or give --relabel to have them worked out anew."
        )


def _labels(workspace: Workspace, folder: Path) -> Iterator[tuple[str, str, str, str, str | None]]:
    manifest, labels = read_manifest(folder), FinalLabels(workspace)
    if manifest["format"] > 1:
        return
    merge = manifest["settings"]["agreement"]["merge"]
    for split in (split for split in SPLITS if split in manifest["splits"]):
        for example in read_examples(InputFile(folder / f"{split}.json")):
            if not isinstance(example, Example) or not (now := workspace.row(_EVIDENCE, example.id)):
                continue
            try:
                spans = pack_spans(now.context, [Span.cut(now.context, span.start, span.end) for span in example.spans])
            except BadRecord:
                continue
            confidences = to_json([span.confidence for span in example.spans if span.confidence is not None])
            method = merge if example.origin == "annotators" else _METHODS.get(example.origin, "imported")
            votes = labels.votes(example.id) if _has_same_votes(workspace, manifest, example, now) else None
            yield example.id, spans, confidences, method, votes


def _has_same_votes(workspace: Workspace, manifest: dict[str, Any], example: Example, now: Any) -> bool:
    """Such a release does not say which annotations it merged, but kappa depends on those alone."""
    if (now.newest or "")[:19] > manifest["created"][:19]:
        return False
    then, today = manifest["settings"]["agreement"], workspace.recipe.agreement
    if (then["unit"], then["tags"]) != (today.unit, today.tags):
        return True
    # Full agreement on other spans has the same kappa. No merge departs from it, so nothing needs keeping.
    return None not in (example.kappa, now.kappa) and now.kappa < 1 and math.isclose(example.kappa or 0, now.kappa)
