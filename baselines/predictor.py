"""A trained reader, ready to answer."""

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
from .data.batches import Batch, collate, passes
from .data.features import Features, featurise
from .data.tags import WordRange
from .hardware import Hardware, explaining_memory
from .model_folder import ModelFolder
from .models.encoder import longest_window
from .models.reader import Reader, Scores
from .predictions import Prediction

_EXAMPLES_SORTED_TOGETHER = 512
_EXAMPLES_LOADED_TOGETHER = 16 * _EXAMPLES_SORTED_TOGETHER


class Pass(NamedTuple):
    """The examples that go through the model together."""

    examples: list[Features]
    batch: Batch


class Reading(NamedTuple):
    """What a reader makes of one example."""

    features: Features
    prediction: Prediction
    scores: Scores
    """Its own logits, on the CPU and still padded."""
    loss: float | None


class Predictor:
    def __init__(self, reader: Reader, tokenizer: PreTrainedTokenizerBase, hardware: Hardware) -> None:
        self.reader = reader
        self.tokenizer = tokenizer
        self.hardware = hardware
        self._tokens_in_a_pass = hardware.tokens_in_a_pass  # A loader's worker cannot ask the GPU.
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
        return next(self.read(self.passes([self.features(Example("", question, context, ()))]))).prediction

    def predict(self, examples: Iterable[Example], progress: Progress = SILENT) -> Iterator[tuple[str, Prediction]]:
        """Each example's id and prediction, in order. One that cannot be read gets a warning and no spans."""
        readings = self.readings(examples, progress)
        return ((example.id, found.prediction if found else Prediction()) for example, found in readings)

    def readings(self, examples: Iterable[Example], progress: Progress) -> Iterator[tuple[Example, Reading | None]]:
        """Each example, in order, with its reading; None if it cannot be read."""
        total, done = len(examples) if isinstance(examples, Sequence) else None, 0
        for loaded in batched(examples, _EXAMPLES_LOADED_TOGETHER):
            chunks = list(batched(loaded, _EXAMPLES_SORTED_TOGETHER))
            for chunk, (prepared, unread) in zip(chunks, self.hardware.prefetch(self._prepare, chunks), strict=True):
                found = {}
                for warning in unread:
                    progress.warn(warning)
                for reading in self.read(prepared):
                    found[reading.features.example] = reading
                    progress.update("Predicting", done + len(found), total)
                yield from ((example, found.get(example)) for example in chunk)
                done += len(chunk)

    def _prepare(self, examples: Iterable[Example]) -> tuple[list[Pass], list[str]]:
        readable, unread = self.featurise(examples)
        return self.passes(readable), unread

    def featurise(self, examples: Iterable[Example]) -> tuple[list[Features], list[str]]:
        """The features of the examples that can be read, and a warning for each that cannot."""
        readable, unread = [], []
        for example in examples:
            try:
                readable.append(self.features(example))
            except BadRecord as error:
                unread.append(f"Example {example.id} is not read: {error}.")
        return readable, unread

    def passes(self, examples: Iterable[Features]) -> list[Pass]:
        """The longest examples come first. The batches are on the CPU."""
        return [Pass(group, self.collate(group)) for group in passes(examples, self._tokens_in_a_pass)]

    def collate(self, examples: Sequence[Features]) -> Batch:
        return collate(examples, self.reader.encoder.config.pad_token_id or 0)

    def read(self, prepared: Iterable[Pass], with_loss: bool = False) -> Iterator[Reading]:
        """The device works on one pass while the CPU decodes the one before."""
        self.reader.eval()
        waiting: Iterable[Reading] = ()
        for examples, batch in prepared:
            scores = self._scores(batch, with_loss)
            yield from waiting
            with explaining_memory():
                waiting = self._decoded(examples, {head: logits.float().cpu() for head, logits in scores.items()})
        yield from waiting

    def _scores(self, batch: Batch, with_loss: bool) -> Scores:
        with explaining_memory(), torch.no_grad(), self.hardware.autocast():
            batch = batch.to(self.reader.encoder.device)
            scores = self.reader(batch)
            return scores | {"loss": self.reader.loss(scores, batch)} if with_loss else scores

    def _decoded(self, examples: list[Features], scores: Scores) -> Iterator[Reading]:
        losses = scores.pop("loss").tolist() if "loss" in scores else [None] * len(examples)
        for row, (features, prediction) in enumerate(zip(examples, self.predictions(scores, examples), strict=True)):
            yield Reading(features, prediction, {head: logits[row] for head, logits in scores.items()}, losses[row])

    def predictions(self, scores: Scores, examples: Sequence[Features]) -> list[Prediction]:
        """From a batch's scores on the CPU."""
        answers = self.reader.decode(scores, [len(features.context) for features in examples])
        chances = scores["sentences"].softmax(-1)[..., 1].tolist() if "sentences" in scores else [None] * len(examples)
        return list(map(_prediction, examples, answers, chances))


def _prediction(features: Features, answers: list[WordRange], sentence_chances: list[float] | None) -> Prediction:
    context, words = features.example.context, features.context.offsets

    def cut(start: int, end: int, confidence: float) -> Span:
        return Span(start, end, context[start:end], round(confidence, 4))

    spans = tuple(cut(int(words[run.start, 0]), int(words[run.end - 1, 1]), run.confidence) for run in answers)
    if sentence_chances is None:
        return Prediction.of_spans(context, spans)
    sentences = zip(features.context.sentence_offsets.tolist(), sentence_chances, strict=False)
    return Prediction(spans, tuple(cut(start, end, chance) for (start, end), chance in sentences if chance > 0.5))
