"""`build-dataset evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.progress import Progress
from ...core.records import Example, SetAside
from ..console import plural, progress_bars, say, say_set_aside, show, show_json, show_table
from ..options import EncodingOption, JsonOption

_METRICS = {
    "exact_match": "Exact match",
    "overlap": "Overlap",
    "bag_of_tokens": "Bag of tokens",
    "span": "Span, by offsets",
    "sentence": "Sentence, by offsets",
}


def command(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A labelled dataset file, in any format.")],
    predicted: Annotated[
        Path, typer.Argument(metavar="PRED", help="Predictions: {id: [text, ...]}, or JSON Lines with offsets.")
    ],
    mode: Annotated[
        str, typer.Option(metavar="NAME", help="official (MultiSpanQA's rules), chinese, or auto: by the language.")
    ] = "auto",
    partial: Annotated[
        bool, typer.Option("--partial", help="Score a missing prediction as no answer, and ignore unknown ids.")
    ] = False,
    resamples: Annotated[
        int, typer.Option(metavar="N", min=0, max=100_000, help="Bootstrap resamples; 0 gives no intervals.")
    ] = 1000,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score predictions against gold examples."""
    from ...baselines.predictions import Prediction, read_predictions
    from ...baselines.scoring import describe_mismatch, evaluate
    from ...core.files import InputFile

    with progress_bars() as progress:
        examples = read_dataset(gold, progress, encoding)
    predictions, unsound = read_predictions(InputFile(predicted, encoding), examples)
    say_set_aside(unsound)
    ids = [example.id for example in examples]
    if partial and (mismatch := describe_mismatch(ids, predictions)):
        say(f"Warning: {mismatch}")
        predictions = {id: predictions.get(id, Prediction()) for id in ids}
    scores = evaluate(examples, predictions, mode=mode.lower(), resamples=resamples)
    if as_json:
        show_json(scores)
    else:
        show_scores(scores)


def read_dataset(
    path: Path, progress: Progress, encoding: str | None = None, *, unlabelled: bool = False
) -> list[Example]:
    """A file's sound examples. The others are named."""
    from ...core.files import InputFile
    from ...dataset.formats import read_examples

    entries = list(read_examples(InputFile(path, encoding), progress, unlabelled=unlabelled))
    say_set_aside([entry for entry in entries if isinstance(entry, SetAside)])
    return [entry for entry in entries if isinstance(entry, Example)]


def show_scores(scores: Mapping[str, Any]) -> None:
    rows = []
    for metric, title in _METRICS.items():
        if f"{metric}_f1" in scores:
            figures = (scores.get(f"{metric}_{part}") for part in ("precision", "recall", "f1"))
            interval = " to ".join(f"{bound:.1f}" for bound in scores["intervals"].get(f"{metric}_f1", ()))
            rows.append([title, *("-" if value is None else f"{value:.2f}" for value in figures), interval or "-"])
    show(f"{plural(scores['examples'], 'example')}, scored in {scores['mode']} mode")
    show_table(["Metric", "Precision", "Recall", "F1", "95% interval of F1"], rows)
