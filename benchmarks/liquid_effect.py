"""What training on LIQUID's questions first does to a reader of MultiSpanQA.

    python benchmarks/liquid_effect.py DATA WORK [--passages 653] [--seeds 1]

DATA holds qa/multispanqa-valid.json.gz and qa/multispanqa-test-unlabelled.json.gz. Questions are generated from the
second's passages. One half of the first is the target's training set, and the other is scored. The control trains on
the target alone for as many steps as both stages take. The models are small enough for a CPU. Everything is kept in
WORK, so the same command resumes.
"""

import argparse
from pathlib import Path

from reader_data import halves

from spanmill.baselines.benchmark.systems import System
from spanmill.core.progress import ProgressBars
from spanmill.core.records import Example
from spanmill.dataset.release.card.facts import Score
from spanmill.pipeline.modelling import Trained, generate, predict, read_dataset, train

SMALL_MODELS = {
    "summary": "google-t5/t5-small",
    "entity": "dslim/distilbert-NER",
    "question": "google/flan-t5-base",
    "answer": "distilbert/distilbert-base-cased-distilled-squad",
}
READER = {"encoder": "cross-encoder/ms-marco-MiniLM-L6-v2", "layers": 0, "rate": 4e-4}
EPOCHS = 5
BOTH = "generated, then target"


def trained_readers(generated: list[Example], target: list[Example], folder: Path, seed: int) -> dict[str, Trained]:
    def run(name: str, examples: list[Example], **settings: object) -> Trained:
        return train(examples, "tase", out=folder / name, progress=ProgressBars(), epochs=EPOCHS, seed=seed, **settings)

    first = run("generated", generated, **READER)
    both = run("both", target, start_from=str(first.folder), rate=READER["rate"])
    return {
        "target": run("target", target, **READER),
        "target, for as many steps": run("control", target, min_steps=first.run.steps + both.run.steps, **READER),
        "generated": first,
        BOTH: both,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--passages", type=int, default=653)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    valid, unlabelled = (given.data / "qa" / f"multispanqa-{name}.json.gz" for name in ("valid", "test-unlabelled"))
    options = {f"{role}_model": name for role, name in SMALL_MODELS.items()} | {
        "limit": given.passages,
        "batch_size": 32,
    }
    out = given.work / "generated.jsonl"
    generated = generate(unlabelled, out=out, hold_out=[valid], progress=ProgressBars(), **options).examples
    target, scored = halves(read_dataset(valid))
    print(f"{len(generated)} generated examples, {len(target)} of the target, {len(scored)} scored")

    runs = [
        trained_readers(generated, target, given.work / f"generated-{len(generated)}-seed-{seed}", seed)
        for seed in range(given.seeds)
    ]
    systems = {
        name: System.scored(name, "model", scored, *(predict(run[name].folder, scored).predictions for run in runs))
        for name in runs[0]
    }
    for name, system in systems.items():
        exact, overlap = (Score(**system.row()["scores"][metric]) for metric in ("exact_match_f1", "overlap_f1"))
        lead = "" if name == BOTH else f"; both stages lead it by {systems[BOTH].lead_over(system).size:+}"
        print(f"{name}, {runs[0][name].run.steps} steps: exact F1 {exact}, overlap F1 {overlap}{lead}")


if __name__ == "__main__":
    main()
