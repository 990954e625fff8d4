"""`build-dataset agreement`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import BadFile, SpanmillError
from ..console import progress_bars, say, say_set_aside, show, show_json
from ..options import HERE, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping
from .tables import show_annotators, show_cost, show_couples, show_summary

if TYPE_CHECKING:
    from ...agreement.sources import AnnotationSource
    from ...core.progress import Progress
    from ...core.recipe.agreement import AgreementSettings
    from ...core.workspace import Workspace

FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="Annotation files or folders. With none, the workspace is used."),
]
ThresholdOption = Annotated[float | None, typer.Option(metavar="K", help="Pass items whose kappa is above this.")]
UnitOption = Annotated[str | None, typer.Option(metavar="NAME", help="What kappa rates: character or word.")]
TagsOption = Annotated[str | None, typer.Option(metavar="NAME", help="bio, or io for inside and outside only.")]
MergeOption = Annotated[str | None, typer.Option(metavar="NAME", help="learned, majority, union or intersection.")]
ExcludeOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave out this annotator. Repeatable.")]


def command(
    files: FilesArgument = None,
    workspace: WorkspaceOption = HERE,
    items: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write each item's kappa, verdict and spans: .jsonl or .csv.")
    ] = None,
    annotators: Annotated[bool, typer.Option("--annotators", help="Also show each annotator's quality.")] = False,
    cost: Annotated[bool, typer.Option("--cost", help="Also show what each threshold keeps and loses.")] = False,
    threshold: ThresholdOption = None,
    unit: UnitOption = None,
    tags: TagsOption = None,
    merge: MergeOption = None,
    exclude: ExcludeOption = None,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure agreement, gate items and merge their spans.

    In a workspace, settings given here are a trial: nothing is stored until they are in the recipe.
    """
    from dataclasses import asdict

    from ...agreement.cost import gate_cost
    from ...agreement.items import write_items
    from ...agreement.quality.annotator_pairs import annotator_pairs
    from ...agreement.quality.annotators import assess
    from ...agreement.verdicts import stored_gate

    changes = {"threshold": threshold, "unit": unit, "tags": tags, "merge": merge, "exclude": exclude}
    refuse_overwriting(items, files)
    with open_source(files, workspace, changes, mapping, encoding) as (source, opened):
        keeper = None if is_trial(source, opened) else opened
        summary = summary_of(source, keeper)
        if cost:
            summary["cost"] = gate_cost(stored_gate(keeper) if keeper else source.study.gate)
        records, pairs = (assess(source), annotator_pairs(source.study)) if annotators else ([], [])
        if items:
            write_items(source, items, masked=bool(opened and opened.recipe.privacy.mask))
    if as_json:
        people = {"annotators": list(map(asdict, records)), "pairs": list(map(asdict, pairs))}
        show_json(summary | people if annotators else summary)
    elif summary["items"]:
        show_summary(summary)
        if cost:
            show_cost(summary)
        if annotators:
            show()
            show_annotators(records, source.pseudonyms)
            show()
            show_couples(pairs)
    if is_trial(source, opened):
        say("This was a trial. To keep these settings, put them under [agreement] in spanmill.toml.")
    say(_next_step(summary, in_workspace=opened is not None))


def is_trial(source: "AnnotationSource", workspace: "Workspace | None") -> bool:
    return workspace is not None and source.settings != workspace.recipe.agreement


def summary_of(source: "AnnotationSource", keeper: "Workspace | None") -> dict[str, Any]:
    """The source's figures. Given a workspace to keep them, its verdicts are brought up to date."""
    from ...agreement.quality.annotators import warn_of_poor_work
    from ...agreement.summary import summarise
    from ...agreement.verdicts import update_verdicts

    if keeper:
        return update_verdicts(keeper, source=source)
    source.warn_of_unknown_names()
    warn_of_poor_work(source)
    return summarise(source.study.gate, source, source.study.merged_by)


@contextmanager
def open_source(
    files: list[Path] | None, folder: Path, changes: dict[str, Any], mapping: list[str] | None, encoding: str | None
) -> "Iterator[tuple[AnnotationSource, Workspace | None]]":
    """The files' annotations, or else the workspace's, under the settings given on the command line."""
    from dataclasses import replace

    from ...agreement.sources import from_workspace
    from ...core.recipe.agreement import AgreementSettings
    from ...core.workspace import Workspace

    with progress_bars() as progress:
        if files:
            yield _from_files(files, _changed(AgreementSettings(), changes), mapping, encoding, progress), None
            return
        with Workspace(folder, write=True) as workspace:
            source = from_workspace(workspace, progress)
            yield replace(source, settings=_changed(source.settings, changes)), workspace


def refuse_overwriting(out: Path | None, files: list[Path] | None) -> None:
    if out and out.is_dir():
        raise SpanmillError(f"{out} is a folder. Name a file to write.")
    if out and any(out.resolve() == file.resolve() for file in files or ()):
        raise SpanmillError(f"{out} is an input, and would be overwritten. Name another file to write.")


def _changed(settings: "AgreementSettings", changes: dict[str, Any]) -> "AgreementSettings":
    from pydantic import ValidationError

    given = {name: value.lower() if isinstance(value, str) else value for name, value in changes.items()}
    given["exclude"] = [*settings.exclude, *(changes["exclude"] or ())]
    try:
        return settings.model_validate(settings.model_dump() | {k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SpanmillError(f"--{fault['loc'][0]} {fault['input']}: {fault['msg']}.") from error


def _from_files(
    paths: list[Path],
    settings: "AgreementSettings",
    mapping: list[str] | None,
    encoding: str | None,
    progress: "Progress",
) -> "AnnotationSource":
    from ...agreement.sources import Gathering
    from ...annotate.files import read_annotations
    from ...core.files import InputFile, expand

    gathering, fields = Gathering(), field_mapping(mapping)
    for path in expand(paths):
        try:
            records = read_annotations(InputFile(path, encoding), fields, progress)
            gathering.add(str(path), progress.track(f"Reading {path.name}", records))
        except BadFile as error:
            if path in paths:  # A folder may hold anything, but figures that lack a named file would mislead.
                raise
            progress.warn(f"Skipped {error}")
    say_set_aside(gathering.set_aside)
    if not gathering.items:
        raise SpanmillError(
            f"No annotated item could be read from {', '.join(map(str, paths))}. "
            "Give marks, or an export of Label Studio or doccano."
        )
    return gathering.source(settings, progress)


def _next_step(summary: dict[str, Any], in_workspace: bool) -> str:
    if not summary["items"]:
        return "No annotations yet. Next: `build-dataset annotate pull`, or `build-dataset import FILE`."
    if summary["verdicts"]["incomplete"] == summary["items"]:
        wanted = summary["settings"]["annotators_per_item"]
        cure = "lower annotators_per_item under [annotate]" if in_workspace else "name all their files at once"
        return f"No item has the work of {wanted} annotators. Next: gather more, or {cure}."
    onward = "`build-dataset release VERSION`" if in_workspace else "--items OUT to write the merged spans"
    return f"Next: `build-dataset report` to read the disagreements, or {onward}."
