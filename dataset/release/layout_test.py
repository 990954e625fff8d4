"""Testing whether layout gives a new release's answers away, beside the writing of its files."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ... import __version__
from ...core.recipe import Recipe
from ...core.records import Example, stable_id
from ...core.workspace import Workspace
from ..manifest import SPLITS
from ..soundness import layout_finding
from .examples import FinalLabels, Ready, example_of
from .masking import as_released
from .planning.plan import ReleasePlan
from .planning.signatures import WORTH_A_WORKER
from .versions import text_settings

_SAMPLE = 1000  # Of each split.


def start_layout_test(
    workspace: Workspace, labels: FinalLabels, plan: ReleasePlan, executor: Executor | None
) -> Callable[[], dict[str, Any] | None]:
    """Gives a function that waits for the finding. A sample that was tested last time is not tested again."""

    def sample(split: str) -> list[Ready]:
        ids = [id for id, home in plan.released() if home == split]
        return list(labels.released(split, among=ids[:: len(ids) // _SAMPLE + 1])) if ids else []

    train, valid, test = map(sample, SPLITS)
    train, held_out = (train, valid + test) if valid or test else (train[::2], train[1::2])
    texts = (text for ready in train + held_out for text in (ready.context, ready.label.spans))
    key = [__version__, stable_id(str(text_settings(workspace)), str(len(train)), *texts)]
    if (known := workspace.fact("release.layout")) and known[:2] == key:
        return lambda: known[2]
    altered = plan.altered.intersection(ready.id for ready in train + held_out)
    job = partial(_finding, workspace.recipe, altered, train, held_out)
    result = executor.submit(job).result if executor and len(plan.ids) >= WORTH_A_WORKER else job

    def finding() -> dict[str, Any] | None:
        workspace.set_fact("release.layout", [*key, found := result()])
        return found

    return finding


def _finding(recipe: Recipe, altered: set[str], train: list[Ready], held_out: list[Ready]) -> dict[str, Any] | None:
    def published(ready: Ready) -> Example:
        return as_released(example_of(ready), recipe) if ready.id in altered else example_of(ready)

    found = layout_finding(map(published, train), map(published, held_out))
    return found and found.model_dump(mode="json")
