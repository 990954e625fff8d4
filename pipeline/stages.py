"""The table of stages. A stage computes its result from stored records, so that result can be out of date.

Each stage stores a fingerprint of its inputs beside its result. Heavy modules are imported only when it has to run.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Literal, NamedTuple

from ..annotate.campaign.checking import checked_labels_are_current, refresh_checked_labels
from ..core.progress import Progress
from ..core.store import verdicts
from ..core.workspace import Workspace
from ..crawl.account import page_count
from ..dataset.retrieval import pairing
from ..dataset.selection import record as selection

StageName = Literal["pages", "pairing", "selection", "checks", "gate"]
LAST_STAGE: StageName = "gate"


class Stage(NamedTuple):
    needs: StageName | None
    is_current: Callable[[Workspace], bool]
    """Whether the stored fingerprint matches the current inputs and settings. It writes nothing."""
    run: Callable[[Workspace, Executor, Progress], object]


def _pages_are_current(workspace: Workspace) -> bool:
    if not page_count(workspace):
        return True
    from ..crawl.archive import stale_count

    return not stale_count(workspace)


def _parse(workspace: Workspace, executor: Executor, progress: Progress) -> None:
    from ..crawl.archive import reparse

    reparse(workspace, executor=executor, progress=progress)


def _select(workspace: Workspace, executor: Executor, progress: Progress) -> None:
    from ..annotate.llm.marker import selection_judge
    from ..dataset.selection.select import select

    judge = selection_judge(workspace, progress) if workspace.recipe.select.judge else None
    select(workspace, executor, progress, judge)


def _gate(workspace: Workspace, executor: Executor, progress: Progress) -> None:
    from ..agreement.verdicts import update_verdicts

    update_verdicts(workspace, progress)


STAGES: dict[StageName, Stage] = {
    "pages": Stage(None, _pages_are_current, _parse),
    "pairing": Stage("pages", pairing.is_current, pairing.pair),
    "selection": Stage("pairing", selection.is_current, _select),
    "checks": Stage("selection", checked_labels_are_current, lambda workspace, *_: refresh_checked_labels(workspace)),
    "gate": Stage("checks", verdicts.summary_is_current, _gate),
}


def is_up_to_date(workspace: Workspace, name: StageName) -> bool:
    """Whether this stage and all the stages before it are current."""
    stage = STAGES[name]
    return (not stage.needs or is_up_to_date(workspace, stage.needs)) and stage.is_current(workspace)


def refresh(workspace: Workspace, name: StageName, executor: Executor, progress: Progress) -> None:
    """Run what this stage needs and then the stage, each only if it is out of date."""
    stage = STAGES[name]
    if stage.needs:
        refresh(workspace, stage.needs, executor, progress)
    if not stage.is_current(workspace):
        stage.run(workspace, executor, progress)
