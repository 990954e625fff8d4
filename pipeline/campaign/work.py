"""Giving work out and taking it in."""

from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from ...annotate.campaign.assignment import NOTHING_NEW, Batch, unfinished_batch
from ...annotate.campaign.audit import sampled
from ...annotate.campaign.checking import refresh_checked_labels
from ...annotate.campaign.cures import has_cures, order_cures
from ...annotate.campaign.gold import gold_sets
from ...annotate.campaign.order import Step
from ...annotate.campaign.story import has_campaign
from ...annotate.campaign.team import workers
from ...annotate.studio.invitations import send_roster
from ...annotate.studio.projects import projects, refresh_projects
from ...annotate.studio.screens import guidelines_path, guidelines_text
from ...core.errors import SpanmillError
from ...core.output import writing
from ...core.recipe.toml import save_setting
from ...core.workspace import RECIPE_FILE, Workspace
from ..session import Session
from .qualifying import judge_team
from .team import connected

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio
    from ...annotate.studio.push import Pushed
    from ...annotate.studio.task_reader import Pulled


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
    """Take work in, and decide again who may work."""
    from ...annotate.studio.pull import pull

    pulled = pull(workspace, studio, full, session.progress)
    if workspace.recipe.annotate.has_test:
        pulled.passed, pulled.failed, pulled.paused = judge_team(workspace)
        send_roster(workspace, studio)
    refresh_checked_labels(workspace)
    checks = " What they alone checked goes to another checker." * (workspace.recipe.annotate.spans_from == "model")
    for name in pulled.paused:
        session.progress.warn(
            f"{name} is surely below the pass mark on gold, and was paused. Their finished work still counts, unless "
            f"you list them in `exclude` under [agreement].{checks} "
            f"`build-dataset annotate resume {name}` brings them back."
        )
    return pulled


def _send(session: Session, workspace: Workspace, studio: "Studio", pulled: "Pulled", batch: Batch) -> "Pushed":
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
    _check_limit(limit)
    if budget is not None:
        with session.writing(through=None, annotate={"budget": budget}) as workspace:
            save_setting(workspace.root / RECIPE_FILE, "annotate", "budget", budget)
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        if cure or adjudicate or has_cures(workspace):
            session.refresh(workspace)
        cures, left = order_cures(workspace, adjudicate=adjudicate, limit=limit) if cure or adjudicate else (0, 0)
        refresh_projects(workspace, studio)
        batch = Batch() if limit is None else Batch(limit - cures, limit, limit, limit, best_first)
        pushed = _send(session, workspace, studio, pulled, batch)
        too_few = len(workers(workspace)) < workspace.recipe.annotate.annotators_per_item
    if too_few and not (pushed.tasks or pushed.withdrawn):
        for problem in pushed.problems:
            if problem.kind in ("unstaffed", "needs_gold"):
                raise SpanmillError(problem.text)
    return replace(pushed, held_back=pushed.held_back + left)


def adjudicate(session: Session, limit: int | None = None) -> "Pushed":
    """Send the items that failed the gate to an adjudicator, and begin no others."""
    _check_limit(limit)
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        session.refresh(workspace)
        order_cures(workspace, adjudicate=True, limit=limit)
        batch = (unfinished_batch(workspace) or NOTHING_NEW)._replace(adjudication=None)
        return _send(session, workspace, studio, pulled, batch)


def advance(session: Session) -> "Pushed | None":
    """Pull, test and judge newcomers, hand work on, and gate. It begins only what the last push was allowed to
    and could not, and keeps to the budget. None if nothing has been pushed or drawn."""
    with session.reading(through=None) as workspace:
        is_drawn = gold_sets(workspace).waiting or sampled(workspace, waiting=True)
        if not (is_drawn or has_campaign(workspace) or unfinished_batch(workspace)):
            return None
    with connected(session, through="selection") as (workspace, studio):
        pulled = _pull(session, workspace, studio)
        session.refresh(workspace)
        return _send(session, workspace, studio, pulled, unfinished_batch(workspace) or NOTHING_NEW)


def _check_limit(limit: int | None) -> None:
    if limit is not None and limit < 0:
        raise SpanmillError(f"A limit of {limit} makes no sense. Give 0 or more.")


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
    if step not in get_args(Step):
        raise SpanmillError(f"No step is called {step!r}. Choose one of: {', '.join(get_args(Step))}.")
    return step
