"""Running the gate and summarising it. A workspace recomputes only what a change affects; a trial stores nothing."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..core.intervals import bounds
from ..core.progress import SILENT, Progress
from ..core.records import final_offsets
from ..core.store import verdicts as store
from ..core.store.item_state import state_table
from ..core.store.verdicts import AgreementFigures, ExpectedQuality, GateBasis, GateDecision, GateSummary, MergeTrial
from ..core.workspace import Workspace
from .annotators import warn_of_poor_work
from .arrays import Array, figure, listed, ratio
from .calibration import LEAST_TO_ESTIMATE, KnownMerge, RegressionTerms, regression_terms
from .gate import VERDICTS, Gate
from .merge.votes import with_labels
from .metrics import MEASURE, STATISTICS, statistic_terms, statistics
from .sources import AnnotationSource, WorkspaceSource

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
        summary = _summarise(gate, source, *merge, lambda item_id: store.find_decision(workspace, item_id))
        store.save_summary(workspace, summary, today)
        if not stored or stored[:2] != today[:2]:
            workspace.touch("verdicts")
        state_table(workspace)  # Store the items' new states now, so that later readers need not compute them.
    return summary


def trial_summary(source: AnnotationSource) -> GateSummary:
    source.warn_of_unknown_names()
    analysis, known = source.analysis, {answer.id for answer in source.known_answers()}
    decisions = {one.id: one for one in analysis.decisions() if one.id in known} if known else {}
    summary = _summarise(analysis.gate, source, analysis.merged_by, analysis.merge_trial, decisions.get)
    warn_of_poor_work(source)
    return summary


def stored_gate(workspace: Workspace, basis: GateBasis) -> Gate:
    """The gate that applies this basis's threshold and settings to the stored measures."""
    measures, gold = store.stored_measures(workspace)
    return Gate(np.frombuffer(measures, MEASURE), *basis.rule, rescuing=basis.rescuing, gold=gold)


def _measure(workspace: Workspace, source: WorkspaceSource) -> Gate:
    """Measure and store every item. Only new work is read, but all is merged again, as the merge learns from all."""
    source.pack_new_work()
    gate = source.analysis.gate
    decisions = source.progress.track("Storing verdicts", source.analysis.decisions(), len(gate.measures))
    store.replace_decisions(workspace, decisions)
    store.label_merged_spans(workspace, with_labels)
    rows = np.split(gate.measures, range(_MEASURES_IN_A_ROW, len(gate.measures), _MEASURES_IN_A_ROW))
    store.replace_measures(workspace, (row.tobytes() for row in rows), gate.gold)
    warn_of_poor_work(source)
    return gate


def _decide_again(workspace: Workspace, stored: GateBasis, today: GateBasis) -> Gate:
    """Rewrite only the decisions that the new rule changes."""
    old = stored_gate(workspace, stored)
    new = Gate(old.measures, *today.rule, rescuing=today.rescuing, gold=old.gold)
    before, after = ((gate.verdicts, gate.cures, gate.rescuable, np.nan_to_num(gate.gains)) for gate in (old, new))
    changed = np.flatnonzero(np.any([one != other for one, other in zip(before, after, strict=True)], axis=0))
    columns = (listed(column[changed]) for column in (*after[:3], new.gains))
    store.revise_decisions(workspace, zip(changed.tolist(), *columns, strict=True))
    return new


def _summarise(
    gate: Gate,
    source: AnnotationSource,
    merged_by: str,
    merge_trial: MergeTrial | None,
    find: Callable[[str], GateDecision | None],
) -> GateSummary:
    adjudicated = regression_terms(
        KnownMerge(known.id, final_offsets(known.spans), decision.spans, decision.trust)
        for known in source.known_answers()
        if known.kind == "adjudicated" and (decision := find(known.id)) and decision.verdict in ("pass", "fail")
    )
    cures, prefilled = gate.cures, gate.measures["prefilled"]
    apart = {"blind": ~prefilled, "prefilled": prefilled} if prefilled.any() else {}
    return {
        **_figures(gate, np.ones(len(prefilled), bool)),
        "prefill": {name: _figures(gate, rows) for name, rows in apart.items()},
        "checked": 0,
        "cures": {cure: int((cures == cure).sum()) for cure in ("annotator", "adjudicator")},
        "rescuable": int(gate.rescuable.sum()),
        "rescue_bar": gate.rescue_bar,
        "mean_trust_rescuable": figure(ratio(gate.measures["trust"][gate.rescuable].sum(), gate.rescuable.sum())),
        "expected_quality": expected_quality(gate, adjudicated),
        "trust_bar": gate.bar if gate.by == "quality" else None,
        "gold_needed": gate.gold_needed,
        "merged_by": merged_by,
        "merge_trial": merge_trial,
        "settings": {
            **source.settings.model_dump(exclude={"exclude", "model_margin"}),
            "annotators_per_item": gate.annotators_per_item,
            "excluded": source.excluded,
        },
    }


def _figures(gate: Gate, rows: Array) -> AgreementFigures:
    """The agreement statistics of the items in `rows`, before and after the gate, with bootstrap intervals."""
    verdicts = {verdict: int((rows & gate.gave(verdict)).sum()) for verdict in VERDICTS}
    if not verdicts["too_large"]:
        del verdicts["too_large"]
    figures, intervals = {"items": int(rows.sum()), "passed": verdicts["pass"]}, {}
    for suffix, chosen in (("", gate.gave("pass", "fail", "unanswerable")), ("_passed", gate.gave("pass"))):
        terms = statistic_terms(gate.measures[rows & chosen])
        ends = bounds(terms, statistics, vectorized=True)
        for name, value, (low, high) in zip(STATISTICS, statistics(terms.sum(0)), ends.T, strict=True):
            figures |= {name + suffix: figure(value)}
            intervals[name + suffix] = None if len(terms) < 2 or np.isnan(low) else [figure(low, 4), figure(high, 4)]
    return cast(AgreementFigures, {**figures, "intervals": intervals, "verdicts": verdicts})


def expected_quality(gate: Gate, adjudicated: RegressionTerms = ()) -> ExpectedQuality | None:
    """The exact F1 to expect of a release. The quality gate uses gold alone, since adjudicators see only failures."""
    adjudicated, passed = () if gate.by == "quality" else adjudicated, gate.gave("pass")
    if len(gate.gold) + len(adjudicated) < LEAST_TO_ESTIMATE or not passed.any():
        return None

    def of(rows: Array) -> Any:
        f1, *interval = gate.expected_f1(rows, adjudicated)
        return {"f1": f1, "interval": interval}

    return {
        "gold_items": len(gate.gold),
        "adjudicated_items": len(adjudicated),
        "passed": of(passed),
        "rescuable": of(gate.rescuable) if gate.rescuable.any() else None,
        "with_rescued": of(passed | gate.rescuable),
    }
