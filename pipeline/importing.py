"""Taking files into the workspace, and looking at them first."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from ..core.files import InputFile, input_files
from ..core.progress import Progress
from ..core.recipe import Recipe
from ..core.records import AnnotatedItem, Example, SetAside, Thread
from ..dataset.sources.file_import import FileImport, Layout
from .session import Session

if TYPE_CHECKING:
    import pandas

PREVIEW_RECORDS = 3
_PREVIEW_READS = 200
_UNITS = ("pages", "threads", "answers", "items", "annotations", "examples", "gold_items")


@dataclass
class FileGroup:
    """Files that were read in the same way."""

    layout: Layout
    first: str
    """The name of the first of them."""
    files: int = 1

    def __str__(self) -> str:
        return f"{self.first}{f' and {self.files - 1:,} more' * (self.files > 1)} as {self.layout}"


@dataclass(frozen=True)
class ImportResult:
    """What an import did."""

    files: int
    """Each member of an archive counts as one."""
    added: dict[str, int]
    """New `pages`, `threads`, `answers`, `items`, `annotations`, `examples` and `gold_items`, where there are any."""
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


@dataclass
class FilePreview(FileGroup):
    """What importing such files would do, judged by the start of the first one."""

    records: list[Thread | AnnotatedItem | Example] = field(default_factory=list)
    """The first three."""
    set_aside: list[SetAside] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fields_table(self) -> "pandas.DataFrame":
        """A row for each of the file's fields: its `name`, and what it is `read_as`, if anything."""
        import pandas

        rows = [*((name, ours) for ours, name in self.layout.fields.items()), *((n, None) for n in self.layout.ignored)]
        return pandas.DataFrame(rows, columns=pandas.Index(["name", "read_as"]))


def import_files(
    session: Session,
    *paths: Path | str,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    url: str | None = None,
    gold: bool = False,
) -> ImportResult:
    """Take in dumps, tables, saved pages, WARC files, annotations and datasets, from files, folders or archives.

    `mapping` gives a file's own name or path for a field, as in `{"answer": "documents.paragraphs"}`. `encoding`
    is that of files not in UTF-8. `url` is the address of one saved page, or the site of a Stack Exchange dump.
    With `gold`, examples become hidden tests for annotators.

    Bad records are set aside and counted; if nothing else is left, `NothingImported` is raised. Importing the
    same files again adds nothing.
    """
    from ..core.store.intake import Intake
    from .importers import pages, read_records

    groups: dict[str, FileGroup] = {}
    without_likes: list[str] = []
    files = 0
    with session.writing(through=None) as workspace, session.executor() as executor:
        intake = Intake(workspace, gold)
        options = {"url": url, "gold": gold, "progress": session.progress, "executor": executor}

        def pages_among(jobs: Iterable[FileImport]) -> Iterator[InputFile]:
            """The pages, while every other file is taken in as it passes. So archives are open one at a time."""
            nonlocal files
            for job in jobs:
                files += 1
                if pages.recognises(job):
                    yield job.file
                else:
                    answers, liked = intake.added["answers"], intake.batches_with_likes
                    intake.take(read_records(job), job.file.name, session.progress)
                    if intake.added["answers"] > answers and intake.batches_with_likes == liked:
                        without_likes.append(job.file.name)
                if job.layout.kind:
                    groups.setdefault(str(job.layout), FileGroup(job.layout, job.file.name, 0)).files += 1

        pages.store(intake, pages_among(_jobs(paths, mapping, encoding, **options)), url, executor, session.progress)
    added = {unit: intake.added[unit] for unit in _UNITS if intake.added[unit]}
    set_aside, first_set_aside = dict(intake.reasons.most_common()), tuple(intake.first_set_aside)
    result = ImportResult(files, added, intake.repeats, set_aside, first_set_aside, tuple(groups.values()))
    if set_aside and not added and not intake.repeats:
        raise NothingImported(result)
    if without_likes:
        session.progress.warn(_advice_on_likes(without_likes, workspace.recipe))
    return result


def preview(
    session: Session,
    *paths: Path | str,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    url: str | None = None,
    gold: bool = False,
) -> list[FilePreview]:
    """What `import_files` would make of these files, for each kind among them. Nothing is stored."""
    recipe = session.settled().recipe
    return preview_files(*paths, mapping=mapping, encoding=encoding, url=url, gold=gold, recipe=recipe)


def preview_files(
    *paths: Path | str,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    url: str | None = None,
    gold: bool = False,
    recipe: Recipe | None = None,
) -> list[FilePreview]:
    """`Pipeline.preview` with no workspace. Without a `recipe`, that of a new workspace holds."""
    from .importers import pages, read_records

    recipe = recipe or Recipe.preset("clean")
    previews: dict[str, FilePreview] = {}
    for job in _jobs(paths, mapping, encoding, url=url, gold=gold, preview=True):
        preview = FilePreview(job.layout, job.file.name, 0)
        job.progress = _Warnings(preview.warnings)
        if not (is_page := pages.recognises(job)):
            found = list(islice(read_records(job), _PREVIEW_READS))
            likes = {answer.likes for record in found if isinstance(record, Thread) for answer in record.answers}
            preview.warnings += [_advice_on_likes([job.file.name], recipe)] * (likes == {None})
        else:
            is_shown = str(job.layout) in previews and previews[str(job.layout)].records
            found = [] if is_shown else list(islice(pages.read(job, recipe), _PREVIEW_READS))
        preview.records = [record for record in found if isinstance(record, Thread | AnnotatedItem | Example)][
            :PREVIEW_RECORDS
        ]
        preview.set_aside = [record for record in found if isinstance(record, SetAside)][:PREVIEW_RECORDS]
        # A file with troubles of its own is shown by itself.
        troubles = [line.replace(job.file.name, "") for line in (*map(str, preview.set_aside), *preview.warnings)]
        kind = str(job.layout) if is_page else "\n".join([str(job.layout), *troubles])
        if kind not in previews or (preview.records and not previews[kind].records):
            preview.files = previews.get(kind, preview).files
            previews[kind] = preview
        previews[kind].files += 1
    return list(previews.values())


def _jobs(
    paths: Iterable[Path | str], mapping: Mapping[str, str] | None, encoding: str | None, **options: Any
) -> Iterator[FileImport]:
    from .importers.pages import HTML

    paths = [Path(path).expanduser() for path in paths]
    if missing := [path for path in paths if not path.exists()]:
        raise SpanmillError(f"{missing[0]}: no such file or folder. Check the path.")
    try:
        files = input_files(paths, encoding and codecs.lookup(encoding).name)
    except LookupError as error:
        raise SpanmillError(f"No encoding is called {encoding!r}. Try utf-8, gb18030, big5 or cp1252.") from error
    if (first := next(files, None)) is None:
        cause = f"{paths[0]} holds no files" if paths else "No file is named"
        raise SpanmillError(f"{cause}. Name a dump, or a folder of pages, tables, annotations or datasets.")
    return (FileImport(file, HTML, mapping or {}, **options) for file in chain([first], files))


class _Warnings(Progress):
    def __init__(self, kept: list[str]) -> None:
        self._kept = kept

    def warn(self, message: str) -> None:
        self._kept.append(message)


def _advice_on_likes(files: list[str], recipe: Recipe) -> str:
    found = f"{files[0]}{f' and {len(files) - 1:,} more' * (len(files) > 1)}: no answer has likes"
    if not recipe.select.min_likes or recipe.select.keep_unknown_likes:
        return f"{found}. This recipe selects without them. If a field holds them, give --map likes=NAME."
    return (
        f"{found}, so selection will drop them all (min_likes = {recipe.select.min_likes}). "
        "Set keep_unknown_likes = true under [select] in spanmill.toml, or start from `init --recipe lists`, "
        "which needs none. If a field holds them, import again with --map likes=NAME."
    )
