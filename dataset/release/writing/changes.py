"""What a release changes of the one before it, for the manifest."""

from typing import Any

from ....core.records import Example
from ....core.store.spans import unpack_spans
from ....core.workspace import Workspace
from ..examples import kept_count, relabellings, store_released_labels
from ..masking import as_released, public_id


def settle_labels(workspace: Workspace, number: int, relabel: bool) -> dict[str, Any] | None:
    """Remember this release's labels, and list how it differs from the workspace's last one. None for the first."""
    before = workspace.row("SELECT number, version FROM releases WHERE number < ? ORDER BY number DESC", number)
    if before is None:
        store_released_labels(workspace, number, relabel)
        return None
    recipe = workspace.recipe

    def offsets(example: Example) -> list[list[int]]:
        return [[span.start, span.end] for span in as_released(example, recipe).spans]

    relabelled = [
        {"id": public_id(item.id, recipe.privacy), "split": split, "cause": cause}
        | {
            side: offsets(Example(item.id, item.question, item.context, unpack_spans(item.context, spans)))
            for side, spans in (("old", old), ("new", new))
        }
        for item, split, cause, old, new in relabellings(workspace, relabel)
    ]
    held_by = "SELECT count(*) FROM released_labels WHERE release = ?"
    held_before = workspace.count(held_by, before.number)
    store_released_labels(workspace, number, relabel)
    gone = "SELECT item, split FROM released_labels JOIN splits USING (item) WHERE released_labels.release = ?"
    removed = [
        {"id": public_id(id, recipe.privacy), "split": split} for id, split in workspace.rows(gone, before.number)
    ]
    return {
        "since": before.version,
        "added": workspace.count(held_by, number) - (held_before - len(removed)),
        "kept_spans": kept_count(workspace),
        "relabelled": relabelled,
        "removed": removed,
    }
