"""The checks before an import stores anything: each file's importer, unused options, and uncertain files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ...annotate import files as annotations
from ...core.errors import BadFile, SpanmillError, Uncertain
from ...core.file_import import FileImport, Layout
from ...core.files import InputFile, SpooledRecords, input_files
from ...core.import_options import flag
from ...core.progress import SILENT
from ...core.recipe import Recipe
from ...core.recipe.importing import ImportOptions
from ...core.records import SetAside
from ...core.store.imports import chosen_options
from ...core.workspace import Workspace
from ...dataset.documents.importing import require_recipe
from ...dataset.sources import dumps, tables
from ...dataset.sources.joining import Join
from ..import_results import ChoiceNeeded, Reading, is_shown
from . import datasets, find_importer, named_importers, questions, read_records, unused_options
from .pages import HTML

SURVEYED_FILES = 200
"""How many files are checked first. A later file that is uncertain is set aside, since others are stored by then."""
_RECORDS_TRIED = 20

Files = Iterable[tuple[Path, InputFile]]
"""Each file with the path that the user named for it. The path is empty for records from Python."""


class PendingFile(NamedTuple):
    """A file that waits to be stored or previewed."""

    job: FileImport
    importer: Any = None
    """None for a file that adds no records, or cannot be read."""
    given: Iterable[Any] | None = None
    """The file's records, if they are known already or reading them has begun."""

    def records(self) -> Iterator[Any]:
        try:
            yield from read_records(self.importer, self.job) if self.given is None else self.given
        except BadFile as error:
            yield self.job.file.refused(error)
        yield from getattr(self.job.file, "faults", ())


def named_files(paths: Iterable[Path | str], options: ImportOptions) -> Files:
    named = [Path(path).expanduser() for path in paths]
    for path in [*named, *([Path(options.join).expanduser()] if options.join else [])]:
        if not path.exists():
            raise SpanmillError(f"{path}: no such file or folder. Check the path.")
    files, roots = input_files(named, options.encoding), set(named)
    if (first := next(files, None)) is None:
        cause = f"{named[0]} holds no files" if named else "No file is named"
        raise SpanmillError(f"{cause}. Name a dump, or a folder of pages, tables, annotations or datasets.")
    return (
        (next((path for path in (file.path, *file.path.parents) if path in roots), file.path), file)
        for file in chain([first], files)
    )


def surveyed(
    files: Files, given: ImportOptions, recipe: Recipe, workspace: Workspace | None = None, **context: Any
) -> Iterator[PendingFile]:
    """Check the first files, then yield every file with its importer. `context` has `FileImport`'s other fields.

    An uncertain file that the `workspace` has imported before is read as it was then.
    """
    if given.as_:
        named_importers(given.as_)
    joins: dict[tuple[str, str | None], Join] = {}
    queue, first = _recognised(files, given, recipe, joins, context), list[PendingFile]()
    for pending in islice(queue, SURVEYED_FILES):
        if first:
            first[-1].job.file.forget()
        first.append(pending)
    _refuse_unused(first, given)
    if given.label:
        annotations.check_label(given.label, [pending.job for pending in first if pending.importer is annotations])
    for index, pending in enumerate(first):
        if pending.importer in (tables, dumps, datasets) or (
            pending.importer is annotations and annotations.may_be_uncertain(pending.job)
        ):
            first[index] = _unambiguous(pending, workspace, len(first) == 1, first[0].job.root == first[-1].job.root)
    while first:
        yield first.pop(0)  # Popped, so that a finished file's memory is freed.
    yield from queue
    for join in joins.values():
        yield PendingFile(FileImport(InputFile(join.path), layout=Layout("the table to join")), given=join.set_aside())


def _recognised(
    files: Files, given: ImportOptions, recipe: Recipe, joins: dict[Any, Join], context: dict[str, Any]
) -> Iterator[PendingFile]:
    for root, file in files:
        options = given
        for rule in recipe.imports.values():
            options = options.over(rule.given()) if rule.covers(file.path) else options
        file.named_encoding = options.encoding
        job = FileImport(file, HTML, options, recipe, root, **context)
        try:
            if options.join or options.on:
                if (key := (options.join or "", options.on)) not in joins:
                    joins[key] = Join(*key, options.encoding)
                if joins[key].holds(file):
                    continue
                job.file = joins[key].joined(file)
            yield PendingFile(job, find_importer(job))
        except BadFile as error:
            yield PendingFile(job, given=[job.file.refused(error)])


def _refuse_unused(queue: list[PendingFile], given: ImportOptions) -> None:
    """Stop if an option of the command applies to none of the files. The recipe's options are not checked."""
    readable = [pending for pending in queue if pending.importer]
    typed = {*given.given(), *(f"map.{field}" for field in given.mapping)}
    names = typed.intersection(*(unused_options(pending.importer, pending.job) for pending in readable))
    if not (readable and names):
        return
    job, importer = readable[0][:2]
    which = f"{job.file.name}{' or the other files' * (len(readable) > 1)}"
    if (name := min(names)).startswith("map."):
        fields = ", ".join(getattr(importer, "FIELDS", ()))
        advice = f"Map one of: {fields}" if fields else "Leave --map out"
        field = name.removeprefix("map.")
        if field in ImportOptions.model_fields:
            advice = f"If you mean the option, give {flag(field)}"
        raise SpanmillError(f"--map {field}=: there is no field '{field}' to read from {which}. {advice}.")
    raise SpanmillError(f"{flag(name)} means nothing for {which}. Leave it out, or say what they hold with --as.")


def _unambiguous(pending: PendingFile, workspace: Workspace | None, is_alone: bool, has_one_root: bool) -> PendingFile:
    """Read the file's first record, and raise `ChoiceNeeded` if the file can be read in more than one way."""
    job = pending.job
    try:
        if is_alone and not job.preview:
            records = read_records(pending.importer, job)
            return pending._replace(given=chain(list(islice(records, 1)), records))
        next(read_records(pending.importer, _trial(job, job.options)), None)
    except Uncertain as error:
        if not is_alone and workspace and (chosen := chosen_options(workspace, job.file.digest())):
            job = replace(job, options=ImportOptions.model_validate(chosen), layout=Layout())
            return PendingFile(job, find_importer(job))
        # A folder may hold any table, such as a list of its contents.
        if (is_alone or not error.is_guess) and (readings := _working_readings(job, error, _path(pending))):
            imports_all = is_alone or (has_one_root and pending.importer is annotations)
            advice = "" if imports_all else " Import it by itself, and then all the files again."
            fault = SetAside(job.file.name, "the file", "uncertain", f"{error.cause}.{advice}")
            raise ChoiceNeeded(fault, readings) from error
        return PendingFile(job, given=[job.file.refused(error)])
    finally:
        if not is_alone:
            job.file.forget()
    return pending


def _path(pending: PendingFile) -> Path | None:
    """The path for an offered command: the file, its archive, or a whole folder of annotations. None from Python."""
    file, root = pending.job.file, pending.job.root
    if isinstance(file, SpooledRecords) and not root.name:
        return None
    while file.archive:
        file = file.archive
    return root if pending.importer is annotations else file.path


def _trial(job: FileImport, options: ImportOptions) -> FileImport:
    return replace(job, options=options, layout=Layout(), preview=True, progress=SILENT, executor=None)


def _working_readings(job: FileImport, error: Uncertain, path: Path | None) -> list[Reading]:
    """The error's readings that give a record when they are tried, so that no offered command fails."""
    readings = []
    for meaning, changes in error.readings.items():
        options = ImportOptions.model_validate(changes).over(job.options.given())
        trial = _trial(job, options)
        try:
            if (importer := find_importer(trial)) is questions and not job.preview:
                require_recipe(job)
            # An option that the user gave for another kind of file would be refused.
            extra = unused_options(importer, trial)
            kept = {name: value for name, value in options.given().items() if name not in extra}
            kept["mapping"] = {field: name for field, name in options.mapping.items() if f"map.{field}" not in extra}
            trial.options = ImportOptions.model_validate(kept)
            record = next(filter(is_shown, islice(read_records(importer, trial), _RECORDS_TRIED)), None)
        except SpanmillError:
            continue
        if record is not None:
            readings.append(Reading(meaning, trial.options.given(), path, record))
    return readings
