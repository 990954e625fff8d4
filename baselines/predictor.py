"""A trained reader, ready to answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from transformers import PreTrainedTokenizerBase

from ..core.errors import BadRecord
from ..core.executor import batched
from ..core.progress import SILENT, Progress
from ..core.records import Example
from .data.batches import Batch, collate, passes
from .data.features import Features, featurise
from .hardware import Hardware, explaining_memory
from .model_folder import ModelFolder
from .models.encoder import longest_window
from .models.reader import Reader, Scores
from .predictions import PredictedSpan, Prediction

Value = TypeVar("Value")

_EXAMPLES_SORTED_TOGETHER = 512


class Predictor:
    def __init__(self, reader: Reader, tokenizer: PreTrainedTokenizerBase, hardware: Hardware) -> None:
        self.reader = reader
        self.tokenizer = tokenizer
        self.hardware = hardware
        window = min(reader.settings.window, longest_window(reader.encoder, tokenizer))
        self.features = partial(featurise, tokenizer=tokenizer, settings=reader.settings.changed(window=window))

    @classmethod
    def load(cls, folder: Path | str, *, decoding: str | None = None, hardware: Hardware | None = None) -> "Predictor":
        """The model that `train` left in this folder. Any of its decodings works without training again."""
        hardware = hardware or Hardware()
        with explaining_memory():
            reader, tokenizer = ModelFolder(Path(folder)).load(decoding)
            return cls(reader.to(hardware.kind), tokenizer, hardware)

    def answer(self, question: str, context: str) -> Prediction:
        """One question's answer. Raises `BadRecord` if the question is too long or the context empty."""
        return next(self.read([self.features(Example("", question, context, ()))]))[1]

    def predict(self, examples: Iterable[Example], progress: Progress = SILENT) -> Iterator[tuple[str, Prediction]]:
        """Each example's id and prediction, in order. One that cannot be read gets a warning and no spans."""
        return ((example.id, found or Prediction()) for example, found in self.map(self.prediction, examples, progress))

    def map(
        self, interpret: Callable[[Scores, Features], Value], examples: Iterable[Example], progress: Progress
    ) -> Iterator[tuple[Example, Value | None]]:
        """Each example, in order, with what `interpret` makes of its scores; None if it cannot be read."""
        total, done = len(examples) if isinstance(examples, Sequence) else None, 0
        for chunk in batched(examples, _EXAMPLES_SORTED_TOGETHER):
            found = {}
            for features, scores, _ in self.scored(self.featurise(chunk, progress)):
                found[features.example] = interpret(scores, features)
                progress.update("Predicting", done + len(found), total)
            yield from ((example, found.get(example)) for example in chunk)
            done += len(chunk)

    def featurise(self, examples: Iterable[Example], progress: Progress) -> list[Features]:
        """The features of the examples that can be read, with a warning for each that cannot."""
        readable = []
        for example in examples:
            try:
                readable.append(self.features(example))
            except BadRecord as error:
                progress.warn(f"Example {example.id} is not read: {error}.")
        return readable

    def collate(self, examples: Sequence[Features]) -> Batch:
        return collate(examples, self.reader.encoder.config.pad_token_id or 0, self.reader.encoder.device)

    def read(self, examples: Sequence[Features]) -> Iterator[tuple[Features, Prediction, float]]:
        """Each example with its prediction and its loss, longest first."""
        return ((features, self.prediction(scores, features), loss) for features, scores, loss in self.scored(examples))

    def scored(self, examples: Sequence[Features]) -> Iterator[tuple[Features, Scores, float]]:
        """Each example with its own logits, on the CPU and still padded, and its loss."""
        self.reader.eval()
        for group in passes(examples, self.hardware.max_tokens):
            with explaining_memory(), torch.no_grad(), self.hardware.autocast():
                batch = self.collate(group)
                scores = self.reader(batch)
                losses = self.reader.loss(scores, batch).tolist()
            scores = {head: logits.float().cpu() for head, logits in scores.items()}
            for row, features in enumerate(group):
                yield features, {head: logits[row] for head, logits in scores.items()}, losses[row]

    def prediction(self, scores: Scores, features: Features) -> Prediction:
        context = features.example.context

        def cut(start: int, end: int, confidence: float) -> PredictedSpan:
            return PredictedSpan(start, end, context[start:end], round(confidence, 4))

        words = features.context.offsets.tolist()
        runs = self.reader.decode(scores, features)
        spans = tuple(cut(words[run.start][0], words[run.end - 1][1], run.confidence) for run in runs)
        if "sentences" not in scores:
            return Prediction.of_spans(context, spans)
        chances = scores["sentences"].softmax(-1)[:, 1].tolist()
        sentences = zip(features.context.sentence_offsets.tolist(), chances, strict=False)
        return Prediction(spans, tuple(cut(start, end, chance) for (start, end), chance in sentences if chance > 0.5))
