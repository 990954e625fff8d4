"""Making releases."""

from collections.abc import Sequence

from .release import Release
from .session import Session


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
    relabel: bool = False,
) -> Release:
    """Bring selection and the gate up to date, then write `releases/VERSION/`.

    An example keeps the spans that it was released with, unless its own annotations, its adjudication or the
    merge setting have changed, or `relabel` is set. The other options take the place of the settings under
    `[release]` in the recipe, for this release only.
    """
    from ..crawl.funnel import funnel as crawl_funnel
    from ..dataset.release.build import check_release
    from ..dataset.release.build import release as write

    options = {"valid": valid, "test": test, "variant": variant and variant.lower(), "rescue": rescue}
    options |= {"formats": [formats] if isinstance(formats, str) else formats}
    options |= {"model_labels": model_labels, "votes": votes, "join_lines": join_lines}
    with session.writing(through=None, release=options) as workspace:
        if not check_release(workspace, version):
            with session.executor() as executor:
                session.refresh(workspace)
                steps = crawl_funnel(workspace)
                write(
                    workspace,
                    version,
                    relabel=relabel,
                    crawl_funnel=steps,
                    executor=executor,
                    progress=session.progress,
                )
    made = Release(session.workspace.releases / version, session.progress)
    for warning in made.warnings:
        session.progress.warn(warning)
    return made


def releases(session: Session) -> dict[str, Release]:
    """The workspace's releases by version, the oldest first."""
    from ..dataset.release.versions import versions

    with session.reading(through=None) as workspace:
        return {version: Release(workspace.releases / version, session.progress) for version in versions(workspace)}
