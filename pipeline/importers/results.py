"""The results of a team's own retriever, which take the place of BM25's. Only `--as results` leads here."""

from collections.abc import Iterable, Iterator

from ...core.errors import BadFile, SpanmillError
from ...core.file_import import FileImport
from ...core.privacy import mask
from ...core.records import SetAside
from ...core.store.intake import Intake
from ...core.text import clean_text
from ...dataset.documents.importing import absolute, fault_of
from ...dataset.documents.store import question_id, store_rankings, stored_passages, stored_questions
from ...dataset.retrieval.results import Ranking, read_rankings

_MOST_CHUNKS = 20


def store(intake: Intake, jobs: Iterable[FileImport]) -> None:
    from ...dataset.retrieval.matching import PassageMatcher

    questions, passages = stored_questions(intake.workspace), list(stored_passages(intake.workspace))
    if not (questions and passages):
        raise SpanmillError("Results join questions with passages. Import the documents and the questions first.")
    matcher = None
    for job in jobs:
        matcher, rankings = matcher or PassageMatcher(passages, job.executor, job.progress), {}
        for record in job.progress.track("Reading results", read(job)):
            if isinstance(record, SetAside):
                intake.set_aside(record)
                continue
            id = record.question if record.question in questions else question_id(mask(clean_text(record.question)))
            found = [each for chunk in record.chunks[:_MOST_CHUNKS] for each in matcher.passages_for(chunk)]
            if id not in questions:
                message = "its question is not in the workspace; import it with --as questions, and then these again"
                intake.set_aside(SetAside(job.file.name, record.place, "unknown_question", message))
            elif record.chunks and not found:
                message = "none of its chunks is in the documents; import those, or give each chunk's text"
                intake.set_aside(SetAside(job.file.name, record.place, "unknown_passages", message))
            else:
                rankings[id] = list(dict.fromkeys(found))
        new = store_rankings(intake.workspace, rankings, absolute(job.file.path))
        intake.added["rankings"] += new
        intake.repeats += len(rankings) - new


def read(job: FileImport) -> Iterator[Ranking | SetAside]:
    job.layout.kind = "a retriever's results"
    try:
        yield from read_rankings(job.file)
    except BadFile as error:
        yield fault_of(job.file, error)
