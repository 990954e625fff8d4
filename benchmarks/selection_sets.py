"""The public sets that the score of selection is fitted on and measured with, each as labelled pairs.

A pair is good if its passage answers its question in several parts. DATA holds the folders qa, dumps and crowd.
"""

import csv
import gzip
import io
import json
import re
import tomllib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from spanmill.core.records import item_id
from spanmill.core.text import clean_text

LABELS = Path(__file__).with_name("selection_labels.csv")
"""Model-labelled pairs of medical-qa and DuReader, by item id. Only the part `fit` is fitted on."""
WRITTEN = Path(__file__).with_name("selection_written.toml")


class Pair(NamedTuple):
    question: str
    text: str
    good: bool | None
    """None if nobody has labelled it. It still counts for the set's word counts and boilerplate."""
    description: str | None = None
    one_part: str | None = None
    """The passage with all but the first of its spans cut out, where their places are known."""


def read_sets(data: Path) -> dict[str, list[Pair]]:
    qa = data / "qa"
    sets = {
        "CMQA": (
            _with_spans(row["question"], row["context"], [span["end"] for span in row["spans"]])
            for part in ("train", "valid")
            for row in _read(qa / f"cmqa-{part}.jsonl.gz")
        ),
        "CLEAN": (
            Pair(row["query"], row["context"], len(row["answer_span_texts"]) > 1)
            for row in _read(qa / "clean_v1.0_sample.json")
        ),
        "DuReader": _dureader(data / "dumps/dureader-zhidao.json.gz"),
        "DuReader checklist": (
            Pair(question, context, False if re.fullmatch("[^、,，;；和及与]{1,15}", answers[0]) else None)
            for question, context, answers in _squad(qa / "dureader-checklist-dev.json.gz")
        ),
        "medical-qa": _medical(data / "dumps/medical-qa.csv.gz"),
        "written, Chinese": _written("Chinese"),
        "MultiSpanQA": (
            _multispanqa(row)
            for part in ("valid", "test-unlabelled")
            for row in _read(qa / f"multispanqa-{part}.json.gz")
        ),
        "written, English": _written("English"),
        "DROP": (Pair(q, c, len(answers) > 1) for q, c, answers in _squad(qa / "drop-spans.json.gz")),
        "Quoref": (Pair(q, c, len(answers) > 1) for q, c, answers in _squad(qa / "quoref-dev.json.gz")),
        "ESTER": (
            Pair(row["question"], row["context"], len(row["answer_texts"]) > 1)
            for row in _read(qa / "ester-dev.json.gz")
        ),
        "CAsT": (
            Pair(row["question"], row["context"], median(len(marks["spans"]) for marks in row["annotations"]) > 1)
            for row in _read(data / "crowd/cast.marks.jsonl.gz")
        ),
    }
    return {name: [pair._replace(text=clean_text(pair.text)) for pair in pairs] for name, pairs in sets.items()}


def swapped(pairs: list[Pair]) -> list[Pair]:
    """Each good pair's question with the passage of another good pair, far from it in the set."""
    good = [pair for pair in pairs if pair.good]
    others = good[len(good) // 3 :] + good[: len(good) // 3]
    return [
        pair._replace(text=other.text, good=False)
        for pair, other in zip(good, others, strict=True)
        if pair.question != other.question and pair.text != other.text
    ]


def dureader_passages(path: Path) -> Iterator[tuple[dict[str, Any], str, bool]]:
    """Each record with one of its passages, and whether DuReader's annotators used that."""
    for row in _read(path):
        for document in row["documents"]:
            text = re.sub("<[^>]*>", "", "\n".join(document["paragraphs"]))[:3000]
            yield row, clean_text(text), document["is_selected"]


def _with_spans(question: str, text: str, ends: list[int]) -> Pair:
    """A good pair, whose spans end at these places."""
    return Pair(question, text, True, one_part=clean_text(text[: min(ends)] + text[max(ends) :]) if ends else None)


def _multispanqa(row: dict[str, Any]) -> Pair:
    ends = list(accumulate(len(token) + 1 for token in row["context"]))
    tags = "".join(row.get("label", ()))
    spans = [ends[found.end() - 1] - 1 for found in re.finditer("BI*", tags)]
    return _with_spans(" ".join(row["question"]), " ".join(row["context"]), spans)


def _written(language: str) -> Iterator[Pair]:
    for passage in tomllib.loads(WRITTEN.read_text("utf-8"))[language]:
        for key, good in (("several", True), ("one", False)):
            for question in re.findall(r"\S.*?[?？]", passage[key]):
                yield Pair(question, passage["text"], good)


def _dureader(path: Path) -> Iterator[Pair]:
    labels = _model_labels()
    for row, text, used in dureader_passages(path):
        entities = max(row.get("entity_answers") or [[]], key=len)
        several = sum(entity in text for entity in entities) > 1
        one = row["question_type"] == "YES_NO" or len(entities) == 1
        label = several if used and (several or one) else labels.pop(item_id(row["question"], text), None)
        yield Pair(row["question"], text, label)


def _medical(path: Path) -> Iterator[Pair]:
    labels = _model_labels()
    for row in csv.DictReader(io.StringIO(gzip.decompress(path.read_bytes()).decode("gb18030"), newline="")):
        question, text = clean_text(row["title"]), clean_text(row["answer"] or "")
        yield Pair(question, text, labels.pop(item_id(question, text), None), row["ask"])


def _model_labels() -> dict[str, bool]:
    with LABELS.open(encoding="utf-8") as file:
        return {row["item"]: row["good"] == "1" for row in csv.DictReader(file) if row["part"] == "fit"}


def _squad(path: Path) -> list[tuple[str, str, list[str]]]:
    passages = [passage for article in _read(path) for passage in article["paragraphs"]]
    return [(qa["question"], p["context"], [a["text"] for a in qa["answers"]]) for p in passages for qa in p["qas"]]


def _read(path: Path) -> Any:
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    if ".jsonl" in path.name or "dureader-zhidao" in path.name:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    data = json.loads(text)
    return data["data"] if isinstance(data, dict) else data
