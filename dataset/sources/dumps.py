"""Well-known dumps in JSON or Parquet, told apart by their keys, and read as tables with a mapping of their own."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.fields import JsonObject, as_rows
from ...core.file_import import FileImport
from ...core.prompt import Prompt
from ...core.records import Thread
from ...core.store.intake import Record
from . import tables
from .objects import Reshape

FIELDS, OPTIONS = tables.FIELDS, tables.OPTIONS

_SHORTEST_OVERLAP, _LONGEST_QUESTION = 6, 200
_REASONING = re.compile(r"reasoning|think|thought|(?:^|_)cot$", re.IGNORECASE)
_TURN_LISTS = ("conversations", "messages", "conversation")
_ASKERS, _ANSWERERS = ("human", "user", "prompter"), ("gpt", "assistant", "chatgpt", "bot", "model", "bard", "bing")


def _whole_question(thread: Thread) -> Thread:
    """Restore a question of baike2018qa, whose titles go on with the start of the description and are then cut."""
    title, description = thread.question.rstrip(".… "), thread.description or ""
    for start in range(len(title) - _SHORTEST_OVERLAP + 1):
        if description.startswith(title[start:]):
            question = title[:start] + description.replace("\n", " ")
            if len(question) > _LONGEST_QUESTION:
                break
            return replace(thread, question=question, description=None)
    return thread


def _turns(record: JsonObject) -> list[tuple[str, Any]]:
    """Each turn's speaker and text, from ShareGPT's keys or from those of the chat APIs."""
    key = next((key for key in _TURN_LISTS if isinstance(record.get(key), list | dict)), None)
    turns = [turn for turn in as_rows(key, record[key]) if isinstance(turn, dict)] if key else []
    return [(str(turn.get("from", turn.get("role"))).lower(), turn.get("value", turn.get("content"))) for turn in turns]


def _is_chat(record: JsonObject) -> bool:
    try:
        return any(role in _ASKERS for role, _ in _turns(record))
    except BadRecord:
        return False


def _first_exchange(record: JsonObject, note: Callable[[str], None]) -> JsonObject:
    """Keep the first question and its answer. A later question depends on the earlier turns, so it is left out."""
    turns = [(role, text) for role, text in _turns(record) if role in (*_ASKERS, *_ANSWERERS)]
    start = next((index for index, (role, _) in enumerate(turns) if role in _ASKERS), len(turns))
    if len(turns) < start + 2 or turns[start + 1][0] not in _ANSWERERS:
        raise BadRecord("no_answer", "no reply follows its first question; add one, or remove the record")
    if len(turns) > start + 2:
        note("{count} of its conversations go on after the first answer. The later turns are left out.")
    question, answer = (_joined(text) for _, text in turns[start : start + 2])
    others = {key: value for key, value in record.items() if key not in _TURN_LISTS}
    return others | {"question": question, "answer": answer}


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and part.get("type") == "text")


class _Dump(NamedTuple):
    keys: set[str]
    mapping: Mapping[str, str] = {}
    meta: tuple[str, ...] | None = None
    mend: Callable[[Thread], Thread] = lambda thread: thread
    reshape: Reshape | None = None


_DUMPS = {
    # Its `answers` were written by annotators who had read the documents.
    "DuReader": _Dump(
        {"question", "question_type", "documents"},
        {"answer": "documents.paragraphs"},
        ("question_id", "question_type", "fact_or_opinion", "is_selected"),
    ),
    "webtext2019zh": _Dump({"qid", "title", "desc", "star", "content"}),
    "baike2018qa": _Dump({"qid", "category", "title", "desc", "answer"}, mend=_whole_question),
    # Its `document` is what a search engine found, and no part of the thread.
    "ELI5": _Dump({"q_id", "title", "selftext", "answers"}, {"answer": "answers"}, ("q_id",)),
    "Alpaca": _Dump({"instruction", "output"}, {"question": "instruction", "answer": "output"}),
    "ShareGPT": _Dump({"conversations"}, reshape=_first_exchange),
}
LAYOUTS = {name.lower(): name for name in _DUMPS}


def _name(job: FileImport) -> str | None:
    if job.options.as_ in LAYOUTS:
        return LAYOUTS[job.options.as_]
    first = job.file.first_object
    if _is_chat(first):
        return "ShareGPT"
    return next((name for name, dump in _DUMPS.items() if dump.keys <= first.keys() and not dump.reshape), None)


def recognises(job: FileImport) -> bool:
    return _name(job) is not None


def read(job: FileImport) -> Iterator[Record]:
    name = job.layout.kind = _name(job) or ""
    dump, first = _DUMPS[name], job.file.first_object
    if dump.reshape and _is_chat(first) and _turns(first)[0][1] == Prompt().opening()[0]["content"]:
        raise BadFile(f"{job.file.name}: the format chat is only written. Import the dataset that it was made from.")
    mapping = {**dump.mapping, **({"description": "input"} if name == "Alpaca" and "input" in first else {})}
    keys = dict.fromkeys(key for record in job.file.sample() for key in record)
    meta = tuple(filterfalse(_REASONING.search, keys)) if any(map(_REASONING.search, keys)) else None
    options = job.options.over({"as_": "threads", "mapping": mapping, "meta": dump.meta or meta})
    return tables.read(replace(job, options=options), partial(_finished, name), dump.reshape)


def _finished(name: str, thread: Thread) -> Thread:
    return _DUMPS[name].mend(replace(thread, site=thread.site or name))
