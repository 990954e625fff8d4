"""Questions to pair with documents, from a text file, a table or a query log. Only `--as questions` leads here."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ...core.errors import BadFile
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...dataset.documents.importing import absolute, fault_of
from ...dataset.documents.store import Question, add_questions
from ...dataset.retrieval.query_logs import FIELDS as COLUMNS
from ...dataset.retrieval.query_logs import joined, read_questions
from .documents import require_recipe

if TYPE_CHECKING:
    from . import FileImport

FIELDS = tuple(COLUMNS)
_PREVIEWED = 1000


def store(intake: Intake, jobs: Iterable["FileImport"]) -> None:
    """Every further asking of a question counts as a repeat."""

    def sound(job: "FileImport") -> Iterator[Question]:
        for record in job.progress.track("Reading questions", _records(job)):
            if isinstance(record, SetAside):
                intake.set_aside(record)
            else:
                intake.repeats += 1
                yield record

    for job in jobs:
        require_recipe(job)
        with intake.workspace.transaction():
            if questions := joined(sound(job)):
                new = add_questions(intake.workspace, questions, absolute(job.file.path))
                intake.added["questions"] += new
                intake.repeats -= new


def read(job: "FileImport") -> Iterator[Question | SetAside]:
    """What `store` would find at the file's start, for a preview."""
    first = list(islice(_records(job), _PREVIEWED))
    yield from (record for record in first if isinstance(record, SetAside))
    yield from joined(record for record in first if isinstance(record, Question)).values()


def _records(job: "FileImport") -> Iterator[Question | SetAside]:
    job.layout.kind, is_empty = "questions", True
    try:
        for record in read_questions(job.file, job.mapping, job.layout.fields):
            is_empty = False
            yield record
        if is_empty:
            raise BadFile(f"{job.file.name}: it holds no question. Put one on each line.")
    except BadFile as error:
        yield fault_of(job.file, error)
