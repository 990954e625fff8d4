"""`predict` and `evaluate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...baselines import scoring
from ...baselines.hardware import Hardware, require_training
from ...baselines.predictions import Prediction, Predictions, read_predictions, write_predictions
from ...core.errors import BadRecord, SpanmillError
from ...core.files import InputFile
from ...core.progress import Progress, ProgressBars
from ...core.records import Example, item_id
from ..language_models import language_model, shots_of
from .datasets import Data, read_dataset, read_training

if TYPE_CHECKING:
    import pandas as pd

    from ...baselines.predictor import Predictor
    from ..language_models import LanguageModelReader


@dataclass(frozen=True)
class Predicted:
    examples: list[Example]
    answers: list[tuple[str, Prediction]]
    """Each example's id and prediction, in order. A language model's reply that cannot be read gives none."""
    note: str = ""
    """Of a language model: how many of its quotes and replies could not be used."""

    @property
    def predictions(self) -> dict[str, Prediction]:
        return dict(self.answers)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each predicted span."""
        import pandas as pd

        rows = [(id, s.start, s.end, s.text, s.confidence) for id, found in self.answers for s in found.spans]
        return pd.DataFrame(rows, columns=["id", "start", "end", "text", "confidence"])


@dataclass(frozen=True)
class Evaluation:
    mode: str
    examples: int
    figures: dict[str, float]
    """In per cent, by keys such as `exact_match_f1`."""
    intervals: dict[str, list[float]]
    """The 95% interval of each."""

    def as_json(self) -> dict[str, Any]:
        return {"mode": self.mode, "examples": self.examples, **self.figures, "intervals": self.intervals}

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each figure."""
        import pandas as pd

        rows = {name: [value, *self.intervals.get(name, [None, None])] for name, value in self.figures.items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])


def predict(
    model: Path | str,
    data: Data,
    *,
    out: Path | str | None = None,
    decoding: str | None = None,
    hardware: Hardware | None = None,
    workspace: Path | str = ".",
    shots_from: Data = (),
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Predicted:
    """Answer each example, labelled or not, and write the predictions to `out` if it is given.

    `model` is the folder that `train` wrote. `llm` is the language model of `workspace`'s recipe, and `llm:shots=4`
    shows it four examples of `shots_from`.
    """
    progress = progress or ProgressBars()
    if out and isinstance(data, Path | str) and Path(out).resolve() == Path(data).resolve():
        raise SpanmillError(f"--out would replace the examples in {data}. Choose another name.")
    if not (examples := read_dataset(data, progress, encoding, unlabelled=True)):
        raise SpanmillError("There is no example to answer. Check the file.")
    if llm := _language_model(model, workspace, shots_from, encoding, progress):
        found = llm.predict(examples)
        progress.warn_of(found.set_aside)
        result = Predicted(examples, [*found.predictions.items()], found.note)
    else:
        result = Predicted(examples, [*_load(model, decoding, hardware).predict(examples, progress)])
    if out:
        write_predictions(result.answers, Path(out))
    return result


def answer(
    model: Path | str,
    question: str,
    context: str,
    *,
    decoding: str | None = None,
    hardware: Hardware | None = None,
    workspace: Path | str = ".",
    shots_from: Data = (),
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Prediction:
    """As `predict`, for one question. To ask many, one at a time, load a `Predictor` once."""
    if llm := _language_model(model, workspace, shots_from, encoding, progress or ProgressBars()):
        example = Example(item_id(question, context), question, context, ())
        found = llm.predict([example])
        if found.set_aside:
            raise SpanmillError(f"This was not answered: {found.set_aside[0].message}")
        return found.predictions[example.id]
    with _readable():
        return _load(model, decoding, hardware).answer(question, context)


def draw_heat_map(model: Path | str, example: Example, out: Path | str, *, hardware: Hardware | None = None) -> None:
    """Draw how likely a ListReader finds each sentence to hold an answer, after each of its layers."""
    predictor = _load(model, None, hardware)

    from ...baselines import heat_map

    with _readable():
        heat_map.draw_heat_map(predictor, example, Path(out))


def evaluate(
    gold: Data,
    predicted: Path | str | Predicted | Predictions,
    *,
    mode: str = "auto",
    partial: bool = False,
    resamples: int = 1000,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score predictions against gold examples. With `partial`, a missing prediction counts as no answer."""
    progress = progress or ProgressBars()
    examples = read_dataset(gold, progress, encoding)
    if isinstance(predicted, Path | str):
        predicted, unsound = read_predictions(InputFile(Path(predicted), encoding), examples)
        progress.warn_of(unsound)
    elif isinstance(predicted, Predicted):
        predicted = predicted.predictions
    ids = [example.id for example in examples]
    if partial and (mismatch := scoring.describe_mismatch(ids, predicted)):
        progress.warn(mismatch)
        predicted = {id: predicted.get(id, Prediction()) for id in ids}
    scores = scoring.evaluate(examples, predicted, mode=mode.lower(), resamples=resamples)
    return Evaluation(scores.pop("mode"), scores.pop("examples"), intervals=scores.pop("intervals"), figures=scores)


def _load(model: Path | str, decoding: str | None, hardware: Hardware | None) -> "Predictor":
    require_training()

    from ...baselines.predictor import Predictor

    return Predictor.load(model, decoding=decoding and decoding.lower(), hardware=hardware)


def _language_model(
    model: Path | str, workspace: Path | str, shots_from: Data, encoding: str | None, progress: Progress
) -> "LanguageModelReader | None":
    if Path(model).is_dir() or (shots := shots_of(str(model))) is None:
        return None
    if shots and not shots_from:
        raise SpanmillError(f"{model} needs examples to show the model. Name a release or a file with --examples.")
    return language_model(workspace, read_training(shots_from, progress, encoding)["train"], shots, progress)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except BadRecord as error:
        raise SpanmillError(f"This cannot be answered: {error}.") from error
