"""What releases did with an item, for `explain`."""

from ...core.store.item_state import item_state
from ...core.workspace import Workspace
from .examples import FinalLabels
from .notes import left_out_because


def release_story(workspace: Workspace, item_id: str) -> list[str]:
    """What releases did with an item, and what the next one will do."""
    db = workspace.db
    edits = workspace.rows("SELECT reason, undone FROM corrections WHERE item = ? ORDER BY number", item_id)
    lines = [f"Correction{' (undone)' * undone}: {reason}" for reason, undone in edits]
    first = "SELECT split, version FROM splits JOIN releases ON releases.number = release WHERE item = ?"
    if home := db.execute(first, (item_id,)).fetchone():
        lines.append("Release: its split is {}, since version {}.".format(*home))
    if outcome := db.execute("SELECT reason, detail FROM outcomes WHERE item = ?", (item_id,)).fetchone():
        latest = db.execute("SELECT version FROM releases ORDER BY number DESC").fetchone()[0]
        why = outcome[0] and left_out_because(*outcome)
        lines.append(f"Release: left out of {latest}, as {why}." if why else f"Release: it is in {latest}.")
    ready = next(FinalLabels(workspace, only=item_id).ready(), None)
    if (state := item_state(workspace, item_id)) and (not ready or ready.is_dropped):
        state = (
            "dropped" if ready else {"rescued": "low_kappa", "model_labelled": "awaits_annotators"}.get(state, state)
        )
        lines.append(f"Release: the next one will not hold it, as {left_out_because(state)}.")
    elif not outcome:
        lines.append("Release: it has its final spans. Run `build-dataset release VERSION`.")
    elif ready and ready.is_kept:
        lines.append("Release: it keeps its released spans, though today's differ. `release --relabel` takes today's.")
    return lines
