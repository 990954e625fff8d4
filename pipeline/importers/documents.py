"""A team's own documents. They are read together on every core, and a folder's earlier version gives way."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ...annotate.files.tools.brat import is_marked_text
from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.files import InputFile, SpooledRecords
from ...core.files.tables import is_table
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...dataset.documents import reading
from ...dataset.documents.cutting import cut
from ...dataset.documents.importing import DocumentImport, fault_of, scanned_pages
from ...dataset.documents.reading import KINDS, OTHER_DOCUMENTS, is_asset
from ...dataset.documents.store import Passage
from ...dataset.retrieval.query_logs import looks_like_questions

if TYPE_CHECKING:
    from . import FileImport

FIELDS = tuple(reading.ROW_FIELDS)
_ASSETS = "pictures, styles or scripts, which are left out"
START_ANEW = "Documents and their questions need a workspace from `build-dataset init DIR --recipe documents`"


def recognises(job: "FileImport") -> bool:
    """Under another recipe, a document that is named by itself is set aside. A dump's folder may hold a README."""
    file = job.file
    if job.recipe.recipe != "documents":
        is_document = file.path == job.root and is_always_document(file)
        if is_document and not job.preview:
            raise BadFile(f"{file.name}: it is a document. {START_ANEW}.")
        return is_document
    is_known = file.suffix in (*KINDS, *OTHER_DOCUMENTS) or is_asset(file)
    return is_known and not is_marked_text(file) and not (file.suffix == "" and file.path == job.root)


def is_always_document(file: InputFile) -> bool:
    """Text may be a table, and HTML a saved page."""
    return KINDS.get(file.suffix) in ("Markdown", "Word", "PDF")


def store(intake: Intake, jobs: Iterable["FileImport"]) -> None:
    for root, group in groupby(jobs, lambda job: job.root):
        found, files, faults = list(group), [], intake.reasons.total()
        require_recipe(job := found[0])
        for entry in chain.from_iterable(map(_files, found)):
            if isinstance(entry, SetAside):
                intake.set_aside(entry)
            else:
                files.append(entry)
        if not files:
            continue
        taking = DocumentImport(intake.workspace, intake.set_aside, job.progress, job.executor)
        if isinstance(job.file, SpooledRecords):
            taking.take(Path(job.file.path.parts[0]), files, prune=False, collection=job.file.path.parts[0])
        else:  # A row that was set aside may be an old document.
            taking.take(root, files, prune=not _is_table(job) or faults == intake.reasons.total())
        intake.repeats += taking.counts.pop("unchanged", 0)
        intake.added.update(taking.counts)


def read(job: "FileImport") -> Iterator[Passage | SetAside]:
    """What `store` would find, for a preview."""
    for file in _files(job):
        if isinstance(file, SetAside):
            yield file
            continue
        try:
            document = reading.read_document(reading.load(file))
        except (BadRecord, BadFile) as error:
            yield fault_of(file, error)
        else:
            yield from scanned_pages(file, document)
            yield from cut(file.path.name, document, job.recipe.documents.passage_size)


def require_recipe(job: "FileImport") -> None:
    """Another recipe's [select] is made for answers from sites, and would drop most passages."""
    if job.recipe.recipe != "documents":
        raise SpanmillError(f"The recipe {job.recipe.recipe} is for answers from sites. {START_ANEW}.")


def _is_table(job: "FileImport") -> bool:
    """Only one that is named by itself, or comes from Python. In a folder it may be a part of the help site."""
    file = job.file
    is_named_table = file.path == job.root and file.suffix not in KINDS and is_table(file)
    return is_named_table or isinstance(file, SpooledRecords)


def _files(job: "FileImport") -> Iterator[InputFile | SetAside]:
    """The documents in a file: itself, its rows, or none. It notes the file's kind."""
    file, kind = job.file, KINDS.get(job.file.suffix)
    try:
        if _is_table(job):
            job.layout.kind = "a table of documents"
            yield from reading.documents_in(file, job.mapping)
        elif is_asset(file):
            job.layout.kind = _ASSETS
        elif kind == "text" and not job.options.as_ and file.size and looks_like_questions(file):
            message = "its lines are questions; import it with --as questions, or if it is a document, --as documents"
            yield SetAside(file.name, "the file", "uncertain", message)
        else:
            job.layout.kind = f"a document in {kind}" if kind else ""
            yield file
    except BadFile as error:
        yield fault_of(file, error)
