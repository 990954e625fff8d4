"""Release: from items with their final spans to a versioned folder of splits, written whole or not at all."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from ...core.errors import SpanmillError
from ...core.funnel import Step
from ...core.progress import SILENT, Progress
from ...core.store.examples import obstacles
from ...core.store.item_funnel import item_funnel
from ...core.workspace import Workspace
from ..formats.writing import find_format
from ..selection.funnel import selection_funnel
from .card import write_card
from .contents import Contents
from .manifest import read_manifest
from .planning.plan import ReleasePlan, plan_release
from .versions import check_version, finish_interrupted, latest_version, new_version

_CURES = {
    "awaits_annotators": "Hand them out with `build-dataset annotate push`, or import their annotations.",
    "awaits_review": "Have the pages reviewed with `build-dataset annotate push`, or turn review_pages off.",
    "low_kappa": "See what a lower threshold or adjudication would keep with `build-dataset agreement --cost`.",
    "unanswerable": "To release examples with no answer, give `--variant expand`.",
    "single_span": "To release examples with one span, give `--variant answerable`.",
}


def check_release(workspace: Workspace, version: str) -> dict[str, Any] | None:
    """Refuse a wrong version or format before any work is done.

    If an earlier run was stopped when this version was all but in place, finish it and give its manifest.
    """
    if version in finish_interrupted(workspace):
        return read_manifest(workspace.releases / version)
    check_version(workspace, version)
    for name in workspace.recipe.release.formats:
        find_format(name)
    return None


def release(
    workspace: Workspace,
    version: str,
    *,
    funnel: Callable[[Workspace], list[Step]] = lambda workspace: selection_funnel(workspace) + item_funnel(workspace),
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Write `releases/VERSION/` from the items and verdicts as they stand, and give its manifest."""
    if finished := check_release(workspace, version):
        return finished
    plan = plan_release(workspace, executor, progress)
    if not plan.splits:
        raise SpanmillError(_nothing_to_release(workspace, plan))
    previous = latest_version(workspace)
    with new_version(workspace, version) as (number, folder):
        _store(workspace, plan, number)
        contents = Contents(workspace, plan, folder, version)
        contents.write_splits(progress)
        manifest = contents.write_manifest(previous, funnel(workspace))
        write_card(folder, workspace.releases / previous if previous else None)
    return manifest


def _store(workspace: Workspace, plan: ReleasePlan, number: int) -> None:
    db, ids = workspace.db, sorted(plan.splits)
    db.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?, ?)", ((id, plan.splits[id], number) for id in ids))
    db.execute("DELETE FROM outcomes")
    db.executemany("INSERT INTO outcomes VALUES (?, NULL, NULL)", ((id,) for id in ids))
    db.executemany("INSERT INTO outcomes VALUES (?, ?, ?)", ((id, *why) for id, why in plan.left_out.items()))


def _nothing_to_release(workspace: Workspace, plan: ReleasePlan) -> str:
    reasons = (Counter(obstacles(workspace)) + Counter(reason for reason, _ in plan.left_out.values())).most_common()
    see_status = "`build-dataset status` shows where every record stands."
    if not reasons:
        return f"Nothing to release: there are no items. Import or crawl more, or loosen [select]; {see_status}"
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
    return f"Nothing to release: no item can be an example ({counts}). {_CURES.get(reasons[0][0], see_status)}"
