"""How well selection finds multi-span examples, on public data: the figures of docs/reference/selection.md.

DATA holds the folders qa, dumps and crowd. No part needs a download or a model.
"""

import argparse
import gzip
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from spanmill import Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.records import item_id
from spanmill.core.store.answers import Outcome, StoredAnswer, annotated_outcomes
from spanmill.core.text import clean_text
from spanmill.dataset.selection.questions import QuestionTest
from spanmill.dataset.selection.score.features import features, log_odds, scores
from spanmill.dataset.selection.score.learning import refit
from spanmill.dataset.selection.score.weights import BUILT_IN

Pairs = list[tuple[str, str]]
Outcomes = list[tuple[StoredAnswer, Outcome]]


def read(path: Path) -> Any:
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    if ".jsonl" in path.name or "dureader-zhidao" in path.name:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    data = json.loads(text)
    return data["data"] if isinstance(data, dict) else data


def squad(path: Path) -> list[tuple[str, str, list[str]]]:
    passages = [passage for article in read(path) for passage in article["paragraphs"]]
    return [(qa["question"], p["context"], [a["text"] for a in qa["answers"]]) for p in passages for qa in p["qas"]]


def passage(document: dict[str, Any]) -> str:
    return clean_text(re.sub("<[^>]*>", "", "\n".join(document["paragraphs"])))


def question_sets(data: Path) -> Iterator[tuple[str, str, Pairs]]:
    """Each set's name, how many spans its answers have, and its questions with their contexts."""
    qa = data / "qa"
    yield "CMQA test", "several", [(e["question"], e["context"]) for e in read(qa / "cmqa-valid.jsonl.gz")]
    clean = read(qa / "clean_v1.0_sample.json")
    yield "CLEAN sample", "several", [(e["query"], e["context"]) for e in clean if len(e["answer_span_texts"]) > 1]
    several, one = [], []
    for row in read(data / "dumps/dureader-zhidao.json.gz"):
        entities = max(row.get("entity_answers") or [[]], key=len)
        for context in (passage(document)[:3000] for document in row["documents"] if document["is_selected"]):
            if sum(entity in context for entity in entities) > 1:
                several.append((row["question"], context))
            elif row["question_type"] == "YES_NO" or len(entities) == 1:
                one.append((row["question"], context))
    yield "DuReader", "several", several
    yield "DuReader", "one", one
    checklist = squad(qa / "dureader-checklist-dev.json.gz")
    yield (
        "DuReader checklist",
        "one",
        [(q, c) for q, c, a in checklist if re.fullmatch("[^、,，;；和及与]{1,15}", a[0])],
    )
    tokens = read(qa / "multispanqa-valid.json.gz")
    yield "MultiSpanQA valid", "several", [(" ".join(e["question"]), " ".join(e["context"])) for e in tokens]
    for name, file in (("DROP", "drop-spans.json.gz"), ("Quoref", "quoref-dev.json.gz")):
        rows = squad(qa / file)
        rows = rows[len(rows) // 2 :]  # The cues were written with the first half in view.
        yield name, "several", [(q, c) for q, c, answers in rows if len(answers) > 1]
        yield name, "one", [(q, c) for q, c, answers in rows if len(answers) == 1]


def scored(pairs: Pairs, likes: int | None = None) -> np.ndarray:
    return scores([StoredAnswer(0, "", question, clean_text(text), likes=likes) for question, text in pairs], BUILT_IN)


def kept_shares(data: Path) -> None:
    keywords = QuestionTest(Recipe.preset("clean").select)
    print("set, spans, pairs: kept by keywords; by a score of 0.5 (with 9 likes), 0.3 and 0.7")
    for name, spans, pairs in question_sets(data):
        found = scored(pairs)
        print(
            f"  {name}, {spans}, {len(pairs):,}: {np.mean([keywords.passes(q) for q, _ in pairs]):.0%}; "
            f"{np.mean(found >= 0.5):.0%} ({np.mean(scored(pairs, 9) >= 0.5):.0%}), "
            f"{np.mean(found >= 0.3):.0%}, {np.mean(found >= 0.7):.0%}"
        )


def interval(differences: np.ndarray) -> str:
    low, high = bootstrap([differences], np.mean, method="percentile", random_state=0).confidence_interval
    return f"{differences.mean():+.1%} ({low:+.1%} to {high:+.1%})"


def first_passage(data: Path) -> None:
    hits = []
    for row in read(data / "dumps/dureader-zhidao.json.gz"):
        used = np.array([document["is_selected"] for document in row["documents"]], float)
        texts = [passage(document) for document in row["documents"]]
        if len(texts) > 1 and used.any():
            best = scored([(row["question"], text) for text in texts]).argmax()
            hits.append((used[best], used.mean(), used[np.argmax([*map(len, texts)])]))
    ours, chance, longest = np.array(hits).T
    print(
        f"DuReader, {len(hits)} questions. The first passage was used: by score {ours.mean():.1%}, at random "
        f"{chance.mean():.1%}, the longest {longest.mean():.1%}\n"
        f"  gain over random {interval(ours - chance)}, over the longest {interval(ours - longest)}"
    )


def crowd_outcomes(data: Path) -> Outcomes:
    with tempfile.TemporaryDirectory() as scratch, Pipeline.create(Path(scratch, "w"), progress=SILENT) as pipeline:
        pipeline.import_files(data / "crowd/cast.marks.jsonl.gz")
        pipeline.agreement()
        return list(annotated_outcomes(pipeline.workspace, 10_000))


def gold_outcomes(data: Path) -> Outcomes:
    rows = [*squad(data / "qa/drop-spans.json.gz"), *squad(data / "qa/quoref-dev.json.gz")]
    return [(StoredAnswer(0, "", q, c), "several" if len(answers) > 1 else "one") for q, c, answers in rows]


def campaign(name: str, rows: Outcomes, repeats: int) -> None:
    """Items of half the questions are annotated and learned from. A budget is then spent on the other half."""
    print(f"{name}, {len(rows):,} items. Multi-span examples in the first 100 and 300 items, for each 100:")
    cues, several = features([answer for answer, _ in rows]), np.array([outcome == "several" for _, outcome in rows])
    for known in (300, 900):
        yields, used = [], 0
        for repeat in range(repeats):
            hash_order = np.argsort([item_id(f"{repeat}{answer.question}", answer.text) for answer, _ in rows])
            first_half = np.array([item_id(str(repeat), rows[row][0].question) < "8" for row in hash_order])
            learned, pool = refit([rows[row] for row in hash_order[first_half][:known]]), hash_order[~first_half]
            weights = (learned and learned.weights) or BUILT_IN
            used += weights is not BUILT_IN
            orders = [pool, *(pool[np.argsort(-log_odds(cues[pool], w), stable=True)] for w in (BUILT_IN, weights))]
            yields.append([[100 * several[order[:budget]].mean() for order in orders] for budget in (100, 300)])
        for budget, (hashed, built_in, refitted) in zip((100, 300), np.mean(yields, axis=0), strict=True):
            print(
                f"  learning from up to {known}, first {budget}: hash order {hashed:.1f}, built-in {built_in:.1f}, "
                f"with the refit {refitted:.1f} (used in {used} of {repeats} splits)"
            )


def dump_yield(data: Path) -> None:
    for recipe, changes in (("clean", {}), ("clean", {"min_likes": 0}), ("lists", {})):
        with tempfile.TemporaryDirectory() as scratch:
            with Pipeline.create(
                Path(scratch, "w"), Recipe.preset(recipe, select=changes), progress=SILENT
            ) as pipeline:
                pipeline.import_files(data / "dumps/coffee-Posts.xml.gz")
                selection = pipeline.select()
            print(f"Coffee, {recipe} {changes or ''}: {selection.items} of {selection.funnel[1].entered} answers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--repeats", type=int, default=10, help="splits of a campaign's questions")
    options = parser.parse_args()
    kept_shares(options.data)
    first_passage(options.data)
    dump_yield(options.data)
    campaign("CAsT", crowd_outcomes(options.data), options.repeats)
    campaign("DROP and Quoref", gold_outcomes(options.data), options.repeats)


if __name__ == "__main__":
    main()
