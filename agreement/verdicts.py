"""Keeping a workspace's verdicts up to date, at no more cost than the change calls for."""

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.store import verdicts as store
from ..core.store.item_state import state_table
from ..core.store.verdicts import GateBasis, GateSummary
from ..core.workspace import Workspace
from .calibration import KnownItem
from .gate import Gate
from .merge.votes import with_labels
from .metrics.arrays import listed
from .metrics.kappa import MEASURE
from .quality.annotators import warn_of_poor_work
from .sources import WorkspaceSource
from .summary import adjudicated_items, summarise

_MEASURES_IN_A_ROW = 100_000


def update_verdicts(
    workspace: Workspace, progress: Progress = SILENT, source: WorkspaceSource | None = None
) -> GateSummary:
    """Fill the table `verdicts`, and store and return the summary.

    A caller that goes on to use the workspace's `source` passes it, so that nothing is worked out twice.
    """
    source = source or WorkspaceSource(workspace, progress)
    source.warn_of_unknown_names()
    stored, today, last = store.stored_basis(workspace), store.todays_basis(workspace), store.gate_summary(workspace)
    if last and stored == today:
        return last
    with workspace.transaction():
        if last and stored and stored.measured == today.measured:
            gate, merge = _decide_again(workspace, stored, today), (last["merged_by"], last["merge_trial"])
        else:
            gate, merge = _measure(workspace, source), (source.analysis.merged_by, source.analysis.merge_trial)
        adjudicated = adjudicated_items(source, lambda item_id: store.find_decision(workspace, item_id))
        summary = summarise(gate, source, *merge, adjudicated)
        summary["checked"] = store.checked_count(workspace)
        for cure, settled, rescuable in store.settled_failures(workspace):
            summary["cures"][cure] -= settled
            summary["rescuable"] -= rescuable
        store.save_summary(workspace, summary, today)
        if not stored or stored[:2] != today[:2]:
            workspace.touch("verdicts")
        state_table(workspace)  # Stored now, the items' new states spare every later reader the work.
    return summary


def stored_gate(workspace: Workspace, basis: GateBasis | None = None) -> Gate:
    """The stored measures, under today's rule unless another is given."""
    basis = basis or store.todays_basis(workspace)
    measures = np.frombuffer(store.stored_measures(workspace), MEASURE)
    gold = [KnownItem(*terms) for terms in store.gold_terms(workspace)]
    return Gate(measures, *basis.rule, rescuing=basis.rescuing, gold=gold)


def _measure(workspace: Workspace, source: WorkspaceSource) -> Gate:
    """Only new work is read. But the merge learns from all of it, so every item is merged again."""
    source.pack_new_work()
    analysis = source.analysis
    measures = analysis.gate.measures
    rows = np.split(measures, range(_MEASURES_IN_A_ROW, len(measures), _MEASURES_IN_A_ROW))
    decisions = source.progress.track("Storing verdicts", analysis.decisions(), len(measures))
    store.replace_decisions(workspace, decisions, (row.tobytes() for row in rows))
    labelled = store.items_with_labelled_marks(workspace)
    store.replace_spans(workspace, ((item, with_labels(merged, drawn)) for item, merged, drawn in labelled))
    store.save_gold_terms(workspace, analysis.gate.gold)
    warn_of_poor_work(source)
    return analysis.gate


def _decide_again(workspace: Workspace, stored: GateBasis, today: GateBasis) -> Gate:
    """Rewrite only the decisions that the new rule changes."""
    old = stored_gate(workspace, stored)
    new = Gate(old.measures, *today.rule, rescuing=today.rescuing, gold=old.gold)
    before, after = ((gate.verdicts, gate.cures, gate.rescuable, np.nan_to_num(gate.gains)) for gate in (old, new))
    changed = np.flatnonzero(np.any([one != other for one, other in zip(before, after, strict=True)], axis=0))
    columns = (listed(column[changed]) for column in (*after[:3], new.gains))
    store.revise_decisions(workspace, zip(changed.tolist(), *columns, strict=True))
    return new
