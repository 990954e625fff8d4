"""`build-dataset import`."""

from collections.abc import Iterable
from dataclasses import asdict, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from ...core.errors import SpanmillError
from ...core.import_options import DeclaredOptions, flag
from ...core.output import plural
from ..console import open_pipeline, say, show, show_json, show_table
from ..options import (
    HERE,
    ClusterOption,
    EncodingOption,
    JsonOption,
    MapOption,
    OptionGroup,
    WorkspaceOption,
    field_mapping,
    with_option_groups,
)

if TYPE_CHECKING:
    from ...pipeline.importing import ChoiceNeeded, FilePreview, ImportResult

_SHOWN_GROUPS = 10
_FOR_ANNOTATIONS = ("ask", "label", "annotator", "empty", "offsets", "crlf")
_FOR_REVIEWED_WORK = ("rejected", "keep_edited", "keep_ground_truth")


def import_option(name: str) -> Any:
    """The Typer annotation for one of `DeclaredOptions`. Its value stays text, since it is validated later."""
    kind, (text, metavar) = get_args(DeclaredOptions.__annotations__[name])
    if metavar:
        is_path = metavar == "FILE"
        return Annotated[Path | None if is_path else str | None, Option(flag(name), metavar=metavar, help=text)]
    return Annotated[kind, Option(flag(name) if kind is bool else f"{flag(name)}/--no-{name}", help=text)]


def _group(names: Iterable[str]) -> type[OptionGroup]:
    fields = [(name, import_option(name), getattr(DeclaredOptions, name)) for name in names]
    return make_dataclass("Options", fields, bases=(OptionGroup,))


class _Options(_group(name for name in DeclaredOptions.__annotations__ if name not in ("mapping", "encoding"))):
    """Every import option but `--map` and `--encoding`, which `cli.options` declares for several commands."""


class ReadingOptions(_group(_FOR_ANNOTATIONS + _FOR_REVIEWED_WORK)):
    """The options for annotation files, which `agreement` and `report` take too."""


@with_option_groups
def command(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Files, folders or archives, as they were downloaded.")
    ],
    workspace: WorkspaceOption = HERE,
    preview: Annotated[bool, Option("--preview", help="Show how the files would be read, and store nothing.")] = False,
    mapping: MapOption = None,
    *,
    reading: _Options,
    encoding: EncodingOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in dumps, tables, saved pages, documents, annotations or datasets."""
    from ...pipeline.importing import ChoiceNeeded, NothingImported

    options = {"mapping": field_mapping(mapping), "encoding": encoding, **reading.given()}
    try:
        if preview:
            _preview(workspace, paths, options, as_json)
            return
        with open_pipeline(workspace, cluster) as pipeline:
            result = pipeline.import_files(*paths, **options)
    except ChoiceNeeded as choice:
        _offer(choice, [] if workspace == HERE else ["-w", str(workspace)], as_json)
        raise SpanmillError(f"{choice.cause} Nothing was stored. Run one of the commands above.") from choice
    except NothingImported as error:
        if as_json:
            _show_json(error.result)
        if sum(error.result.set_aside.values()) == 1:
            raise
        _say_set_aside(error.result)
        raise SpanmillError("Nothing could be imported. Mend the causes above and import again.") from error
    for group in result.groups[:_SHOWN_GROUPS]:
        say(f"Read {group}.")
    _say_set_aside(result)
    if as_json:
        _show_json(result)
        return
    counts = ", ".join(plural(count, unit.removesuffix("s").replace("_", " ")) for unit, count in result.added.items())
    known = f"; {plural(result.repeats, 'record')} stored already" if result.repeats else ""
    show(f"Added {counts or 'nothing'} from {plural(result.files, 'file')}{known}.")
    say("Next: `build-dataset run` does every step that can run now.")


def _offer(choice: "ChoiceNeeded", workspace: list[str], as_json: bool) -> None:
    for reading in choice.readings:
        for line in (*reading.shown(*workspace).split("\n"), ""):
            say(line)
    if as_json:
        offered = [
            {"meaning": one.meaning, "command": one.command(*workspace), "record": _fields(one.record)}
            for one in choice.readings
        ]
        show_json({"uncertain": choice.cause, "readings": offered})


def _fields(record: Any) -> dict[str, Any]:
    """A record as a dict. Most are dataclasses, but questions, passages and rankings are named tuples."""
    return record._asdict() if hasattr(record, "_asdict") else asdict(record)


def _show_json(result: "ImportResult") -> None:
    counts = {"files": result.files, "added": result.added, "repeats": result.repeats, "set_aside": result.set_aside}
    show_json(counts | {"groups": list(map(asdict, result.groups))})


def _say_set_aside(result: "ImportResult") -> None:
    for record in result.first_set_aside:
        say(f"Set aside {record}")
    if total := sum(result.set_aside.values()):
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in result.set_aside.items())
        say(f"Set aside {plural(total, 'record')} ({reasons}); `build-dataset status --set-aside` lists them.")


def _preview(workspace: Path, paths: list[Path], options: dict[str, Any], as_json: bool) -> None:
    from ...core.workspace import RECIPE_FILE
    from ...pipeline.importing import preview_files

    if workspace == HERE and not (workspace / RECIPE_FILE).exists():
        previews = preview_files(*paths, **options)
    else:
        with open_pipeline(workspace) as pipeline:
            previews = pipeline.preview(*paths, **options)
    if as_json:
        show_json([asdict(one) | {"records": list(map(_fields, one.records))} for one in previews])
    else:
        for preview in previews:
            _show_preview(preview)
    if not any(preview.records for preview in previews):
        raise SpanmillError("Nothing would be imported. Mend the causes above and preview again.")
    say("Nothing was stored. Next: the same command without --preview, and with --map FIELD=NAME if a field is wrong.")


def _show_preview(preview: "FilePreview") -> None:
    from ...pipeline.import_results import and_more, record_lines

    layout = preview.layout
    encoding = f" in {layout.encoding}" if layout.encoding else ""
    show(f"{and_more(preview.first, preview.files)}: {layout.kind or 'not readable'}{encoding}")
    if layout.fields:
        show()
        show_table(["Field", "Read from"], layout.fields.items())
    if layout.split:
        show(f"Split: {layout.split}")
    if layout.meta:
        show(f"Kept as meta: {', '.join(layout.meta)}")
    if layout.ignored:
        show(f"Ignored: {', '.join(layout.ignored)}")
    for number, record in enumerate(preview.records, 1):
        show(f"\nRecord {number}")
        for line in record_lines(record):
            show(line)
    show()
    for record in preview.set_aside:
        say(f"Would set aside {record}")
    for warning in preview.warnings:
        say(f"Warning: {warning}")
