"""What an import or a preview gives back, and how a record is shown."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from ..core.file_import import Layout
from ..core.output import plural
from ..core.recipe.importing import ImportOptions
from ..core.records import AnnotatedItem, Example, SetAside, Span, Thread

if TYPE_CHECKING:
    import pandas

_SHOWN_PARTS, _SHOWN_CHARACTERS = 3, 100


@dataclass
class FileGroup:
    """Files that were read in the same way."""

    layout: Layout
    first: str
    """The name of the first file."""
    files: int = 1

    def __str__(self) -> str:
        return f"{and_more(self.first, self.files)} as {self.layout}"


def and_more(first: str, files: int) -> str:
    return f"{first} and {files - 1:,} more" if files > 1 else first


@dataclass(frozen=True)
class ImportResult:
    """What an import did."""

    files: int
    """The number of files. Each member of an archive counts as one."""
    added: dict[str, int]
    """New `pages`, `threads`, `answers`, `items`, `annotations`, `examples` and so on, where there are any."""
    repeats: int
    """Records that were stored already."""
    set_aside: dict[str, int]
    """Records that could not be taken in, by reason."""
    first_set_aside: tuple[SetAside, ...]
    groups: tuple[FileGroup, ...]
    """How the files were read."""


class NothingImported(SpanmillError):
    """Every record was set aside."""

    def __init__(self, result: ImportResult) -> None:
        first = str(result.first_set_aside[0]).replace(", the file:", ":", 1)
        others = sum(result.set_aside.values()) - 1
        super().__init__(f"Nothing could be imported. The first of {others + 1:,} causes: {first}" if others else first)
        self.result = result


@dataclass(frozen=True)
class Reading:
    """One way to read a file."""

    meaning: str
    options: dict[str, Any]
    """The keyword arguments for `import_files` or `add`."""
    path: Path | None
    """The file or folder to import. None for records that came from Python."""
    record: Any
    """The first record under this reading."""

    def command(self, *more: str) -> str:
        if self.path is None:
            return f"pipeline.add(records, {', '.join(f'{name}={value!r}' for name, value in self.options.items())})"
        arguments = ImportOptions.model_validate(self.options).arguments()
        return shlex.join(["build-dataset", "import", *more, str(self.path), *arguments])

    def shown(self, *more: str) -> str:
        return "\n".join([f"If {self.meaning}:", *record_lines(self.record), f"  {self.command(*more)}"])

    def __str__(self) -> str:
        return self.shown()


class ChoiceNeeded(NothingImported):
    """A file can be read in more than one way. Nothing was stored; import it with the options of one of `readings`."""

    def __init__(self, fault: SetAside, readings: list[Reading]) -> None:
        super().__init__(ImportResult(1, {}, 0, {fault.reason: 1}, (fault,), ()))
        self.cause, self.readings = str(self), readings
        self.args = ("\n\n".join([f"{self.cause} Nothing was stored. Choose a reading:", *map(str, readings)]),)


@dataclass
class FilePreview(FileGroup):
    """What importing such files would do, judged by the start of the first one."""

    records: list[Any] = field(default_factory=list)
    """The first three threads, annotated items, examples, passages or questions."""
    set_aside: list[SetAside] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fields_table(self) -> "pandas.DataFrame":
        """A row for each of the file's fields: its `name`, and what it is `read_as`, if anything."""
        import pandas

        rows: list[tuple[str, str | None]] = [(name, ours) for ours, name in self.layout.fields.items()]
        rows += [*((name, "meta") for name in self.layout.meta), *((name, None) for name in self.layout.ignored)]
        return pandas.DataFrame(rows, columns=pandas.Index(["name", "read_as"]))


def is_shown(record: Any) -> bool:
    return isinstance(record, Thread | AnnotatedItem | Example) or hasattr(record, "shown")


def record_lines(record: Any) -> Iterator[str]:
    """Lines that show the start of each of a record's fields in a terminal."""
    for name, value in record.shown() if hasattr(record, "shown") else _parts(record):
        if value:
            text = " ⏎ ".join(value.splitlines())
            yield f"  {name:<12} {text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}"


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
            facts = [likes, "accepted" * answer.accepted, answer.author, answer.licence, answer.defect]
            yield "answer", f"[{', '.join(filter(None, facts))}] {answer.text}" if any(facts) else answer.text
        if more := record.answers[_SHOWN_PARTS:]:
            yield "", f"and {plural(len(more), 'more answer')}"


def _spans(spans: tuple[Span, ...]) -> str:
    return " | ".join(span.text for span in spans) or "no answer"
