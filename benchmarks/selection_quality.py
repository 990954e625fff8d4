"""What selection does with public data beside the fitting: relevance, whole dumps, the budget's order and learning.

DATA holds the folders qa, dumps and crowd. No part needs a download or a model.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from selection_sets import Pair, dureader_passages, read_sets

from spanmill import Pipeline
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.records import item_id
from spanmill.core.store.answers import StoredAnswer, some_answers
from spanmill.dataset.selection.learning import Observation, refit
from spanmill.dataset.selection.score import CUES, built_in_weights
from spanmill.dataset.selection.score.corpus import Corpus
from spanmill.dataset.selection.score.cues import Cues, find_cues, probability


def as_answers(pairs: list[Pair]) -> list[StoredAnswer]:
    return [StoredAnswer(0, "", pair.question, pair.text, pair.description) for pair in pairs]


def corpus_of(answers: list[StoredAnswer]) -> Corpus:
    return Corpus.of([answer.question for answer in answers], [answer.text for answer in answers])


def relevance_loss(name: str, cues: Cues, chosen: np.ndarray) -> None:
    """Each answer is under its own question, so what counts as off topic is a loss, or an answer that strays."""
    weak, unrelated = (np.mean(cues.strengths[chosen, list(CUES).index(cue)] > 0) for cue in ("weak_match", "no_match"))
    print(f"{name}, {chosen.sum():,} pairs: {weak:.1%} have too few words, {unrelated:.1%} far too few")


def dureader(data: Path) -> None:
    passages = list(dureader_passages(data / "dumps/dureader-zhidao.json.gz"))
    answers = [StoredAnswer(0, "", row["question"], text) for row, text, _ in passages]
    cues, used = find_cues(answers, corpus_of(answers)), np.array([used for *_, used in passages])
    relevance_loss("DuReader, passages that its annotators used", cues, used)
    questions = defaultdict(list)
    for answer, odds, was_used in zip(answers, cues.log_odds(built_in_weights()), used, strict=True):
        questions[answer.question].append((odds, len(answer.text), was_used))
    tables = [np.array(rows) for rows in questions.values() if len(rows) > 1 and any(row[2] for row in rows)]
    ours, longest = (np.array([table[table[:, column].argmax(), 2] for table in tables]) for column in (0, 1))
    chance = np.array([table[:, 2].mean() for table in tables])
    print(
        f"  Of {len(tables)} questions, the first passage was used: by score {ours.mean():.0%}, at random "
        f"{chance.mean():.0%}, the longest {longest.mean():.0%}\n"
        f"  gain over random {interval(ours - chance)}, over the longest {interval(ours - longest)}"
    )


def interval(differences: np.ndarray) -> str:
    low, high = bootstrap([differences], np.mean, method="percentile", random_state=0).confidence_interval
    return f"{differences.mean():+.0%} ({low:+.0%} to {high:+.0%})"


def dump(path: Path) -> None:
    for recipe, changes in (("clean", {}), ("clean", {"min_likes": 0}), ("lists", {})):
        with tempfile.TemporaryDirectory() as scratch:
            with Pipeline.create(
                Path(scratch, "w"), Recipe.preset(recipe, select=changes), progress=SILENT
            ) as pipeline:
                pipeline.import_files(path)
                selection, answers = pipeline.select(), some_answers(pipeline.workspace, 30_000)
            copies = next(step.dropped for step in selection.funnel if step.name == "copies")
            print(f"{path.name}, {recipe} {changes or ''}: {selection.items} of {len(answers)} answers; {copies}")
    relevance_loss(f"  {path.name}", find_cues(answers, corpus_of(answers)), np.ones(len(answers), np.bool_))


def campaign(name: str, pairs: list[Pair], repeats: int) -> None:
    """Items of half the questions are labelled and learned from. A budget is then spent on the other half."""
    answers, good = as_answers(pairs), np.array([pair.good for pair in pairs])
    corpus = corpus_of(answers)
    cues = find_cues(answers, corpus)
    built_in = cues.log_odds(built_in_weights())
    print(f"{name}, {len(pairs):,} items. The share of good ones among the first 300, and the mean of their scores:")
    for known in (40, 900):
        figures = []
        for repeat in range(repeats):
            hash_order = np.argsort([item_id(f"{repeat}{pair.question}", pair.text) for pair in pairs])
            first_half = np.array([item_id(str(repeat), pairs[row].question) < "8" for row in hash_order])
            observed = [row for row in hash_order[first_half] if built_in[row] >= 0][:known]
            learned = refit([Observation(answers[row], "several" if good[row] else "one") for row in observed], corpus)
            odds = cues.log_odds(learned.weights) if learned.weights else learned.slope * built_in + learned.shift
            pool = hash_order[~first_half]
            old, new = (pool[np.argsort(-by[pool], stable=True)][:300] for by in (built_in, odds))
            shares = [good[pool[:300]], good[old], probability(built_in[old]), good[new], probability(odds[new])]
            figures.append([*map(np.mean, shares), bool(learned.weights)])
        print(
            "  learning from up to {}: at random {:.0%}; built-in {:.0%} (says {:.0%}); learned {:.1%} (says {:.1%}); "
            "new weights in {:.0%} of the splits".format(known, *np.mean(figures, axis=0))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--repeats", type=int, default=10, help="splits of a campaign's questions")
    options = parser.parse_args()
    dureader(options.data)
    for name in ("coffee-Posts.xml.gz", "medical-qa.csv.gz"):
        dump(options.data / "dumps" / name)
    sets = read_sets(options.data)
    campaign("CAsT", sets["CAsT"], options.repeats)
    campaign("DROP and Quoref", sets["DROP"] + sets["Quoref"], options.repeats)


if __name__ == "__main__":
    main()
