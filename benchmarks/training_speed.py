"""The readers' speed in training and prediction, against a plain `transformers` token classifier.

    python benchmarks/training_speed.py cmqa-train.jsonl.gz

All contenders have the same encoder, precision, frozen embeddings, fused optimiser and batches of like length. They
take turns, so that a busy moment slows them all. Prediction goes from examples to spans, tokenising and decoding too.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForTokenClassification

from spanmill.baselines.features import B, Features, O, shuffled_batches
from spanmill.baselines.hardware import Hardware, require_training
from spanmill.baselines.predictor import Predictor
from spanmill.baselines.settings import Settings, default_encoder
from spanmill.baselines.training import Learner, untrained
from spanmill.core.executor import batched
from spanmill.core.records import Example
from spanmill.pipeline.modelling import read_dataset

BATCH = 8


class PlainTagger:
    """As a careful user of `transformers` would write it. Its training batches are tokenised beforehand."""

    def __init__(self, like: Predictor) -> None:
        config = type(like.reader.encoder.config).from_dict(like.reader.encoder.config.to_dict())
        config.num_labels = 3
        self.tokenizer, self.hardware = like.tokenizer, like.hardware
        self.model = AutoModelForTokenClassification.from_config(config).to(self.hardware.kind)
        self.model.base_model.load_state_dict(like.reader.encoder.state_dict(), strict=False)
        self.model.get_input_embeddings().requires_grad_(False)
        self.optimizer = torch.optim.AdamW([each for each in self.model.parameters() if each.requires_grad], fused=True)

    def tokenised(self, examples: list[Example]) -> Any:
        pairs = [example.question for example in examples], [example.context for example in examples]
        windows = {"truncation": "only_second", "max_length": 512, "stride": 128, "return_overflowing_tokens": True}
        return self.tokenizer(*pairs, padding=True, return_offsets_mapping=True, return_tensors="pt", **windows)

    def logits(self, tokens: Any) -> torch.Tensor:
        inputs = {name: tokens[name].to(self.hardware.kind) for name in self.tokenizer.model_input_names}
        with self.hardware.autocast():
            return self.model(**inputs).logits.float()

    def step(self, tokens: Any) -> float:
        self.model.train()
        logits = self.logits(tokens).flatten(0, 1)
        loss = torch.nn.functional.cross_entropy(logits, logits.new_zeros(len(logits), dtype=torch.long))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    @torch.no_grad()
    def predict(self, examples: list[Example]) -> Iterator[tuple[int, int]]:
        self.model.eval()
        for batch in batched(sorted(examples, key=lambda each: len(each.question) + len(each.context)), 2 * BATCH):
            tokens = self.tokenised(batch)
            for tags, offsets in zip(
                self.logits(tokens).argmax(-1).tolist(), tokens.offset_mapping.tolist(), strict=True
            ):
                opened = torch.tensor(tags).eq(B).cumsum(0).tolist()
                for (_, inside), run in groupby(range(len(tags)), lambda at: (opened[at], tags[at] != O)):  # noqa: B023
                    if inside and (places := list(run)):
                        yield offsets[places[0]][0], offsets[places[-1]][1]


class Waits(TorchFunctionMode):
    """Counts the calls that make the CPU wait for a GPU."""

    NAMES = ("item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "nonzero", "bincount")

    def __init__(self) -> None:
        self.calls = Counter[str]()

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function.__name__ in self.NAMES:
            self.calls[function.__name__] += 1
        return function(*arguments, **options or {})


def race(rounds: list[dict[str, Callable[[], object]]], clock: Callable[[], float]) -> Counter[str]:
    """Each contender's seconds. The first round only warms up."""
    seconds = Counter[str]()
    for number, turns in enumerate(rounds):
        for name, work in turns.items():
            started = clock()
            work()
            seconds[name] += (clock() - started) * (number > 0)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a labelled dataset file")
    parser.add_argument("--models", nargs="+", default=["toast", "tase", "listreader", "sieve"])
    parser.add_argument("--encoder", help="by default, by the data's language")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--steps", type=int, default=4, help="timed steps of each contender")
    parser.add_argument("--examples", type=int, default=64, help="how many are predicted")
    parser.add_argument("--cpu-time", action="store_true", help="on a busy machine, with OMP_NUM_THREADS=1")
    given = parser.parse_args()
    require_training()
    examples, hardware = read_dataset(given.data), Hardware()
    encoder, clock = (
        given.encoder or default_encoder(examples),
        time.process_time if given.cpu_time else time.perf_counter,
    )
    print(f"{encoder}, {given.layers} layers, batches of {BATCH}; {hardware}, {torch.get_num_threads()} threads")
    learners = {}
    for model in given.models:
        settings = Settings.preset("quick", model, encoder=encoder, layers=given.layers)
        learners[model] = Learner(untrained(settings, hardware), total_steps=1000)
    first = learners[given.models[0]].predictor
    plain, (features, _) = PlainTagger(first), first.featurise(examples)
    for learner in learners.values():
        learner.predictor.reader.prepare(features)

    def learn(learner: Learner, batch: list[Features]) -> float:
        return learner.step(learner.shard(batch), 1)

    def training(batch: list[Features]) -> dict[str, Callable[[], object]]:
        ours = {model: partial(learn, learner, batch) for model, learner in learners.items()}
        return {"plain": partial(plain.step, plain.tokenised([each.example for each in batch])), **ours}

    def predicting(some: list[Example]) -> dict[str, Callable[[], object]]:
        ours = {model: partial(list, learner.predictor.predict(some)) for model, learner in learners.items()}
        return {"plain": partial(list, plain.predict(some)), **ours}

    batches = sorted(shuffled_batches(features, BATCH, seed=0, epoch=0), key=lambda batch: batch[0].token_ids.size)
    evenly = [batches[(2 * step + 1) * len(batches) // (2 * given.steps)] for step in range(given.steps)]
    trained = race(list(map(training, [batches[0][:2], *evenly])), clock)
    predicted = race(list(map(predicting, [examples[:2], examples[: given.examples]])), clock)
    print("reader      a step  speed  prediction  speed  waits in a step of 2, and of 8 examples")
    for name in trained:
        waits = []
        for size in (2, BATCH):
            work = training(batches[0][:size])[name]
            with Waits() as counted:
                work()
            waits.append(dict(counted.calls))
        step, speed = (seconds["plain"] / seconds[name] for seconds in (trained, predicted))
        print(
            f"{name:<10} {trained[name] / given.steps:5.2f} s  {step:5.2f}  {predicted[name]:8.2f} s  {speed:5.2f}",
            *waits,
        )


if __name__ == "__main__":
    main()
