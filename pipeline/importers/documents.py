"""A team's own documents. They are read together on every core, and a folder's earlier version gives way."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from ...core.errors import BadFile, BadRecord
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...dataset.documents.cutting import cut
from ...dataset.documents.importing import DocumentImport, fault_of, scanned_pages
from ...dataset.documents.reading import KINDS, OTHER_DOCUMENTS, is_asset, load, read_document
from ...dataset.documents.store import Passage, passages_in
from ...dataset.retrieval.query_logs import looks_like_questions
from . import annotations

if TYPE_CHECKING:
    from . import FileImport

FIELDS = ()
_ASSETS = "pictures, styles or scripts, which are left out"
_UNITS = {"documents": "documents", "passages": "passages", "changed": "changed_documents", "gone": "gone_documents"}


def recognises(job: "FileImport") -> bool:
    """A dump's folder may hold a README, so under another recipe only a file that is named by itself is taken."""
    file = job.file
    if job.recipe.recipe != "documents":
        return file.path == job.root and KINDS.get(file.suffix) in ("Markdown", "Word", "PDF")
    try:
        is_marked_text = file.suffix == ".txt" and annotations.recognises(job)  # brat's.
    except BadFile:
        is_marked_text = False
    is_known = file.suffix in (*KINDS, *OTHER_DOCUMENTS) or is_asset(file)
    return is_known and not is_marked_text and not (file.suffix == "" and file.path == job.root)


def store(intake: Intake, jobs: Iterable["FileImport"]) -> None:
    for root, group in groupby(jobs, lambda job: job.root):
        found, files = list(group), []
        for job in found:
            if fault := _refusal(job):
                intake.set_aside(fault)
            elif not is_asset(job.file):
                files.append(job.file)
        if files:
            taking = DocumentImport(intake.workspace, intake.set_aside, found[0].progress, found[0].executor)
            taking.take(root, files)
            intake.repeats += taking.counts.pop("unchanged", 0)
            intake.added.update({_UNITS[unit]: count for unit, count in taking.counts.items()})
            advise_on_recipe(found[0])


def read(job: "FileImport") -> Iterator[Passage | SetAside]:
    """What `store` would find, for a preview."""
    if fault := _refusal(job):
        yield fault
    elif not is_asset(job.file):
        try:
            document = read_document(load(job.file))
        except (BadRecord, BadFile) as error:
            yield fault_of(job.file, error)
            return
        yield from scanned_pages(job.file, document)
        yield from passages_in(job.file.path.name, document, cut(document, job.recipe.documents.passage_size))


def advise_on_recipe(job: "FileImport") -> None:
    if job.recipe.recipe != "documents":
        job.progress.warn(
            f"The recipe {job.recipe.recipe} is made for answers from sites, and its [select] may drop most passages. "
            "Start from `build-dataset init DIR --recipe documents`."
        )


def _refusal(job: "FileImport") -> SetAside | None:
    """Notes the file's kind. A text file of questions could be either, and only the user knows."""
    kind = KINDS.get(job.file.suffix)
    job.layout.kind = _ASSETS if is_asset(job.file) else f"a document in {kind}" if kind else ""
    try:
        if kind == "text" and not job.options.as_ and looks_like_questions(job.file):
            job.layout.kind = ""
            message = "its lines are questions; import it with --as questions, or if it is a document, --as documents"
            return SetAside(job.file.name, "the file", "ambiguous", message)
    except BadFile:  # It is set aside when it is read.
        pass
    return None
