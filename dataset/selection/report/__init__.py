"""The selection report: one HTML page that needs no network and no other file."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .... import __version__
from ....core.output import writing
from ....core.privacy import mask
from ....core.store.decisions import extreme_decisions, score_counts
from ....core.words import simplified
from ....core.workspace import Workspace
from ..funnel import selection_funnel
from ..samples import KEPT, Sample, describe, reason_counts, samples
from ..score.weights import latest_refit
from ..wording import about_refit, how_chosen, last_settings, why_dropped

_PER_REASON = 500
_BESIDE_THE_CUT = 5
_CHARACTERS = 1500
_BINS = 20
_BELOW_THE_CUT: list[str | None] = ["low_score", "over_budget"]


def write_report(workspace: Workspace, path: Path) -> None:
    """Of the latest selection. Personal details are masked if the recipe masks them in a release."""
    loader = PackageLoader(__name__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    counts, refit, masked = reason_counts(workspace), latest_refit(workspace), workspace.recipe.privacy.mask
    script = (files(__name__) / "report.js").read_text("utf-8")
    groups = {
        "all": samples(workspace, _PER_REASON),
        "above": describe(workspace, extreme_decisions(workspace, [None], False, _BESIDE_THE_CUT)),
        "below": describe(workspace, extreme_decisions(workspace, _BELOW_THE_CUT, True, _BESIDE_THE_CUT)),
    }
    page = environment.get_template("report.html").generate(
        title=workspace.root.resolve().name,
        version=__version__,
        sentences=[*how_chosen(workspace), *([about_refit(refit)] if refit else [])],
        funnel=selection_funnel(workspace),
        counts=counts,
        why={reason: why_dropped(workspace, reason) for reason in (*counts, "superseded")},
        settings=last_settings(workspace),
        histogram=_histogram(workspace),
        answers={name: [_entry(sample, masked) for sample in group] for name, group in groups.items()},
        per_reason=_PER_REASON,
        masked=masked,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path) as file:
        file.writelines(page)


def _histogram(workspace: Workspace) -> list[dict[str, int]]:
    """For each bin of the score, how many answers were kept, fell below the cut, or were dropped by something else."""
    rows = score_counts(workspace, _BINS)
    bins = [{KEPT: 0, "cut": 0, "other": 0} for _ in range(_BINS if rows else 0)]
    for row in rows:
        bins[row.bin][KEPT if row.reason is None else "cut" if row.reason in _BELOW_THE_CUT else "other"] += row.answers
    return bins


def _entry(sample: Sample, masked: bool) -> dict[str, Any]:
    # Masked before it is cut short, so that the cut leaves no half of a number.
    question, answer = (
        (mask(text[: 2 * _CHARACTERS]) if masked else text)[:_CHARACTERS] + "…" * (len(text) > _CHARACTERS)
        for text in (sample.question, sample.answer)
    )
    folded = simplified(question + answer)
    return {
        "reason": sample.reason,
        "question": question,
        "answer": answer,
        "facts": " · ".join(sample.facts),
        "cues": sample.cues,
        "simplified": "" if folded == question + answer else folded,
    }
