"""Training speed and memory, against padding every example to 512 tokens and against the plain tagger.

    python benchmarks/training_speed.py cmqa-train.jsonl.gz

Every figure uses the same encoder, precision and training step. The contenders take turns on the same batches,
so that a busy moment slows them all.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import torch

from spanmill.baselines.data.batches import Batch, shuffled_batches
from spanmill.baselines.data.features import Features
from spanmill.baselines.hardware import Hardware
from spanmill.baselines.predictor import Predictor
from spanmill.baselines.settings import MODELS, Settings, default_encoder
from spanmill.baselines.train.learner import Learner
from spanmill.baselines.train.loop import processes, untrained
from spanmill.core.files import InputFile
from spanmill.core.progress import SILENT
from spanmill.core.records import Example
from spanmill.dataset.formats import read_examples


class Padded(Predictor):
    """Batches as the papers' scripts make them: every window padded to 512."""

    def collate(self, examples: list[Features]) -> Batch:
        batch = super().collate(examples)
        inputs = {name: torch.nn.functional.pad(ids, (0, 512 - ids.shape[1])) for name, ids in batch.inputs.items()}
        return replace(batch, inputs=inputs)


def new_learner(settings: Settings, hardware: Hardware, kind: type[Predictor] = Predictor) -> Learner:
    accelerator = processes(hardware)
    predictor = untrained(settings, hardware, accelerator)
    return Learner(kind(predictor.reader, predictor.tokenizer, hardware), accelerator, total_steps=1000)


def race(
    learners: dict[str, Learner], examples: list[Example], steps: int, clock: Callable[[], float]
) -> tuple[dict[str, float], float]:
    """Each learner's seconds for a step, and the real tokens in one. The batches lie evenly over all lengths."""
    features = next(iter(learners.values())).predictor.featurise(examples, SILENT)
    batches = sorted(shuffled_batches(features, 8, seed=0, epoch=0), key=tokens)
    chosen = [batches[(2 * step + 1) * len(batches) // (2 * steps)] for step in range(steps)]
    seconds = dict.fromkeys(learners, 0.0)
    for learner in learners.values():
        learner.step(batches[0][:2], 0)  # The first step allocates the optimizer's state.
    for number, batch in enumerate(chosen, 1):
        for name, learner in learners.items():
            started = clock()
            learner.step(batch, number)
            if learner.predictor.hardware.kind != "cpu":
                torch.accelerator.synchronize()
            seconds[name] += (clock() - started) / steps
    return seconds, sum(map(tokens, chosen)) / steps


def tokens(batch: list[Features]) -> int:
    return sum(features.token_ids.size for features in batch)


def peak_gigabytes(settings: Settings, hardware: Hardware, examples: list[Example], length: int) -> float:
    """Two steps on one long passage, the second with the optimizer's state. Call it in a process of its own."""
    learner, passage = new_learner(settings, hardware), examples[0]
    for example in cycle(examples):
        if len(learner.predictor.tokenizer.tokenize(passage.context, verbose=False)) >= length:
            break
        passage = replace(passage, context=passage.context + example.context)
    for number in range(2):
        learner.step([learner.predictor.features(passage)], number)
    if hardware.kind == "cuda":
        return torch.cuda.max_memory_reserved() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def report(what: str, figure: float, *, least: float = 0, most: float = float("inf")) -> None:
    target = f"at least {least}" if least else f"at most {most}"
    print(f"{what}: {figure:.2f} (target: {target}; {'met' if least <= figure <= most else 'MISSED'})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a labelled dataset file; the targets are for CMQA")
    parser.add_argument("--encoder", help="by default, by the data's language")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--steps", type=int, default=4, help="timed steps of each contender")
    parser.add_argument("--passage", type=int, default=5000, help="tokens in the long passage; 0 skips it")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--cpu-time", action="store_true", help="on a busy machine, with OMP_NUM_THREADS=1")
    arguments = parser.parse_args()
    examples = [entry for entry in read_examples(InputFile(arguments.data)) if isinstance(entry, Example)]
    encoder, hardware = arguments.encoder or default_encoder(examples), Hardware(precision=arguments.precision)
    settings = {model: Settings.preset("quick", model, encoder=encoder, layers=arguments.layers) for model in MODELS}
    print(f"{encoder}, {arguments.layers} layers, batches of 8; {hardware}, {torch.get_num_threads()} threads")

    if arguments.passage:  # First, since a child's peak memory starts from its parent's.
        unfrozen = settings["listreader"].changed(freeze_embeddings=False, attention_dropout=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            saving = replace(hardware, gradient_checkpointing=True)
            peak = pool.submit(peak_gigabytes, unfrozen, saving, examples, arguments.passage).result()
        report(f"ListReader on {arguments.passage:,} tokens with gradient checkpointing, peak GB", peak, most=8)

    learners = {model: new_learner(settings[model], hardware) for model in MODELS}
    learners["tase, padded"] = new_learner(settings["tase"], hardware, Padded)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    seconds, real_tokens = race(learners, examples, arguments.steps, clock)
    for name, taken in seconds.items():
        print(f"  {name:<13} {taken:6.2f} s a step, {real_tokens / taken:7,.0f} real tokens a second")
    report("Real tokens a second, times those of padding to 512", seconds["tase, padded"] / seconds["tase"], least=2.8)
    report("A TOAST step, times a tagger's", seconds["toast"] / seconds["tase"], most=1.15)
    report("A ListReader step, times a tagger's", seconds["listreader"] / seconds["tase"], most=1.5)


if __name__ == "__main__":
    main()
