"""`build-dataset import`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ...core.records import AnnotatedItem, Example, Span, Thread
from ...core.wording import plural
from ..console import open_pipeline, say, show, show_json, show_table
from ..options import HERE, ClusterOption, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping

if TYPE_CHECKING:
    from ...pipeline.importing import FilePreview, ImportResult

_SHOWN_GROUPS, _SHOWN_PARTS, _SHOWN_CHARACTERS = 10, 3, 100


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives, as they were downloaded.")
    ],
    workspace: WorkspaceOption = HERE,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how the files would be read, and store nothing.")
    ] = False,
    url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where a saved page or a Stack Exchange dump came from, if it does not say."),
    ] = None,
    gold: Annotated[
        bool, typer.Option("--gold", help="Take a dataset's examples as hidden tests for annotators.")
    ] = False,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in dumps, tables, saved pages, WARC files, annotations or datasets."""
    from ...pipeline.importing import NothingImported

    options = {"mapping": field_mapping(mapping), "encoding": encoding, "url": url, "gold": gold}
    if preview:
        _preview(workspace, paths, options, as_json)
        return
    try:
        with open_pipeline(workspace, cluster) as pipeline:
            result = pipeline.import_files(*paths, **options)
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
        show_json(list(map(asdict, previews)))
    else:
        for preview in previews:
            _show_preview(preview)
    if not any(preview.records for preview in previews):
        raise SpanmillError("Nothing would be imported. Mend the causes above and preview again.")
    say("Nothing was stored. Next: the same command without --preview, and with --map FIELD=NAME if a field is wrong.")


def _show_preview(preview: "FilePreview") -> None:
    layout = preview.layout
    others = f" and {preview.files - 1:,} more" if preview.files > 1 else ""
    show(f"{preview.first}{others}: {layout.kind or 'not readable'}{f' in {layout.encoding}' * bool(layout.encoding)}")
    if layout.fields:
        show()
        show_table(["Field", "Read from"], layout.fields.items())
    if layout.ignored:
        show(f"Ignored: {', '.join(layout.ignored)}")
    for number, record in enumerate(preview.records, 1):
        show(f"\nRecord {number}")
        for name, value in _parts(record):
            if value:
                text = " ⏎ ".join(value.splitlines())
                show(f"  {name:<12} {text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}")
    show()
    for record in preview.set_aside:
        say(f"Would set aside {record}")
    for warning in preview.warnings:
        say(f"Warning: {warning}")


def _parts(record: Thread | AnnotatedItem | Example) -> Iterator[tuple[str, str | None]]:
    head = record.item if isinstance(record, AnnotatedItem) else record
    yield from ((name, getattr(head, name)) for name in ("question", "description", "url", "subject"))
    if not isinstance(head, Thread):
        yield "context", head.context
    if isinstance(record, Example):
        yield "spans", _spans(record.spans) if record.labelled else "not given"
    elif isinstance(record, AnnotatedItem):
        for annotation in record.annotations[:_SHOWN_PARTS]:
            yield "annotation", f"{annotation.annotator}: {annotation.flag or _spans(annotation.spans)}"
    else:
        for answer in record.answers[:_SHOWN_PARTS]:
            likes = None if answer.likes is None else plural(answer.likes, "like")
            facts = ", ".join(filter(None, [likes, "accepted" * answer.accepted, answer.author, answer.licence]))
            yield "answer", f"[{facts}] {answer.text}" if facts else answer.text
        if more := record.answers[_SHOWN_PARTS:]:
            yield "", f"and {plural(len(more), 'more answer')}"


def _spans(spans: tuple[Span, ...]) -> str:
    return " | ".join(span.text for span in spans) or "no answer"
