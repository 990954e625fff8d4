"""Keeping a workspace's verdicts up to date, at no more cost than the change calls for."""

from typing import Any

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.store import verdicts as store
from ..core.workspace import Workspace
from .gate import Gate
from .measures import MEASURE
from .metrics.arrays import listed
from .quality.annotators import warn_of_poor_work
from .quality.expected import check_answers, merge_gold
from .sources import WorkspaceSource
from .summary import summarise

_MEASURES_IN_A_ROW = 100_000


def update_verdicts(
    workspace: Workspace, progress: Progress = SILENT, source: WorkspaceSource | None = None
) -> dict[str, Any]:
    """Fill the table `verdicts`, and return the summary, which is also the fact `agreement.summary`.

    A caller that goes on to use the workspace's `source` passes it, so that nothing is worked out twice.
    """
    source = source or WorkspaceSource(workspace, progress)
    source.warn_of_unknown_names()
    besides, current = store.summary_basis(workspace), store.is_current(workspace)
    if current and workspace.fact("agreement.besides") == besides:
        return workspace.fact("agreement.summary")
    with workspace.transaction():
        fingerprint = store.measuring_fingerprint(workspace)
        if workspace.fact("agreement.basis") == fingerprint:
            gate, merged_by = _decide_again(workspace), workspace.fact("agreement.summary")["merged_by"]
        else:
            gate, merged_by = _measure(workspace, source)
        checks = check_answers(source, workspace.fact("agreement.gold"), lambda id: store.find_decision(workspace, id))
        summary = summarise(gate, source, merged_by, checks)
        for cure, settled, rescuable in store.settled_failures(workspace):
            summary["cures"][cure] -= settled
            summary["rescuable"] -= rescuable
        rule = store.deciding_rule(workspace)
        for name, value in {"basis": fingerprint, "rule": rule, "besides": besides, "summary": summary}.items():
            workspace.set_fact(f"agreement.{name}", value)
        if not current:
            workspace.touch("verdicts")
    return summary


def stored_gate(workspace: Workspace) -> Gate:
    """The gate as `update_verdicts` left it."""
    measures = np.frombuffer(store.stored_measures(workspace), MEASURE)
    return Gate(measures, *workspace.fact("agreement.rule"), rescuing=workspace.fact("agreement.besides")["rescue"])


def _measure(workspace: Workspace, source: WorkspaceSource) -> tuple[Gate, str]:
    analysis = source.analysis
    measures = analysis.gate.measures
    rows = (measures[first : first + _MEASURES_IN_A_ROW] for first in range(0, len(measures), _MEASURES_IN_A_ROW))
    decisions = source.progress.track("Storing verdicts", analysis.decisions(), len(measures))
    store.replace_decisions(workspace, decisions, (row.tobytes() for row in rows))
    workspace.set_fact("agreement.gold", merge_gold(source))
    warn_of_poor_work(source)
    return analysis.gate, analysis.merger.method


def _decide_again(workspace: Workspace) -> Gate:
    """Rewrite only the decisions that the new rule changes."""
    old = stored_gate(workspace)
    new = Gate(old.measures, *store.deciding_rule(workspace), rescuing=workspace.recipe.release.rescue)
    before, after = ((gate.verdicts, gate.cures, gate.rescuable, np.nan_to_num(gate.gains)) for gate in (old, new))
    changed = np.flatnonzero(np.any([one != other for one, other in zip(before, after, strict=True)], axis=0))
    columns = (listed(column[changed]) for column in (*after[:3], new.gains))
    store.revise_decisions(workspace, zip(changed.tolist(), *columns, strict=True))
    return new
