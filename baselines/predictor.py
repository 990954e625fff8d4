"""Running a trained reader on examples."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import PreTrainedTokenizerBase

from ..core.errors import BadRecord
from ..core.executor import batched
from ..core.progress import SILENT, Progress
from ..core.records import Example, Span
from .features import Batch, Features, collate, featurise, within_tokens
from .hardware import Hardware, explaining_memory
from .model_folder import ModelFolder
from .models.encoder import longest_window
from .models.reader import Logits, Reader, WordRange
from .predictions import Prediction

_EXAMPLES_SORTED_TOGETHER = 512


class Output(NamedTuple):
    features: Features
    prediction: Prediction
    scores: Logits
    """The example's logits, on the CPU and still padded; and its `loss`, if that was asked for."""


class Predictor:
    def __init__(self, reader: Reader, tokenizer: PreTrainedTokenizerBase, hardware: Hardware) -> None:
        self.reader, self.tokenizer, self.hardware = reader, tokenizer, hardware
        self._max_tokens = hardware.tokens_in_a_pass  # A loader's worker cannot ask the GPU.
        window = min(reader.settings.window, longest_window(reader.encoder, tokenizer))
        self.features = partial(featurise, tokenizer=tokenizer, settings=reader.settings.changed(window=window))
        self.collate = partial(collate, pad_id=reader.encoder.config.pad_token_id or 0)

    @classmethod
    def load(cls, folder: Path | str, *, decoding: str | None = None, hardware: Hardware | None = None) -> "Predictor":
        """The model that `train` left in this folder. Any of its decodings works without training again."""
        hardware = hardware or Hardware()
        with explaining_memory():
            reader, tokenizer = ModelFolder(Path(folder)).load(decoding)
            return cls(reader.to(hardware.kind), tokenizer, hardware)

    def answer(self, question: str, context: str) -> Prediction:
        """One question's answer. Raises `BadRecord` if the question is too long or the context empty."""
        return next(self.run(self.batches([self.features(Example("", question, context, ()))]))).prediction

    def predict(self, examples: Iterable[Example], progress: Progress = SILENT) -> Iterator[tuple[str, Prediction]]:
        """Each example's id and prediction, in order. One that cannot be read gets a warning and no spans."""
        outputs = self.outputs(list(examples), progress)
        return ((example.id, found.prediction if found else Prediction()) for example, found in outputs)

    def outputs(self, examples: Sequence[Example], progress: Progress) -> Iterator[tuple[Example, Output | None]]:
        """Each example, in order, with its output; None if it cannot be read."""
        chunks, done = list(batched(examples, _EXAMPLES_SORTED_TOGETHER)), 0
        for chunk, (batches, warnings) in zip(chunks, self.hardware.prefetch(self._prepare, chunks), strict=True):
            found = {}
            for warning in warnings:
                progress.warn(warning)
            for output in self.run(batches):
                found[output.features.example] = output
                progress.update("Predicting", done + len(found), len(examples))
            yield from ((example, found.get(example)) for example in chunk)
            done += len(chunk)

    def _prepare(self, examples: Iterable[Example]) -> tuple[list[Batch], list[str]]:
        readable, warnings = self.featurise(examples)
        return self.batches(readable), warnings

    def featurise(self, examples: Iterable[Example]) -> tuple[list[Features], list[str]]:
        """The features of the examples that can be read, and a warning for each that cannot."""
        readable, warnings = [], []
        for example in examples:
            try:
                readable.append(self.features(example))
            except BadRecord as error:
                warnings.append(f"Example {example.id} is not read: {error}.")
        return readable, warnings

    def batches(self, examples: Iterable[Features]) -> list[Batch]:
        """The examples in CPU batches that each fit one pass through the model, the longest first."""
        return list(map(self.collate, within_tokens(examples, self._max_tokens)))

    def run(self, batches: Iterable[Batch], with_loss: bool = False) -> Iterator[Output]:
        """Each example's output. The device works on one batch while the CPU decodes the one before."""
        reader = self.reader.eval()
        waiting: Iterable[Output] = ()
        for batch in batches:
            with explaining_memory(), torch.no_grad(), self.hardware.autocast():
                scores = reader(batch := batch.to(reader.encoder.device))
                if with_loss:
                    scores["loss"] = reader.loss(scores, batch)
            yield from waiting
            with explaining_memory():
                waiting = self.decode({head: logits.float().cpu() for head, logits in scores.items()}, batch.examples)
        yield from waiting

    def decode(self, scores: Logits, examples: Sequence[Features]) -> Iterator[Output]:
        answers = self.reader.decode(scores, [len(features.context) for features in examples])
        chances = scores["sentences"].softmax(-1)[..., 1].tolist() if "sentences" in scores else [None] * len(examples)
        for row, features in enumerate(examples):
            own = {head: logits[row] for head, logits in scores.items()}
            yield Output(features, _prediction(features, answers[row], chances[row]), own)


def _prediction(features: Features, answers: list[WordRange], sentence_chances: list[float] | None) -> Prediction:
    context, words = features.example.context, features.context.offsets

    def cut(start: int, end: int, confidence: float) -> Span:
        return Span(start, end, context[start:end], round(confidence, 4))

    spans = tuple(cut(int(words[run.start, 0]), int(words[run.end - 1, 1]), run.confidence) for run in answers)
    if sentence_chances is None:
        return Prediction.of_spans(context, spans)
    sentences = zip(features.context.sentence_offsets.tolist(), sentence_chances, strict=False)
    return Prediction(spans, tuple(cut(start, end, chance) for (start, end), chance in sentences if chance > 0.5))
