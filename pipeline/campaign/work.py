"""Sending tasks and collecting the work, through the server or by files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ...annotate.campaign.assignment import NOTHING_NEW, BatchLimits, unfinished_batch
from ...annotate.campaign.audit import sample_ids
from ...annotate.campaign.checking import Prefill, refresh_checked_labels
from ...annotate.campaign.gold import gold_sets
from ...annotate.campaign.order import WorkStep, has_cures, in_order, order_cures
from ...annotate.campaign.story import has_campaign
from ...annotate.campaign.team import workers
from ...annotate.studio.projects import guidelines_version, projects, refresh_projects, send_roster
from ...annotate.studio.screens import guidelines_html, guidelines_path, guidelines_text, screen
from ...core.errors import SpanmillError
from ...core.output import to_json, writing
from ...core.privacy import public, public_id
from ...core.recipe.toml import save_setting
from ...core.records import AnnotatedItem
from ...core.store.annotations import annotated_items, annotation_count, excluded, model_names
from ...core.store.item_state import unfinished
from ...core.store.items import find_item
from ...core.workspace import RECIPE_FILE, Workspace
from ..session import Session
from .qualifying import judge_team
from .team import connected

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio
    from ...annotate.studio.pull import Pulled
    from ...annotate.studio.push import Pushed


def started(session: Session) -> bool:
    """Whether any task has been pushed, so that there can be work to pull."""
    return has_campaign(session.settled())


def pull(session: Session, *, full: bool = False) -> "Pulled":
    """Take in what people have submitted since the last pull, or with `full` read every task again."""
    if not started(session):
        raise SpanmillError("Nothing has been pushed from this workspace. Run `build-dataset annotate push` first.")
    with connected(session) as (workspace, studio):
        return _pull(session, workspace, studio, full)


def pull_first(session: Session, done: str = "released") -> "Pulled | None":
    """Pull, if there is a campaign, so that a release, an audit or a pay sheet misses no work on the server."""
    try:
        return pull(session) if started(session) else None
    except SpanmillError as error:
        raise SpanmillError(
            f"Nothing was {done}, as the newest work could not be pulled. {error} "
            "To go on without that work, add --without-pull."
        ) from error


def _pull(session: Session, workspace: Workspace, studio: "Studio", full: bool = False) -> "Pulled":
    """Pull, and decide again who may work."""
    from ...annotate.studio.pull import Pulled, Puller

    pulled = Pulled()
    Puller(workspace, studio, pulled, session.progress).pull(full)
    if workspace.recipe.annotate.has_test:
        pulled.passed, pulled.failed, pulled.paused = judge_team(workspace)
        send_roster(workspace, studio)
    refresh_checked_labels(workspace)
    checks = " What they alone checked goes to another checker." * (workspace.recipe.annotate.spans_from == "model")
    for name in pulled.paused:
        session.progress.warn(
            f"{name} is surely below the pass mark on gold, and was paused. Their annotations still count, unless "
            f"you list them in `exclude` under [agreement]. Any decisions of theirs as a reviewer do not.{checks} "
            f"`build-dataset annotate resume {name}` brings them back."
        )
    return pulled


def _send(session: Session, workspace: Workspace, studio: "Studio", pulled: "Pulled", batch: BatchLimits) -> "Pushed":
    from ...annotate.studio.push import push

    return push(workspace, studio, pulled, batch, session.progress)


def push(
    session: Session,
    limit: int | None = None,
    *,
    cure: bool = False,
    adjudicate: bool = False,
    best_first: bool = False,
    budget: float | None = None,
) -> "Pushed":
    """Pull, then give out the work that waits, and hand on what was skipped, stalled or left.

    `limit` caps the items that are begun in each step. They are a random sample, or with `best_first` those that a
    model ranked or selection scored best. With `cure`, items that failed the gate get one more annotator or an
    adjudicator, whichever is likelier to help; with `adjudicate`, always an adjudicator. They use the limit first,
    those with the highest expected gain before the rest. A `budget` is saved in the recipe, and holds from then on.
    """
    if cure and adjudicate:
        raise SpanmillError("--cure and --adjudicate both say what to do with failing items. Give one of them.")
    check_count("limit", limit, least=0)
    if budget is not None:
        with session.writing(through=None, annotate={"budget": budget}) as workspace:
            save_setting(workspace.root / RECIPE_FILE, "annotate", "budget", budget)
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        if cure or adjudicate or has_cures(workspace):
            session.refresh(workspace)
        cures, left = order_cures(workspace, adjudicate=adjudicate, limit=limit) if cure or adjudicate else (0, 0)
        refresh_projects(workspace, studio)
        batch = BatchLimits() if limit is None else BatchLimits(limit - cures, limit, limit, limit, best_first)
        pushed = _send(session, workspace, studio, pulled, batch)
        too_few = len(workers(workspace)) < workspace.recipe.annotate.annotators_per_item
    if too_few and not (pushed.tasks or pushed.withdrawn):
        for problem in pushed.problems:
            if problem.kind in ("unstaffed", "needs_gold"):
                raise SpanmillError(problem.text)
    return replace(pushed, held_back=pushed.held_back + left)


def adjudicate(session: Session, limit: int | None = None) -> "Pushed":
    """Send the items that failed the gate to an adjudicator, and begin no others."""
    check_count("limit", limit, least=0)
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        session.refresh(workspace)
        order_cures(workspace, adjudicate=True, limit=limit)
        batch = (unfinished_batch(workspace) or NOTHING_NEW)._replace(adjudication=None)
        return _send(session, workspace, studio, pulled, batch)


def advance(session: Session) -> "Pushed | None":
    """Pull, test and judge newcomers, reassign work, and run the gate. It sends only those new items that the last push
    was allowed to send and could not, and keeps to the budget. None if nothing has been pushed or drawn."""
    with session.reading(through=None) as workspace:
        is_drawn = gold_sets(workspace).waiting or sample_ids(workspace, waiting=True)
        if not (is_drawn or has_campaign(workspace) or unfinished_batch(workspace)):
            return None
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        session.refresh(workspace)
        return _send(session, workspace, studio, pulled, unfinished_batch(workspace) or NOTHING_NEW)


def check_count(name: str, count: int | None, least: int) -> None:
    if count is not None and count < least:
        raise SpanmillError(f"A {name} of {count} makes no sense. Give {least} or more.")


def guidelines(session: Session, step: str = "spans") -> str:
    """A step's guidelines, in Markdown."""
    return guidelines_text(session.workspace.root, _known_step(step))


def set_guidelines(session: Session, text: str, step: str = "spans") -> None:
    """Save a step's guidelines and send them to the server. New ones for `spans` begin a new round."""
    if not text.strip():
        raise SpanmillError("The guidelines are empty. Write what people should do.")
    with session.writing(through=None) as workspace:
        with writing(guidelines_path(workspace.root, _known_step(step))) as file:
            file.write(text)
        if projects(workspace):
            with connected(session) as (_, studio):
                _pull(session, workspace, studio)
                refresh_projects(workspace, studio)


def _known_step(step: str) -> str:
    if step not in get_args(WorkStep):
        raise SpanmillError(f"No step is called {step!r}. Choose one of: {', '.join(get_args(WorkStep))}.")
    return step


def write_tasks(session: Session, folder: Path | str, limit: int | None = None, *, best_first: bool = False) -> int:
    """Write tasks, a screen and guidelines for a Label Studio project made by hand. Returns the tasks' count.

    `limit` and `best_first` are as for `push`.
    """
    from ...annotate.studio.tasks import make_task

    with session.reading(through="checks") as workspace:
        waiting = (item.id for item in unfinished(workspace) if item.work in ("spans", "one_more"))
        if not (chosen := in_order(workspace, "spans", waiting, best_first or limit is None)[:limit]):
            raise SpanmillError("No item waits for annotators. `build-dataset status` says what comes next.")
        for name, text in (("screen.xml", screen("spans")), ("guidelines.html", guidelines_html(workspace.root))):
            with writing(Path(folder, name)) as file:
                file.write(text)
        prefill, version = Prefill(workspace), guidelines_version(guidelines_text(workspace.root))
        with writing(Path(folder, "tasks.json")) as file:
            for number, item in enumerate(filter(None, (find_item(workspace, item_id) for item_id in chosen))):
                uid = public_id(item.id, workspace.recipe.privacy.mask)
                task = make_task(workspace, "spans", item, uid, prefill.applies(item.id))
                task["data"]["guidelines"] = version
                file.write((",\n" if number else "[\n") + to_json(task))
            file.write("\n]\n")
    return len(chosen)


def export(session: Session, path: Path | str, *, everything: bool = False) -> int:
    """Write the annotations as marks, masked and under pseudonyms. Returns how many items it wrote.

    `everything` adds gold and retired items, and the work of excluded people.
    """
    from ...annotate.files import write_marks

    with session.reading(through=None) as workspace:
        if not annotation_count(workspace) and not model_names(workspace):
            raise SpanmillError("There are no annotations yet. Run `build-dataset annotate pull`, or `import` some.")
        left_out = [] if everything else excluded(workspace)
        states = ("selected", "imported", *(("gold", "retired") if everything else ()))

        def shareable(annotated: AnnotatedItem) -> AnnotatedItem:
            kept = tuple(one for one in annotated.annotations if one.annotator not in left_out)
            return public(AnnotatedItem(annotated.item, kept), workspace.recipe.privacy.mask)

        items = map(shareable, annotated_items(workspace, states, with_models=True))
        return write_marks(session.progress.track("Writing marks", items), Path(path))
