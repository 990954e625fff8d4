"""Testing whether a planned release's layout gives its answers away, in a worker while the files are written."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ... import __version__
from ...core.recipe import Recipe
from ...core.records import Example, stable_id
from ..manifest import SPLITS
from ..soundness import layout_finding
from .examples import PackedExample
from .plan import SPLIT_NUMBERS, ReleasePlan
from .public_form import as_released
from .signatures import WORTH_A_WORKER
from .versions import text_settings

_SAMPLE_PER_SPLIT = 1000


def start_layout_test(plan: ReleasePlan, executor: Executor | None) -> Callable[[], dict[str, Any] | None]:
    """Returns a function that waits for the finding. If the sample is the same as last time, so is the finding."""

    def sample(split: str) -> list[PackedExample]:
        ids = plan.ids_of(plan.remains & (plan.splits == SPLIT_NUMBERS[split]))
        return list(plan.labels.released(split, among=ids[:: len(ids) // _SAMPLE_PER_SPLIT + 1])) if ids else []

    workspace, (train, valid, test) = plan.workspace, map(sample, SPLITS)
    train, held_out = (train, valid + test) if valid or test else (train[::2], train[1::2])
    texts = (text for packed in train + held_out for text in (packed.context, packed.label.spans))
    key = [__version__, stable_id(str(text_settings(workspace)), str(len(train)), *texts)]
    if (known := workspace.fact("release.layout")) and known[:2] == key:
        return lambda: known[2]
    altered = {packed.id for packed in train + held_out}.intersection(plan.ids_of(plan.traits["is_altered"]))
    job = partial(_test_layout, workspace.recipe, altered, train, held_out)
    result = executor.submit(job).result if executor and plan.count >= WORTH_A_WORKER else job

    def finding() -> dict[str, Any] | None:
        workspace.set_fact("release.layout", [*key, found := result()])
        return found

    return finding


def _test_layout(recipe: Recipe, altered: set[str], *sides: list[PackedExample]) -> dict[str, Any] | None:
    def published(packed: PackedExample) -> Example:
        return as_released(packed.unpack(), recipe) if packed.id in altered else packed.unpack()

    found = layout_finding(*(map(published, side) for side in sides))
    return found and found.model_dump(mode="json")
