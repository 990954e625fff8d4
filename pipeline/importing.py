"""The API for importing files and records into the workspace, and for previewing an import."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import BadFile
from ..core.progress import CollectedWarnings
from ..core.recipe import Recipe
from ..core.recipe.importing import ImportOptions
from ..core.records import SetAside, Thread
from ..core.store.imports import end_import
from .import_results import ChoiceNeeded, FileGroup, FilePreview, ImportResult, NothingImported, and_more, is_shown
from .session import Session

if TYPE_CHECKING:
    from ..core.store.intake import Intake
    from .importers.survey import Files, PendingFile

__all__ = ["ChoiceNeeded", "FilePreview", "ImportResult", "NothingImported", "preview_files"]

PREVIEW_RECORDS = 3
_PREVIEW_READS = 200
_UNITS = ("pages", "threads", "answers", "items", "annotations", "examples", "gold_items")


def import_files(
    session: Session,
    *paths: Path | str,
    as_: str | None = None,
    mapping: Mapping[str, str] | None = None,
    **options: Any,
) -> ImportResult:
    """Take in dumps, tables, pages, documents, annotations and datasets, from files, folders or archives.

    `as_` says what they hold: `threads`, `examples`, `annotations`, `pages`, `documents`, `questions`, or a layout.
    `mapping` gives a file's own name or path for a field, as in `{"answer": "documents.paragraphs"}`. The `options`
    are those of the command, such as `encoding`, `url`, `gold`, `split`, `join` and `on`.

    If a file can be read in two ways, `ChoiceNeeded` is raised before anything is stored. Bad records are set aside
    and counted; if nothing else is left, `NothingImported` is raised. Importing the same files again adds nothing.
    """
    from .importers.survey import named_files

    given = ImportOptions.of(mapping, as_=as_, **options)
    return _import(session, named_files(paths, given), given)


def add(
    session: Session, records: Any, *, as_: str | None = None, mapping: Mapping[str, str] | None = None, **options: Any
) -> ImportResult:
    """Take in spanmill's own records, dicts, a DataFrame or a Hugging Face dataset, as `import_files` takes a file.

    Each split of a `DatasetDict` with several is kept as that split.
    """
    from .importers.from_python import as_files

    given = ImportOptions.of(mapping, as_=as_, **options)
    return _import(session, [(Path(), file) for file in as_files(records)], given)


def _import(session: Session, files: "Files", given: ImportOptions) -> ImportResult:
    from ..core.store.intake import Intake
    from .importers.survey import surveyed

    with session.writing(through=None) as workspace, session.executor() as executor, _rare_garbage_collection():
        run = _Storing(Intake(workspace))
        run.take(surveyed(files, given, workspace.recipe, workspace, progress=session.progress, executor=executor))
        end_import(workspace)
    intake = run.intake
    added = {unit: intake.added[unit] for unit in (*_UNITS, *intake.added) if intake.added[unit]}
    set_aside, first_set_aside = dict(intake.reasons.most_common()), tuple(intake.first_set_aside)
    result = ImportResult(run.files, added, intake.repeats, set_aside, first_set_aside, tuple(run.groups.values()))
    if set_aside and not added and not intake.repeats:
        raise NothingImported(result)
    if run.without_likes:
        session.progress.warn(_advice_on_likes(run.without_likes, workspace.recipe))
    if intake.corrections_kept:
        session.progress.warn(f"{intake.corrections_kept:,} of the labels were corrected by a later file, and stay so.")
    return result


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, *thresholds[1:])  # Records are many, and hold no reference cycles.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class _Storing:
    """Stores each file, and collects the counts for the `ImportResult`."""

    def __init__(self, intake: "Intake") -> None:
        self.intake, self.files = intake, 0
        self.groups: dict[str, FileGroup] = {}
        self.without_likes: list[str] = []

    def take(self, queue: "Iterable[PendingFile]") -> None:
        from .importers import pages

        waiting: defaultdict[Any, list[Any]] = defaultdict(list)

        def page_jobs() -> Iterator[Any]:
            """Yield the pages' jobs, and store other files as they pass, so that few archives are open at once."""
            for pending in queue:
                self.files += 1
                self.intake.opened(pending.job.file)
                if pending.importer is pages:
                    yield pending.job
                elif hasattr(pending.importer, "store"):
                    pending.job.file.forget()
                    waiting[pending.importer].append(pending.job)
                    continue
                else:
                    self._take_file(pending)
                self._note(pending.job)

        pages.store(self.intake, page_jobs())
        for importer, jobs in waiting.items():
            importer.store(self.intake, iter(jobs))
            for job in jobs:
                self._note(job)

    def _take_file(self, pending: "PendingFile") -> None:
        from ..dataset.formats.reading import format_of

        intake, job = self.intake, pending.job
        if pending.importer is None:
            intake.take(pending.records(), job.file.name)
            return
        answers, liked = intake.added["answers"], intake.batches_with_likes
        try:
            intake.take_file(job, pending.records(), lambda: None if job.mapping else format_of(job.file))
        except BadFile as error:  # The file conflicts with what is stored.
            intake.set_aside(job.file.refused(error))
        if intake.added["answers"] > answers and intake.batches_with_likes == liked:
            self.without_likes.append(job.file.name)

    def _note(self, job: Any) -> None:
        if job.layout.kind:
            self.groups.setdefault(str(job.layout), FileGroup(job.layout, job.file.name, 0)).files += 1


def preview(
    session: Session,
    *paths: Path | str,
    as_: str | None = None,
    mapping: Mapping[str, str] | None = None,
    **options: Any,
) -> list[FilePreview]:
    """What `import_files` would make of these files, for each kind among them. Nothing is stored."""
    return preview_files(*paths, as_=as_, mapping=mapping, recipe=session.settled().recipe, **options)


def preview_files(
    *paths: Path | str,
    as_: str | None = None,
    mapping: Mapping[str, str] | None = None,
    recipe: Recipe | None = None,
    **options: Any,
) -> list[FilePreview]:
    """`Pipeline.preview` without a workspace. Without a `recipe`, the default one is used."""
    from .importers import pages
    from .importers.survey import named_files, surveyed

    recipe, given = recipe or Recipe.preset("clean"), ImportOptions.of(mapping, as_=as_, **options)
    previews: dict[str, FilePreview] = {}
    for pending in surveyed(named_files(paths, given), given, recipe, preview=True):
        job, is_page = pending.job, pending.importer is pages
        job.progress = warnings = CollectedWarnings()
        preview = FilePreview(job.layout, job.file.name, 0, warnings=warnings.texts)
        has_example = is_page and str(job.layout) in previews and previews[str(job.layout)].records
        found = [] if has_example else list(islice(pending.records(), _PREVIEW_READS))
        likes = {answer.likes for record in found if isinstance(record, Thread) for answer in record.answers}
        preview.warnings += [_advice_on_likes([job.file.name], recipe)] * (likes == {None} and not is_page)
        preview.records = list(filter(is_shown, found))[:PREVIEW_RECORDS]
        preview.set_aside = [record for record in found if isinstance(record, SetAside)][:PREVIEW_RECORDS]
        # A file with its own warnings or faults is shown separately.
        troubles = [line.replace(job.file.name, "") for line in (*map(str, preview.set_aside), *preview.warnings)]
        kind = str(job.layout) if is_page else "\n".join([str(job.layout), *troubles])
        if kind not in previews or (preview.records and not previews[kind].records):
            preview.files = previews.get(kind, preview).files
            previews[kind] = preview
        previews[kind].files += 1
    return list(previews.values())


def _advice_on_likes(files: list[str], recipe: Recipe) -> str:
    found = f"{and_more(files[0], len(files))}: no answer has likes"
    if not recipe.select.min_likes or recipe.select.keep_unknown_likes:
        return f"{found}. This recipe selects without them. If a field holds them, give --map likes=NAME."
    return (
        f"{found}, so selection will drop them all (min_likes = {recipe.select.min_likes}). "
        "Set keep_unknown_likes = true under [select] in spanmill.toml, or start from `init --recipe lists`, "
        "which needs none. If a field holds them, import again with --map likes=NAME."
    )
