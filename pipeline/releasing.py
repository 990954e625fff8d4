"""Making releases, and correcting their examples."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.records import Example
from ..core.workspace import Workspace
from .release import DryRun, Release
from .session import Session
from .status import workspace_funnel

if TYPE_CHECKING:
    import pandas as pd

    from ..dataset.release.build import OtherStages
    from ..dataset.release.corrections import Corrected


def release(
    session: Session,
    version: str,
    *,
    valid: float | str | None = None,
    test: float | str | None = None,
    variant: str | None = None,
    formats: Sequence[str] | None = None,
    rescue: bool | None = None,
    model_labels: str | None = None,
    votes: bool | None = None,
    join_lines: bool | None = None,
    mend_splits: bool | None = None,
    relabel: bool = False,
    redeal: bool = False,
    without_pull: bool = False,
    dry_run: bool = False,
) -> Release:
    """Pull the campaign's work, bring selection and the gate up to date, then write `releases/VERSION/`.

    An example keeps the split that it was published in, unless `redeal` is set. It keeps the spans that it was
    released with, unless its own annotations, its label or the merge setting have changed, or `relabel` is set.
    If the campaign's server cannot be reached, it stops, unless `without_pull` is set. A `dry_run` leaves no file
    and fixes no split, so its result has only a manifest, sizes and notes. The other options take the place of the
    settings under `[release]` in the recipe, for this release only.
    """
    from ..dataset.release import build
    from .campaign.work import pull_first

    options = {"valid": valid, "test": test, "variant": variant and variant.lower(), "rescue": rescue}
    options |= {"formats": [formats] if isinstance(formats, str) else formats, "mend_splits": mend_splits}
    options |= {"model_labels": model_labels, "votes": votes, "join_lines": join_lines}
    with session.writing(through=None, release=options) as workspace, session.executor() as executor:
        if finished := build.check_release(workspace, version):
            return Release(workspace.releases / version, session.progress, finished)
        if not without_pull:
            pull_first(session)
        session.refresh(workspace)
        how = {"relabel": relabel, "redeal": redeal, "dry_run": dry_run}
        others = _other_stages(workspace)
        manifest = build.release(workspace, version, others, executor=executor, progress=session.progress, **how)
    folder = session.workspace.releases / version
    return DryRun(folder, session.progress, manifest) if dry_run else Release(folder, session.progress)


def _other_stages(workspace: Workspace) -> "OtherStages":
    from ..crawl.account import page_ids
    from ..dataset.release.build import OtherStages
    from .campaign.audit import audit_of

    def audit(examples: Iterable[tuple[str, Example]]) -> dict[str, Any] | None:
        result = audit_of(workspace, examples)
        return result.as_json() if result else None

    return OtherStages(workspace_funnel, partial(page_ids, workspace), audit)


def releases(session: Session) -> dict[str, Release]:
    """The workspace's releases by version, the oldest first."""
    from ..dataset.release.versions import versions

    with session.reading(through=None) as workspace:
        return {version: Release(workspace.releases / version, session.progress) for version in versions(workspace)}


def correct(
    session: Session,
    id: str,
    *,
    reason: str,
    spans: Iterable[Any] | None = None,
    question: str | None = None,
    context: str | None = None,
    drop: bool = False,
    by_model: bool = False,
) -> bool:
    """Correct one example for every later release, or drop it. True unless it was so already.

    A span is a text, a `Span`, or a start and an end in the stored context. The reason and the original are kept.
    With `by_model`, the spans are a model's, and so stay out of valid and test.
    """
    from ..dataset.release.corrections import Corrector

    edit = {"id": id, "reason": reason, "question": question, "context": context, "drop": drop}
    edit |= {"spans": spans if spans is None or isinstance(spans, str) else list(spans), "by_model": by_model}
    with session.writing() as workspace, workspace.transaction():
        return Corrector(workspace).apply_or_stop(edit)


def correct_from(
    session: Session, edits: "Path | str | Iterable[Mapping[str, Any]] | pd.DataFrame", *, encoding: str | None = None
) -> "Corrected":
    """Apply a file, a table or a list of edits, each with the arguments of `correct`. A bad one is set aside."""
    from ..dataset.release.corrections import Corrector, read_edits

    with session.writing() as workspace, workspace.transaction():
        return Corrector(workspace).apply_all(*read_edits(edits, encoding))


def undo_correction(session: Session, id: str) -> str:
    """Take back an example's newest correction, and give that correction's reason."""
    from ..dataset.release.corrections import Corrector

    with session.writing(through=None) as workspace, workspace.transaction():
        return Corrector(workspace).undo(id)


def corrections(session: Session) -> "pd.DataFrame":
    """A row for each edit: `id`, `made_at`, `reason`, `changed`, the `original` of each such part, and `undone`."""
    import pandas as pd

    from ..dataset.release.corrections import Edit, edits

    with session.reading(through=None) as workspace:
        return pd.DataFrame(edits(workspace), columns=list(Edit._fields))
