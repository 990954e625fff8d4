"""The selection report."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....core.privacy import public
from ....core.report import write_page
from ....core.store.decisions import extreme_decisions, score_counts, subject_counts
from ....core.words import simplified
from ....core.workspace import Workspace
from ..checks import thresholds, unchecked_sample
from ..record import StoredSelection, latest_refit, selection_funnel
from ..samples import Sample, describe, reason_counts, samples, why_dropped
from ..wording import KEPT, OVER_BUDGET, about_refit, how_chosen

_PER_REASON = 500
_CHARACTERS_PER_REASON = 1_500_000  # Answers are whole, so that a search is true. Where they are long, there are fewer.
_BESIDE_THE_CUT = 5
_BINS = 20
_SUBJECTS = 15
_BELOW_THE_CUT: list[str | None] = ["low_score", *OVER_BUDGET]


def write_report(workspace: Workspace, record: StoredSelection, path: Path, check: int) -> None:
    """Write the report of the latest selection, with `check` random items for the user to check."""
    counts, refit, masked = reason_counts(workspace), latest_refit(workspace), workspace.recipe.privacy.mask
    groups = {
        "all": list(_within_size(samples(workspace, _PER_REASON))),
        "above": describe(workspace, extreme_decisions(workspace, [None], False, _BESIDE_THE_CUT)),
        "below": describe(workspace, extreme_decisions(workspace, _BELOW_THE_CUT, True, _BESIDE_THE_CUT)),
        "check": unchecked_sample(workspace, check),
    }
    why = {reason: why_dropped(workspace, record, reason) for reason in (*counts, "superseded") if reason != KEPT}
    values = {
        "title": workspace.root.resolve().name,
        "sentences": public([*how_chosen(workspace), *([about_refit(refit)] if refit else [])], masked),
        "funnel": selection_funnel(workspace),
        "counts": counts,
        "why": why,
        "settings": record.basis.settings,
        "histogram": _histogram(workspace),
        "thresholds": thresholds(workspace),
        "subjects": _subjects(workspace),
        "data": {"why": why, "counts": counts, **{name: [*map(_entry, group)] for name, group in groups.items()}},
        "masked": masked,
    }
    write_page(path, __name__, "selection", values, {"number": "{:,}".format})


def _within_size(found: list[Sample]) -> Iterator[Sample]:
    characters = Counter[str]()
    for sample in found:
        if characters[sample.reason] < _CHARACTERS_PER_REASON:
            characters[sample.reason] += len(sample.question) + len(sample.description or "") + len(sample.answer)
            yield sample


def _histogram(workspace: Workspace) -> list[dict[str, int]]:
    """For each bin of the score, how many answers were kept, fell below the cut, or were dropped by something else."""
    rows = score_counts(workspace, _BINS)
    bins = [{KEPT: 0, "cut": 0, "other": 0} for _ in range(_BINS if rows else 0)]
    for row in rows:
        bins[row.bin][KEPT if row.reason is None else "cut" if row.reason in _BELOW_THE_CUT else "other"] += row.answers
    return bins


def _subjects(workspace: Workspace) -> list[tuple[str, int, int]]:
    """Each subject with its items, and its answers that the budget left out. Empty if no answer has a subject."""
    rows = subject_counts(workspace, OVER_BUDGET)
    if not any(row.subject for row in rows):
        return []
    masked, rest = workspace.recipe.privacy.mask, rows[_SUBJECTS:]
    named = [(public(row.subject or "(no subject)", masked), row.kept, row.dropped) for row in rows[:_SUBJECTS]]
    others = (f"({len(rest):,} more)", sum(row.kept for row in rest), sum(row.dropped for row in rest))
    return [*named, others] if rest else named


def _entry(sample: Sample) -> dict[str, Any]:
    folded = simplified(text := f"{sample.question}\n{sample.answer}")
    shown = {name: getattr(sample, name) for name in ("id", "reason", "score", "question", "description", "answer")}
    return shown | {"facts": " · ".join(sample.facts), "cues": sample.cues, "simplified": folded * (folded != text)}
