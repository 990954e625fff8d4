"""What training on LIQUID's questions first does to a reader of MultiSpanQA.

python benchmarks/liquid_effect.py DATA WORK [--passages 653] [--seeds 1]

DATA holds qa/multispanqa-valid.json.gz and qa/multispanqa-test-unlabelled.json.gz. Questions are generated from the
second's passages. One half of the first is the target's training set, and the other is scored. The models are small
enough for a CPU. Everything is kept in WORK, so the same command resumes.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

from spanmill.baselines.predictor import Predictor
from spanmill.baselines.ranking.folds import deal_folds
from spanmill.baselines.scoring import evaluate
from spanmill.baselines.settings import Settings
from spanmill.baselines.train.loop import train
from spanmill.cli.bars import LogLines
from spanmill.cli.main import main as build_dataset
from spanmill.core.records import Example
from spanmill.dataset.copies.near_copies import LINKED_CONTEXTS, copy_groups
from spanmill.pipeline.modelling import read_dataset

SMALL_MODELS = {
    "summary": "google-t5/t5-small",
    "entity": "dslim/distilbert-NER",
    "question": "google/flan-t5-base",
    "answer": "distilbert/distilbert-base-cased-distilled-squad",
}
READER = Settings.preset("quick", "tase", encoder="cross-encoder/ms-marco-MiniLM-L6-v2", layers=0, epochs=5, rate=4e-4)


def generate(passages: Path, held_out: Path, out: Path, limit: int) -> list[Example]:
    flags = [f"--{role}-model={name}" for role, name in SMALL_MODELS.items()]
    flags += [f"--hold-out={held_out}", f"--out={out}", f"--limit={limit}", "--batch-size=32"]
    if build_dataset(["generate", str(passages), *flags]):
        sys.exit(1)
    return read_dataset(out, LogLines())


def halves(examples: list[Example]) -> list[list[Example]]:
    folds = deal_folds(copy_groups((example.context for example in examples), LINKED_CONTEXTS), 2)
    return [[example for example, fold in zip(examples, folds, strict=True) if fold == half] for half in (0, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--passages", type=int, default=653)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    valid, unlabelled = (given.data / "qa" / f"multispanqa-{name}.json.gz" for name in ("valid", "test-unlabelled"))
    generated = generate(unlabelled, valid, given.work / "generated.jsonl", given.passages)
    target, scored = halves(read_dataset(valid, LogLines()))
    print(f"{len(generated)} generated examples, {len(target)} of the target, {len(scored)} scored")

    results: dict[str, list[tuple[float, float]]] = {}
    for seed in range(given.seeds):
        first = given.work / f"generated-{len(generated)}-seed-{seed}"
        for name, examples, folder, start in (
            ("target", target, given.work / f"target-seed-{seed}", ""),
            ("generated", generated, first, ""),
            ("generated, then target", target, first.with_name(f"{first.name}-then-target"), str(first)),
        ):
            train(examples, folder, READER.changed(seed=seed, start_from=start), progress=LogLines())
            scores = evaluate(scored, dict(Predictor.load(folder).predict(scored)))
            exact, overlap = scores["exact_match_f1"], scores["overlap_f1"]
            low, high = scores["intervals"]["exact_match_f1"]
            print(
                f"seed {seed}, {name}: exact F1 {exact:.1f} ({low:.1f} to {high:.1f}), overlap F1 {overlap:.1f}",
                flush=True,
            )
            results.setdefault(name, []).append((exact, overlap))
    for name, runs in results.items():
        exact, overlap = map(fmean, zip(*runs, strict=True))
        print(f"mean, {name}: exact F1 {exact:.1f}, overlap F1 {overlap:.1f}")


if __name__ == "__main__":
    main()
