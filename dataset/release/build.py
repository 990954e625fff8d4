"""Release: from items with their final spans to a versioned folder of splits, written whole or not at all."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ... import __version__
from ...core.errors import BadFile, SpanmillError
from ...core.funnel import Step
from ...core.output import to_json, writing
from ...core.progress import SILENT, Progress
from ...core.recipe import Recipe
from ...core.store.annotations import model_names
from ...core.store.item_funnel import item_funnel
from ...core.store.suggestions import model_prompts
from ...core.store.verdicts import is_current as gate_is_current
from ...core.workspace import Workspace
from ..formats.writing import find_format
from ..manifest import MANIFEST_FILE, MANIFEST_FORMAT, read_manifest
from ..selection.fingerprint import is_current as selection_is_current
from ..selection.funnel import selection_funnel
from ..selection.wording import how_chosen
from .card import write_card
from .examples import imported_origins, obstacles, rescuable_count, store_outcomes
from .masking import masked_values, public_id
from .planning.earlier_labels import adopt_earlier_labels
from .planning.plan import ReleasePlan, plan_release
from .versions import check_version, finish_interrupted, new_version, versions
from .writing.changes import settle_labels
from .writing.contents import Contents

_LOOSEN = "See what a lower threshold or adjudication would keep with `build-dataset agreement --cost`."
_REMEDIES = {
    "awaits_annotators": "Hand them out with `build-dataset annotate push`, or import their annotations.",
    "awaits_review": "Have the pages reviewed with `build-dataset annotate push`, or turn review_pages off.",
    "low_kappa": _LOOSEN,
    "low_trust": _LOOSEN,
    "unanswerable": "To release examples with no answer, give `--variant expand`.",
    "single_span": "To release examples with one span, give `--variant answerable`.",
}


def check_release(workspace: Workspace, version: str) -> dict[str, Any] | None:
    """Refuse a wrong version, format or model before any work is done.

    If an earlier run was stopped when this version was all but in place, finish it and give its manifest.
    """
    if version in finish_interrupted(workspace):
        return read_manifest(workspace.releases / version)
    check_version(workspace, version)
    settings, models = workspace.recipe.release, model_names(workspace)
    for name in settings.formats:
        find_format(name)
    if settings.model_labels and settings.model_labels.lower() not in map(str.lower, models):
        remedy = f"Choose one of: {', '.join(models)}." if models else "Run `build-dataset annotate model` first."
        raise SpanmillError(f"No model called {settings.model_labels!r} has marked anything here. {remedy}")
    return None


def release(
    workspace: Workspace,
    version: str,
    *,
    relabel: bool = False,
    crawl_funnel: Sequence[Step] = (),
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Write `releases/VERSION/` and give its manifest. Selection and the gate must be up to date."""
    if finished := check_release(workspace, version):
        return finished
    if not (selection_is_current(workspace) and gate_is_current(workspace)):
        raise SpanmillError(
            "Selection or the gate is out of date. Release by `Pipeline.release` or `build-dataset release`, "
            "which bring both up to date."
        )
    adopt_earlier_labels(workspace, progress)
    plan = plan_release(workspace, relabel, executor, progress)
    if not (sizes := plan.sizes()):
        raise SpanmillError(_nothing_to_release(workspace, plan))
    recipe, previous = workspace.recipe, next(reversed(versions(workspace)), None)
    withheld = [{"id": public_id(id, recipe.privacy), "splits": splits} for id, splits in sorted(plan.withheld.items())]
    with new_version(workspace, version) as (number, folder):
        _store(workspace, plan, number)
        contents = Contents(workspace, sizes, plan.altered, folder, version)
        del plan  # It is large, and from here on the database has it.
        changes = settle_labels(workspace, number, relabel)
        manifest = {
            "format": MANIFEST_FORMAT,
            "version": version,
            "previous": previous,
            "spanmill": __version__,
            "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            **contents.write(progress),
            **masked_values(_provenance(workspace, crawl_funnel), recipe.privacy),
            "card": recipe.card.model_dump(mode="json"),
            "withheld": withheld,
            "changes": changes,
        }
        with writing(folder / MANIFEST_FILE) as file:
            file.write(to_json(manifest, 2) + "\n")
        write_card(folder, workspace.releases / previous if previous else None)
    if changes:
        _warn_of_changed_benchmark(changes, progress)
    if previous:
        with suppress(BadFile, LookupError):  # This release is whole, whatever has become of that one.
            _warn_of_changed_texts(manifest, read_manifest(workspace.releases / previous), progress)
    return manifest


def _store(workspace: Workspace, plan: ReleasePlan, number: int) -> None:
    db = workspace.db
    first_time = "INSERT OR IGNORE INTO splits (item, split, release) VALUES (?, ?, ?)"
    db.executemany(first_time, ((id, split, number) for id, split in plan.released()))
    store_outcomes(workspace, ((id, *plan.left_out.get(id, (None, None))) for id in plan.ids))


def _provenance(workspace: Workspace, crawl_funnel: Sequence[Step]) -> dict[str, Any]:
    """The manifest's keys that say how the examples came about."""
    agreement, model = workspace.fact("agreement.summary"), workspace.recipe.release.model_labels
    steps = [*crawl_funnel, *selection_funnel(workspace), *item_funnel(workspace)]
    return {
        "pool": how_chosen(workspace),
        "imported": imported_origins(workspace),
        "rescuable": rescuable_count(workspace),
        "model": {"name": model, "prompts": model_prompts(workspace, model)} if model else None,
        "agreement": agreement if agreement and agreement["items"] else None,
        "funnel": [step.as_json() for step in steps if step.entered or step.unaccounted],
        "settings": _settings(workspace.recipe),
    }


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What decided the data, without the settings that name people or what was taken down."""
    protocol = {"spans_from", "annotators_per_item", "review_pages", "review_imported", "choose_contexts"}
    return {
        "recipe": recipe.recipe,
        "select": recipe.select.model_dump(mode="json"),
        "annotate": recipe.annotate.model_dump(mode="json", include=protocol),
        "agreement": recipe.agreement.model_dump(mode="json", exclude={"exclude"}),
        "privacy": recipe.privacy.model_dump(mode="json"),
        "release": recipe.release.model_dump(mode="json", exclude={"takedown", "takedown_file"}),
    }


def _warn_of_changed_benchmark(changes: dict[str, Any], progress: Progress) -> None:
    relabelled, removed = (sum(one["split"] != "train" for one in changes[key]) for key in ("relabelled", "removed"))
    if relabelled or removed:
        progress.warn(
            f"Valid and test have changed since {changes['since']}: {relabelled:,} relabelled and {removed:,} removed. "
            "Scores on the two versions cannot be compared."
        )


def _warn_of_changed_texts(manifest: dict[str, Any], previous: dict[str, Any], progress: Progress) -> None:
    for section, key in (("privacy", "mask"), ("release", "join_lines")):
        if manifest["settings"][section][key] != previous["settings"][section].get(key, False):
            progress.warn(
                f"{key} is not as it was in {previous['version']}, so the same examples may have other texts and "
                f"offsets. `build-dataset diff {previous['version']} {manifest['version']}` lists them."
            )


def _nothing_to_release(workspace: Workspace, plan: ReleasePlan) -> str:
    reasons = (Counter(obstacles(workspace)) + Counter(reason for reason, _ in plan.left_out.values())).most_common()
    see_status = "`build-dataset status` shows where every record stands."
    if not reasons:
        return f"Nothing to release: there are no items. Import or crawl more, or loosen [select]; {see_status}"
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
    return f"Nothing to release: no item can be an example ({counts}). {_REMEDIES.get(reasons[0][0], see_status)}"
