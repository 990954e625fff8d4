"""Release: from items with their final spans to a versioned folder of splits, written whole or not at all."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from datetime import UTC, datetime
from typing import Any

from ... import __version__
from ...core.errors import SpanmillError
from ...core.funnel import Step
from ...core.output import to_json, writing
from ...core.privacy import public
from ...core.progress import Progress
from ...core.recipe.release import CardSettings
from ...core.records import STAND_IN, Example
from ...core.store.annotations import model_names
from ...core.store.item_state import FAILED, state_table
from ...core.store.suggestions import model_prompts
from ...core.store.verdicts import check_enough_gold, gate_summary
from ...core.workspace import Workspace
from ..formats.writing import find_format
from ..manifest import MANIFEST_FILE, MANIFEST_FORMAT, read_manifest
from ..selection.wording import how_chosen
from .card import card_warnings, write_card
from .examples import FinalLabels
from .history import LabelHistory, adopt_earlier_labels
from .layout import start_layout_test
from .notes import REMEDIES, split_warnings
from .plan import ReleasePlan
from .splits import assign_splits
from .supplements import Supplements
from .takedown import PagesAt, Takedown
from .versions import check_version, finish_interrupted, last_text_settings, new_version, versions
from .writer import SUPPLEMENT_FORMATS, FileWriter


def check_release(workspace: Workspace, version: str) -> dict[str, Any] | None:
    """Refuse a wrong version, format or model before any work is done.

    If an earlier run was stopped just before it moved this version into place, finish that and return the manifest.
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
    *,
    relabel: bool,
    redeal: bool,
    dry_run: bool,
    funnel: Callable[[Workspace], Sequence[Step]],
    pages_at: PagesAt,
    audit: Callable[[Iterable[tuple[str, Example]]], dict[str, Any] | None],
    executor: Executor | None,
    progress: Progress,
) -> dict[str, Any]:
    """Write `releases/VERSION/` and return its manifest. A dry run does the same, and then undoes it.

    `funnel`, `pages_at` and `audit` are passed in because they come from stages that this one may not import.
    """
    check_enough_gold(gate_summary(workspace))
    card = _card_settings(workspace)
    adopt_earlier_labels(workspace, relabel)
    takedown = Takedown(workspace, pages_at)
    takedown.check()
    plan = plan_release(workspace, takedown, executor, progress, relabel=relabel, redeal=redeal)
    if not plan.sizes():
        raise SpanmillError(_nothing_to_release(plan))
    workspace = plan.workspace
    previous, texts_before = next(reversed(versions(workspace)), None), last_text_settings(workspace)
    with new_version(workspace, version, dry_run) as (number, folder):
        plan.store(number)
        layout = start_layout_test(plan, executor)
        history, writer = LabelHistory(workspace, plan.labels, number), FileWriter(plan, folder, version)
        manifest = {
            "format": MANIFEST_FORMAT,
            "version": version,
            "previous": previous,
            "spanmill": __version__,
            "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "audit": audit(plan.for_audit()),
            **writer.write(history, progress),
            "layout": layout(),
            **public(_provenance(workspace, funnel(workspace))),
            "card": card.model_dump(mode="json"),
            **plan.for_manifest(),
            "changes": history.changes(texts_before, redeal),
            "supplements": Supplements(writer, takedown).write(),
        }
        with writing(folder / MANIFEST_FILE) as file:
            file.write(to_json(manifest, 2) + "\n")
        write_card(folder, workspace.releases / previous if previous else None, writer.statistics)
        warnings = [*split_warnings(manifest), *card_warnings(folder, manifest)]
    for warning in warnings:
        progress.warn(warning)
    return manifest


def plan_release(
    workspace: Workspace,
    takedown: Takedown,
    executor: Executor | None,
    progress: Progress,
    *,
    relabel: bool = False,
    redeal: bool = False,
) -> ReleasePlan:
    """Plan what a release would hold today, without storing any split. The plan's recipe has `join_lines` resolved."""
    if (recipe := workspace.recipe).release.join_lines == "auto":
        last = last_text_settings(workspace)
        join = last["join_lines"] if last else recipe.annotate.spans_from == "structure"
        workspace = workspace.under(recipe.model_copy(update={"release": recipe.release.changed(join_lines=join)}))
    plan = ReleasePlan(workspace, relabel, redeal, executor, progress)
    plan.drop_unfit_labels()
    plan.take_down(takedown)
    plan.drop_repeats()
    assign_splits(plan, progress)
    return plan


def _card_settings(workspace: Workspace) -> CardSettings:
    """The recipe's card settings, with `model_labelled` set if the annotators' names say that they are a model."""
    query = """SELECT name, pseudonym FROM annotators
        WHERE pseudonym IN (SELECT annotator FROM annotations WHERE current) ORDER BY name"""
    card, excludes = workspace.recipe.card, workspace.recipe.agreement.excludes
    if card.model_labelled or not workspace.row("SELECT 1 FROM annotators WHERE name LIKE ?", f"{STAND_IN}%"):
        return card
    names = [name for name, pseudonym in workspace.db.execute(query) if not excludes(name, pseudonym)]
    stand_ins = [name for name in names if name.lower().startswith(STAND_IN)]
    if stand_ins and stand_ins != names:
        raise SpanmillError(
            "Model-labelled annotations would be merged with people's. To leave them out, set "
            f"exclude = {to_json(stand_ins)} under [agreement] in spanmill.toml."
        )
    return card.model_copy(update={"model_labelled": bool(stand_ins)})


def _provenance(workspace: Workspace, funnel: Sequence[Step]) -> dict[str, Any]:
    """The manifest's keys that say how the examples came about."""
    recipe, agreement, model = workspace.recipe, gate_summary(workspace), workspace.recipe.release.model_labels
    failed = f"verdicts JOIN {state_table(workspace)} USING (item) WHERE state IN {FAILED}"
    protocol = {"spans_from", "annotators_per_item", "review_pages", "review_imported", "choose_contexts"}
    protocol |= {"pass_mark", "pass_share", "blind_share"}
    return {
        "pool": how_chosen(workspace),
        "rescuable": workspace.count(f"SELECT count(*) FROM {failed} AND rescuable"),
        "model": {"name": model, "prompts": model_prompts(workspace, model)} if model else None,
        "agreement": agreement if agreement and agreement["items"] else None,
        "funnel": [step.as_json() for step in funnel],
        # What decided the data, without the settings that name people, their pay, or what was taken down.
        "settings": {
            "recipe": recipe.recipe,
            "select": recipe.select.model_dump(mode="json"),
            "annotate": recipe.annotate.model_dump(mode="json", include=protocol),
            "agreement": recipe.agreement.model_dump(mode="json", exclude={"exclude"}),
            "privacy": recipe.privacy.model_dump(mode="json"),
            "release": recipe.release.model_dump(mode="json", exclude={"takedown", "takedown_file"}),
        },
    }


def obstacles(workspace: Workspace) -> Counter[str]:
    """The items that a release does not take, counted by their state."""
    query = f"SELECT state, count(*) FROM {state_table(workspace)} WHERE work IS NOT NULL GROUP BY 1"
    taken = Counter(packed.state for packed in FinalLabels(workspace).taken())
    return Counter(dict(workspace.db.execute(query))) - taken


def _nothing_to_release(plan: ReleasePlan) -> str:
    reasons = (obstacles(plan.workspace) + Counter(reason for reason, _ in plan.left_out.values())).most_common()
    see_status = "`build-dataset status` shows where every record stands."
    if not reasons:
        return f"Nothing to release: there are no items. Import or crawl more, or loosen [select]; {see_status}"
    counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
    return f"Nothing to release: no item can be an example ({counts}). {REMEDIES.get(reasons[0][0], see_status)}"
