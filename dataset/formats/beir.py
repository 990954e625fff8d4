"""BEIR's layout for testing retrievers: one corpus and one list of queries, and a file of judgements for each split."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from ...core.output import writing
from ...core.records import Example
from ..documents.questions import question_id
from ..documents.store import Passage, passage_id
from .writing import write_lines

CORPUS, QUERIES = "corpus.jsonl", "queries.jsonl"


def write(splits: Mapping[str, Iterable[Example]], folder: Path, corpus: Iterable[Passage] = ()) -> list[Path]:
    """Write the folder, and return its files. The corpus holds the examples' contexts and the passages in `corpus`.

    A context with spans is judged 1, and one with none 0. A question with no relevant passage is left unjudged, since
    every retriever would score 0 on it.
    """
    contexts: dict[str, Passage] = {}
    questions: dict[str, str] = {}
    paths = [folder / CORPUS, folder / QUERIES]
    for split, examples in splits.items():
        judged: dict[str, dict[str, int]] = {}
        for example in examples:
            question, passage = question_id(example.question), _passage_of(example)
            questions.setdefault(question, example.question)
            contexts.setdefault(passage.id, passage)
            if example.labelled:
                scores = judged.setdefault(question, {})
                scores[passage.id] = max(scores.get(passage.id, 0), int(bool(example.spans)))
        if relevant := {question: scores for question, scores in judged.items() if any(scores.values())}:
            paths.append(folder / "qrels" / f"{split}.tsv")
            with writing(paths[-1]) as file:
                file.write("query-id\tcorpus-id\tscore\n")
                for question, scores in sorted(relevant.items()):
                    file.writelines(f"{question}\t{passage}\t{score}\n" for passage, score in sorted(scores.items()))
    write_corpus(chain(corpus, contexts.values()), folder)
    write_queries(questions, folder)
    return paths


def write_corpus(passages: Iterable[Passage], folder: Path) -> None:
    """Write each passage once, sorted by id, so that its position does not show whether it is relevant."""
    distinct: dict[str, Passage] = {}
    for passage in passages:
        distinct.setdefault(passage.id, passage)
    write_lines((_entry(distinct[id]) for id in sorted(distinct)), folder / CORPUS)


def write_queries(questions: Mapping[str, str], folder: Path) -> None:
    write_lines(({"_id": id, "text": text, "metadata": {}} for id, text in sorted(questions.items())), folder / QUERIES)


def _passage_of(example: Example) -> Passage:
    place = example.document, example.document_start, example.document_page, example.headings
    return Passage(passage_id(example.context), *place, example.context)  # pyright: ignore[reportArgumentType]


def _entry(passage: Passage) -> dict[str, Any]:
    place = {name: getattr(passage, name) for name in ("document", "document_start", "document_page")}
    title = " > ".join((passage.headings or "").splitlines())
    return {"_id": passage.id, "title": title, "text": passage.text, "metadata": place if passage.document else {}}
