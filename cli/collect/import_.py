"""`build-dataset import`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import BadFile, SpanmillError
from ...core.progress import Progress
from ...core.records import SetAside
from ..console import plural, progress_bars, say, show, show_json
from ..options import HERE, ClusterOption, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping

if TYPE_CHECKING:
    from ...core.files import InputFile
    from ...core.store.intake import Intake, Record

_UNITS = ("pages", "threads", "answers", "items", "annotations", "examples", "gold_items")


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders; gzip is fine.")],
    workspace: WorkspaceOption = HERE,
    url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a saved page came from, if its markup does not say.")
    ] = None,
    gold: Annotated[
        bool, typer.Option("--gold", help="Take a dataset's examples as hidden tests for annotators.")
    ] = False,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in saved pages, WARC files, tables, annotations or datasets."""
    from ...core.files import InputFile, expand
    from ...core.store.intake import Intake
    from ...core.workspace import Workspace

    if missing := [path for path in paths if not path.exists()]:
        raise SpanmillError(f"{missing[0]}: no such file or folder. Check the path.")
    with Workspace(workspace, write=True) as opened:
        names = list(expand(paths))
        if not names:
            raise SpanmillError(f"{paths[0]} holds no files. Name a folder of pages, tables, annotations or datasets.")
        intake = Intake(opened, gold)
        files = (InputFile(name, encoding) for name in names)
        with progress_bars() as progress:
            import_files(intake, files, field_mapping(mapping), url, cluster, progress)
    _report(intake, len(names), as_json)


def import_files(
    intake: "Intake",
    files: Iterable["InputFile"],
    mapping: Mapping[str, str],
    url: str | None,
    cluster: str | None,
    progress: Progress,
) -> None:
    """Each file goes to the reader that recognises it. Pages go last and together, to be parsed on every core."""
    from ...core.executor import open_executor
    from ...core.files import InputFile
    from ...crawl.archive import saved

    pages = []
    for file in files:
        try:
            if not intake.gold and saved.recognises(file):
                pages.append((file.path, file.named_encoding))  # Not the file itself, which holds its first MiB.
            else:
                records = _read(file, mapping, intake.gold, progress)
                intake.take(progress.track("Importing records", records), file.name)
        except BadFile as error:
            message = str(error).removeprefix(file.name).lstrip(":, ")
            intake.take([SetAside(file.name, "the file", "unreadable_file", message)], file.name)
    if not pages:
        return
    with open_executor(cluster) as executor:
        imported = saved.import_pages(
            intake.workspace, (InputFile(*page) for page in pages), url=url, executor=executor, progress=progress
        )
    intake.added.update({unit: imported.counts[unit] for unit in _UNITS})
    intake.repeats += imported.counts["known_pages"] + imported.counts["repeats"]
    for record in imported.set_aside:
        intake.note_set_aside(record)


def _read(file: "InputFile", mapping: Mapping[str, str], gold: bool, progress: Progress) -> Iterable["Record"]:
    from ...annotate import files as annotation_files
    from ...dataset import formats
    from ...dataset.sources import tables

    if not gold and annotation_files.recognises(file):
        return annotation_files.read_annotations(file, mapping, progress)
    if gold or formats.recognises(file):
        return formats.read_examples(file, progress, unlabelled=not gold)
    if tables.recognises(file, mapping):
        return tables.read_threads(file, mapping, progress)
    raise BadFile(
        f"{file.name}: not a page, WARC file, table, annotation file or dataset that spanmill knows. "
        "If its fields have other names, give them with --map."
    )


def _report(intake: "Intake", files: int, as_json: bool) -> None:
    added = {unit: intake.added[unit] for unit in _UNITS if intake.added[unit]}
    set_aside = intake.reasons.total()
    nothing_read = set_aside and not added and not intake.repeats
    if as_json:
        show_json({"files": files, "added": added, "repeats": intake.repeats, "set_aside": intake.reasons})
    if nothing_read and set_aside == 1:
        raise SpanmillError(str(intake.first_set_aside[0]).replace(", the file:", ":", 1))
    for record in intake.first_set_aside:
        say(f"Set aside {record}")
    if set_aside:
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in intake.reasons.most_common())
        say(f"Set aside {plural(set_aside, 'record')} ({reasons}); `build-dataset status --set-aside` lists them.")
    if nothing_read:
        raise SpanmillError("Nothing could be imported. Mend the causes above and import again.")
    if not as_json:
        counts = ", ".join(plural(count, unit.removesuffix("s").replace("_", " ")) for unit, count in added.items())
        known = f"; {plural(intake.repeats, 'record')} stored already" if intake.repeats else ""
        show(f"Added {counts or 'nothing'} from {plural(files, 'file')}{known}.")
        say("Next: `build-dataset run` does every step that can run now.")
