"""What the gate did with each item. Only SQL, so that `status` and `explain` start at once."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..core.funnel import Step
from ..core.store.annotations import excluded
from ..core.workspace import Workspace

METHOD_VERSION = 1
"""Raise it when measuring or merging changes, and every workspace is measured again."""

_ANNOTATED = """state IN ('selected', 'imported')
    AND EXISTS (SELECT 1 FROM people_annotations WHERE item = items.id AND current)"""
_DROPPED: dict[str | None, str] = {"fail": "low_kappa", "rejected": "bad_context", "unanswerable": "unanswerable"}
_WAITING = {"incomplete": "more_annotators", None: "not_measured"}
_CURES = {
    "annotator": "One more annotator may well make it pass.",
    "adjudicator": "One more annotator is unlikely to make it pass; an adjudicator can settle it.",
}


def annotated_count(workspace: Workspace) -> int:
    return workspace.count(f"SELECT count(*) FROM items WHERE {_ANNOTATED}")


def measuring_fingerprint(workspace: Workspace) -> list[Any]:
    """All that measuring depends on. While it stays the same, so do the measures."""
    settings = workspace.recipe.agreement
    revisions = [workspace.revision(table) for table in ("items", "annotations")]
    return [METHOD_VERSION, *revisions, settings.unit, settings.tags, settings.merge, sorted(excluded(workspace))]


def deciding_rule(workspace: Workspace) -> list[Any]:
    return [workspace.recipe.agreement.threshold, workspace.recipe.annotate.annotators_per_item]


def is_current(workspace: Workspace) -> bool:
    """Whether the stored verdicts follow from today's annotations and recipe."""
    stored = [workspace.fact("agreement.basis"), workspace.fact("agreement.rule")]
    return stored == [measuring_fingerprint(workspace), deciding_rule(workspace)]


def gate_step(
    entered: int, fates: Iterable[tuple[str | None, int | None, int, int]], keeping: tuple[str, ...] = ("pass",)
) -> Step:
    """From counts of items by verdict, adjudicator's yes or no and adjudicated spans. The adjudicator prevails."""
    kept, dropped, waiting = 0, Counter[str](), Counter[str]()
    for verdict, accepted, adjudicated, count in fates:
        if accepted == 0:
            dropped["rejected_by_adjudicator"] += count
        elif adjudicated or verdict in keeping:
            kept += count
        elif verdict in _WAITING:
            waiting[_WAITING[verdict]] += count
        else:
            dropped[_DROPPED[verdict]] += count
    return Step("gate", "items", entered, kept, dict(dropped.most_common()), dict(waiting.most_common()))


def story(workspace: Workspace, item_id: str) -> list[str]:
    row = workspace.db.execute(
        "SELECT verdict, kappa, spans, confidences, cure, context FROM verdicts JOIN items ON id = item WHERE item = ?",
        (item_id,),
    ).fetchone()
    if row is None:
        unmeasured = workspace.count(f"SELECT count(*) FROM items WHERE id = ? AND {_ANNOTATED}", item_id)
        return ["Gate: not measured yet. Run `build-dataset agreement`."] if unmeasured else []
    verdict, kappa, spans, confidences, cure, context = row
    threshold, wanted = workspace.fact("agreement.rule") or deciding_rule(workspace)
    reason = {
        "incomplete": f"fewer than {wanted} annotators' work counts",
        "rejected": "most annotators flagged the context",
        "unanswerable": "nobody marked anything",
        "pass": f"kappa {kappa or 0:.4f} is above {threshold:g}",
        "fail": f"kappa {kappa or 0:.4f} is not above {threshold:g}",
    }[verdict]
    lines = [f"Gate: {verdict}, as {reason}. {_CURES.get(cure, '')}".rstrip()]
    for (start, end), confidence in zip(json.loads(spans), json.loads(confidences), strict=True):
        lines.append(f"Merged span {start}-{end}, confidence {confidence:.2f}: {context[start:end]}")
    if not is_current(workspace):
        lines.append("Annotations or settings have changed since. Run `build-dataset agreement`.")
    return lines
