"""Well-known dumps in JSON, told apart by their keys, and read as tables with a mapping of their own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...core.records import Thread
from ...core.store.intake import Record
from . import tables
from .file_import import FileImport
from .tables import objects

_SHORTEST_OVERLAP, _LONGEST_QUESTION = 6, 200


def _whole_question(thread: Thread) -> Thread:
    """baike2018qa fills a title up with the start of the description, and cuts it in mid-sentence."""
    title, description = thread.question.rstrip(".… "), thread.description or ""
    for start in range(len(title) - _SHORTEST_OVERLAP + 1):
        if description.startswith(title[start:]):
            question = title[:start] + description.replace("\n", " ")
            return (
                replace(thread, question=question, description=None) if len(question) <= _LONGEST_QUESTION else thread
            )
    return thread


class _Dump(NamedTuple):
    keys: set[str]
    mapping: Mapping[str, str] = {}
    mend: Callable[[Thread], Thread] = lambda thread: thread


_DUMPS = {
    # Its `answers` were written by annotators who had read the documents.
    "DuReader": _Dump({"question", "question_type", "documents"}, {"answer": "documents.paragraphs"}),
    "webtext2019zh": _Dump({"qid", "title", "desc", "star", "content"}),
    "baike2018qa": _Dump({"qid", "category", "title", "desc", "answer"}, mend=_whole_question),
    # Its `document` is what a search engine found, and no part of the thread.
    "ELI5": _Dump({"q_id", "title", "selftext", "answers"}, {"answer": "answers"}),
}


def _name(job: FileImport) -> str | None:
    keys = {key for record in objects.sample(job.file)[:1] for key in record}
    return next((name for name, dump in _DUMPS.items() if dump.keys <= keys), None)


def recognises(job: FileImport) -> bool:
    return not job.gold and _name(job) is not None


def read(job: FileImport) -> Iterator[Record]:
    name = job.layout.kind = _name(job) or ""
    return tables.read(replace(job, mapping={**_DUMPS[name].mapping, **job.mapping}), partial(_finished, name))


def _finished(name: str, thread: Thread) -> Thread:
    return _DUMPS[name].mend(replace(thread, site=thread.site or name))
