"""Keeping a workspace's verdicts up to date, at no more cost than the change calls for."""

import json
from typing import Any

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.workspace import Workspace
from .analysis import Analysis
from .funnel import deciding_rule, is_current, measuring_fingerprint
from .gate import Gate
from .measures import MEASURE
from .quality.annotators import warn_of_poor_work
from .sources import AnnotationSource, from_workspace
from .summary import summarise

_MEASURES_IN_A_ROW = 100_000


def update_verdicts(
    workspace: Workspace, progress: Progress = SILENT, source: AnnotationSource | None = None
) -> dict[str, Any]:
    """Fill the table `verdicts`, and return the summary, which is also the fact `agreement.summary`.

    A caller that goes on to use the workspace's `source` passes it, so that nothing is worked out twice.
    """
    source = source or from_workspace(workspace, progress)
    source.warn_of_unknown_names()
    if is_current(workspace):
        return workspace.fact("agreement.summary")
    with workspace.transaction():
        basis = measuring_fingerprint(workspace)
        if workspace.fact("agreement.basis") == basis:
            summary = summarise(_decide_again(workspace), source, workspace.fact("agreement.summary")["merged_by"])
        else:
            _store(workspace, source.study)
            summary = summarise(source.study.gate, source, source.study.merged_by)
            warn_of_poor_work(source)
        workspace.set_fact("agreement.basis", basis)
        workspace.set_fact("agreement.rule", deciding_rule(workspace))
        workspace.set_fact("agreement.summary", summary)
        workspace.touch("verdicts")
    return summary


def stored_gate(workspace: Workspace) -> Gate:
    """The gate as `update_verdicts` left it."""
    packed = b"".join(row[0] for row in workspace.db.execute("SELECT packed FROM measures ORDER BY number"))
    return Gate(np.frombuffer(packed, MEASURE), *workspace.fact("agreement.rule"))


def _store(workspace: Workspace, study: Analysis) -> None:
    db, encode = workspace.db, json.JSONEncoder(separators=(",", ":")).encode
    db.execute("DELETE FROM verdicts")
    db.executemany(
        "INSERT INTO verdicts (item, verdict, kappa, spans, confidences, cure) VALUES (?, ?, ?, ?, ?, ?)",
        ((*row[:3], encode(row.spans), encode(row.confidences), row.cure) for row in study.decisions()),
    )
    db.execute("DELETE FROM measures")
    for first in range(0, len(study.gate.measures), _MEASURES_IN_A_ROW):
        packed = study.gate.measures[first : first + _MEASURES_IN_A_ROW].tobytes()
        db.execute("INSERT INTO measures VALUES (NULL, ?)", (packed,))


def _decide_again(workspace: Workspace) -> Gate:
    """Rewrite only the verdicts that the new rule changes."""
    old = stored_gate(workspace)
    new = Gate(old.measures, *deciding_rule(workspace))
    verdicts, cures = new.verdicts, new.cures
    changed = (verdicts != old.verdicts) | (cures != old.cures)
    rows = np.fromiter((row[0] for row in workspace.db.execute("SELECT rowid FROM verdicts ORDER BY item")), int)
    workspace.db.executemany(
        "UPDATE verdicts SET verdict = ?, cure = ? WHERE rowid = ?",
        zip(verdicts[changed], cures[changed], rows[changed].tolist(), strict=True),
    )
    return new
