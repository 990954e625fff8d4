"""Release: from items with their final spans to a versioned folder of splits, written whole or not at all."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ... import __version__
from ...core.errors import SpanmillError
from ...core.funnel import Step
from ...core.output import to_json, writing
from ...core.privacy import public, public_id
from ...core.progress import SILENT, Progress
from ...core.recipe import Recipe
from ...core.records import Example
from ...core.store.annotations import model_names
from ...core.store.suggestions import model_prompts
from ...core.store.verdicts import check_enough_gold, gate_summary
from ...core.workspace import Workspace
from ..formats.writing import find_format
from ..manifest import MANIFEST_FILE, MANIFEST_FORMAT, SPLITS, read_manifest
from ..selection.wording import how_chosen
from .card.facts import card_settings
from .card.files import card_warnings, write_card
from .changes import Changes, store_plan
from .contents import Contents
from .examples import FinalLabels, example_of, obstacles, rescuable_count, rewritten_items
from .layout_test import start_layout_test
from .notes import split_warnings
from .planning.earlier_labels import adopt_earlier_labels
from .planning.plan import ReleasePlan, plan_release
from .planning.takedown import PagesAt, Takedown
from .supplements import SUPPLEMENT_FORMATS, Supplements
from .versions import (
    check_version,
    finish_interrupted,
    last_text_settings,
    new_version,
    versions,
    with_lines_settled,
)

_LOOSEN = "See what a lower threshold or adjudication would keep with `build-dataset agreement --cost`."
_REMEDIES = {
    "awaits_annotators": "Hand them out with `build-dataset annotate push`, or import their annotations.",
    "awaits_review": "Have the pages reviewed with `build-dataset annotate push`, or turn review_pages off.",
    "low_kappa": _LOOSEN,
    "low_trust": _LOOSEN,
    "unanswerable": "To release examples with no answer, give `--variant expand`.",
    "masked_answer": "If the answers are public numbers or addresses, set mask = false under [privacy].",
    "single_span": "To release examples with one span, give `--variant answerable`.",
}


@dataclass(frozen=True)
class OtherStages:
    """What a release takes from the stages that it may not import."""

    funnel: Callable[[Workspace], Sequence[Step]]
    pages_at: PagesAt
    audit: Callable[[Iterable[tuple[str, Example]]], dict[str, Any] | None]
    """The audit's result, given each split and example of the release."""


def check_release(workspace: Workspace, version: str) -> dict[str, Any] | None:
    """Refuse a wrong version, format or model before any work is done.

    If an earlier run was stopped when this version was all but in place, finish it and give its manifest.
    """
    if version in finish_interrupted(workspace):
        return read_manifest(workspace.releases / version)
    check_version(workspace, version)
    settings, models = workspace.recipe.release, model_names(workspace)
    for name in settings.formats:
        if name.lower() not in SUPPLEMENT_FORMATS:
            find_format(name)
    if settings.model_labels and settings.model_labels.lower() not in map(str.lower, models):
        remedy = f"Choose one of: {', '.join(models)}." if models else "Run `build-dataset annotate model` first."
        raise SpanmillError(f"No model called {settings.model_labels!r} has marked anything here. {remedy}")
    return None


def release(
    workspace: Workspace,
    version: str,
    others: OtherStages,
    *,
    relabel: bool = False,
    redeal: bool = False,
    dry_run: bool = False,
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Write `releases/VERSION/` and give its manifest. A dry run does the same, and then undoes it."""
    workspace = with_lines_settled(workspace)
    check_enough_gold(gate_summary(workspace))
    card = card_settings(workspace)
    adopt_earlier_labels(workspace, relabel)
    takedown = Takedown(workspace, others.pages_at)
    takedown.check()
    plan = plan_release(workspace, takedown, relabel=relabel, redeal=redeal, executor=executor, progress=progress)
    if not plan.sizes():
        raise SpanmillError(_nothing_to_release(workspace, plan))
    previous, texts_before = next(reversed(versions(workspace)), None), last_text_settings(workspace)
    with new_version(workspace, version, dry_run) as (number, folder):
        store_plan(workspace, plan, number, redeal)
        changes = Changes(workspace, number, relabel, redeal)
        layout = start_layout_test(workspace, changes.labels, plan, executor)
        contents, planned = Contents(workspace, changes, plan, folder, version), _planned(workspace, plan)
        del plan  # It is large, and from here on the database has it.
        manifest = {
            "format": MANIFEST_FORMAT,
            "version": version,
            "previous": previous,
            "spanmill": __version__,
            "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "audit": others.audit(_for_the_audit(workspace, changes.labels)),
            **contents.write(progress),
            "layout": layout(),
            **public(_provenance(workspace, others.funnel(workspace))),
            "card": card.model_dump(mode="json"),
            **planned,
            "changes": changes.finish(texts_before),
        }
        supplements = Supplements(workspace, folder, contents.sizes, contents.examples, takedown.covers)
        manifest["supplements"] = supplements.write()
        for name in supplements.files:
            contents.add_file(name, None, "documents")
        with writing(folder / MANIFEST_FILE) as file:
            file.write(to_json(manifest, 2) + "\n")
        write_card(folder, workspace.releases / previous if previous else None, contents.statistics)
        warnings = [*split_warnings(manifest), *card_warnings(folder, manifest)]
    for warning in warnings:
        progress.warn(warning)
    return manifest


def _planned(workspace: Workspace, plan: ReleasePlan) -> dict[str, Any]:
    """The manifest's keys that say what kept the splits apart, and where they are not."""

    def shown(id: str) -> dict[str, str]:
        return {"id": public_id(id, workspace.recipe.privacy.mask)}

    published = {
        "examples": plan.published,
        "faults": [shown(id) | {"split": split, "fault": fault} for id, split, fault in plan.published_faults],
        "moved": [shown(id) | {"old": old, "new": new} for id, old, new in plan.moved],
    }
    return {
        "withheld": [shown(id) | {"splits": splits} for id, splits in sorted(plan.withheld.items())],
        "published": published if any(published.values()) else None,
        "taken_down": plan.taken_down,
    }


def _for_the_audit(workspace: Workspace, labels: FinalLabels) -> Iterator[tuple[str, Example]]:
    rewritten = rewritten_items(workspace)
    for split in SPLITS:
        yield from ((split, example_of(ready)) for ready in labels.released(split) if ready.id not in rewritten)


def _provenance(workspace: Workspace, funnel: Sequence[Step]) -> dict[str, Any]:
    """The manifest's keys that say how the examples came about."""
    agreement, model = gate_summary(workspace), workspace.recipe.release.model_labels
    return {
        "pool": how_chosen(workspace),
        "rescuable": rescuable_count(workspace),
        "model": {"name": model, "prompts": model_prompts(workspace, model)} if model else None,
        "agreement": agreement if agreement and agreement["items"] else None,
        "funnel": [step.as_json() for step in funnel],
        "settings": _settings(workspace.recipe),
    }


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What decided the data, without the settings that name people, their pay, or what was taken down."""
    protocol = {"spans_from", "annotators_per_item", "review_pages", "review_imported", "choose_contexts"}
    protocol |= {"pass_mark", "pass_share", "blind_share"}
    return {
        "recipe": recipe.recipe,
        "select": recipe.select.model_dump(mode="json"),
        "annotate": recipe.annotate.model_dump(mode="json", include=protocol),
        "agreement": recipe.agreement.model_dump(mode="json", exclude={"exclude"}),
        "privacy": recipe.privacy.model_dump(mode="json"),
        "release": recipe.release.model_dump(mode="json", exclude={"takedown", "takedown_file"}),
    }


def _nothing_to_release(workspace: Workspace, plan: ReleasePlan) -> str:
    reasons = (Counter(obstacles(workspace)) + Counter(reason for reason, _ in plan.left_out.values())).most_common()
    see_status = "`build-dataset status` shows where every record stands."
    if not reasons:
        return f"Nothing to release: there are no items. Import or crawl more, or loosen [select]; {see_status}"
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
    return f"Nothing to release: no item can be an example ({counts}). {_REMEDIES.get(reasons[0][0], see_status)}"
