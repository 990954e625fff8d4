"""Measuring agreement, gating items and writing the report, for a workspace or for bare files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from ..core.errors import BadFile, SpanmillError, Uncertain
from ..core.files import input_files
from ..core.output import plural
from ..core.progress import Progress, ProgressBars
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, SetAside
from ..core.store.verdicts import check_enough_gold, todays_basis
from ..core.workspace import Workspace
from .session import Session

if TYPE_CHECKING:
    from ..agreement.annotators import AnnotatorQuality
    from ..agreement.result import Agreement


class GateOptions(TypedDict, total=False):
    """The settings under `[agreement]`, for one call. `exclude` adds to the recipe's list."""

    gate: Literal["kappa", "trust", "quality"] | None
    threshold: float | None
    unit: Literal["character", "word"] | None
    tags: Literal["bio", "io"] | None
    merge: Literal["learned", "majority", "union", "intersection"] | None
    exclude: Iterable[str] | None
    model_margin: float | None


def agreement(session: Session, **options: Unpack[GateOptions]) -> "Agreement":
    """Measure agreement, gate every annotated item and merge its spans.

    Under the recipe's own settings the verdicts are stored. Any other settings make a trial, which stores nothing.
    It stops if the quality gate has too little gold.
    """
    with _measured(session, options) as (_, result):
        check_enough_gold(result.summary)
        return result


def annotators(session: Session) -> "list[AnnotatorQuality]":
    """Each person's quality, weakest first. It changes nothing in the workspace."""
    from ..agreement.annotators import assess
    from ..agreement.sources import WorkspaceSource

    with session.reading(through=None) as workspace:
        return assess(WorkspaceSource(workspace, session.progress))


def report(session: Session, out: Path | str | None = None, **options: Unpack[GateOptions]) -> Path:
    """Write one HTML page on whom to retrain, which threshold to choose and what is left, and give its path.

    It is `report.html` in the workspace unless `out` says otherwise. The options are those of `agreement`.
    """
    from ..agreement.report import write_report
    from .status import workspace_funnel

    path = check_output(out or session.workspace.root / "report.html")
    with _measured(session, options) as (workspace, result):
        title = workspace.root.resolve().name
        if result.stored:
            write_report(path, title, result, workspace, workspace_funnel(workspace))
        else:
            write_report(path, title, result)
    return path


@contextmanager
def _measured(session: Session, options: GateOptions) -> "Iterator[tuple[Workspace, Agreement]]":
    from ..agreement.result import Agreement
    from ..agreement.sources import WorkspaceSource
    from ..agreement.verdicts import stored_gate, update_verdicts

    with session.writing(through="checks") as workspace:
        source = WorkspaceSource(workspace, session.progress, _changed(workspace.recipe.agreement, options))
        stored = None
        if source.settings == workspace.recipe.agreement:
            stored = update_verdicts(workspace, source=source), stored_gate(workspace, todays_basis(workspace))
        yield workspace, Agreement(source, stored)
        source.detach()


def agreement_of(
    *paths: Path | str,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reading: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **options: Unpack[GateOptions],
) -> "Agreement":
    """`Pipeline.agreement` for annotation files, folders or archives, with no workspace.

    Two annotators make an item complete. `mapping` and `encoding` are as in `Pipeline.import_files`, and `reading`
    holds its other options for annotations, such as `ask`.
    """
    from ..agreement.result import Agreement
    from ..agreement.sources import FileSource
    from ..annotate.files import read_annotations

    named, progress = [Path(path).expanduser() for path in paths], progress or ProgressBars()
    settings = _changed(AgreementSettings(), options)
    if settings.gate == "quality":
        raise SpanmillError(
            "The quality gate needs gold, which only a workspace holds. Import these files into one, and the gold with "
            "`build-dataset import --gold FILE`; or choose `--gate trust`."
        )

    def records() -> Iterator[tuple[str, AnnotatedItem | SetAside]]:
        for file in input_files(named, encoding):
            try:
                found = read_annotations(file, mapping or {}, progress, **(reading or {}))
                yield from ((file.name, record) for record in progress.track("Reading files", found))
            except BadFile as error:
                # A folder may hold anything, but figures that lack a named file would mislead.
                if Path(file.name) in named or isinstance(error, Uncertain):
                    raise
                progress.warn(f"Skipped {error}")

    source = FileSource(records(), settings, progress)
    progress.warn_of(source.set_aside)
    if source.is_empty:
        raise SpanmillError(
            f"No annotated item could be read from {', '.join(map(str, named)) or 'no files'}. "
            "Give marks, or an export of an annotation tool."
        )
    return Agreement(source)


def report_of(
    *paths: Path | str,
    out: Path | str = "report.html",
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reading: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **options: Unpack[GateOptions],
) -> Path:
    """`Pipeline.report` for the files that `agreement_of` takes."""
    from ..agreement.report import write_report

    path = check_output(out, paths)
    result = agreement_of(*paths, mapping=mapping, encoding=encoding, reading=reading, progress=progress, **options)
    # Exports are often named after the person who made them, so several files go unnamed.
    title = Path(paths[0]).resolve().name if len(paths) == 1 else plural(len(paths), "file")
    write_report(path, title, result)
    return path


def check_output(out: Path | str, inputs: Iterable[Path | str] = ()) -> Path:
    """The output's path. It raises if that is a folder, or would overwrite an input."""
    path = Path(out).expanduser()
    if path.is_dir():
        raise SpanmillError(f"{out} is a folder. Name a file to write.")
    if any(path.resolve() == Path(file).expanduser().resolve() for file in inputs):
        raise SpanmillError(f"{out} is an input, and would be overwritten. Name another file to write.")
    return path


def _changed(settings: AgreementSettings, options: GateOptions) -> AgreementSettings:
    given = {name: value.lower() if isinstance(value, str) else value for name, value in options.items()}
    more = options.get("exclude") or ()
    return settings.changed(**given | {"exclude": [*settings.exclude, *([more] if isinstance(more, str) else more)]})
