"""`build-dataset predict`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import BadRecord, SpanmillError
from ...core.records import Example, item_id
from ..console import plural, progress_bars, say, show, show_json, show_table
from ..options import EncodingOption, JsonOption
from .evaluate import read_dataset
from .train import DeviceOption, MaxTokensOption, PrecisionOption, require_training

if TYPE_CHECKING:
    from ...baselines.predictions import Prediction
    from ...baselines.predictor import Predictor


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that `train` wrote.")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A dataset file, labelled or not.")] = None,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="One question, in place of a file.")] = None,
    context: Annotated[str | None, typer.Option(metavar="TEXT", help="The text to answer it from.")] = None,
    only: Annotated[str | None, typer.Option("--id", metavar="ID", help="Only this example of the file.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".jsonl: offsets and confidences; .json: {id: [text, ...]}.")
    ] = None,
    decoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="tag, viterbi or TOAST's joint. By default, the model's own.")
    ] = None,
    heat_map: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Draw ListReader's sentence probabilities for one example.")
    ] = None,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    max_tokens: MaxTokensOption = 4096,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer one question, or a file of them, with a trained reader."""
    require_training()
    examples = _examples(file, question, context, only, encoding)
    if heat_map and len(examples) != 1:
        raise SpanmillError("A heat map shows one example. Choose it with --id.")
    if out and file and out.resolve() == file.resolve():
        raise SpanmillError(f"--out would replace the examples in {file}. Choose another name.")

    from ...baselines.predictor import Predictor
    from ...baselines.train.hardware import Hardware

    hardware = Hardware(device.lower(), precision.lower(), max_tokens)
    predictor = Predictor.load(model, decoding=decoding and decoding.lower(), hardware=hardware)
    try:
        if heat_map:
            from ...baselines.heat_map import draw_heat_map

            draw_heat_map(predictor, examples[0], heat_map)
            say(f"Drew {heat_map}.")
        if out or (file and not only):
            _predict_all(predictor, examples, out)
        else:
            _show(predictor.answer(examples[0].question, examples[0].context), as_json)
    except BadRecord as error:
        raise SpanmillError(f"This cannot be answered: {error}.") from error
    if out:
        scoring = f" Next: `build-dataset evaluate {shlex.join([str(file), str(out)])}`."
        is_gold = file and not only and all(example.labelled for example in examples)
        say(f"Wrote {plural(len(examples), 'prediction')} to {out}.{scoring if is_gold else ''}")


def _examples(
    file: Path | None, question: str | None, context: str | None, only: str | None, encoding: str | None
) -> list[Example]:
    if question is not None and context is not None and not (file or only):
        return [Example(item_id(question, context), question, context, ())]
    if not file or question is not None or context is not None:
        raise SpanmillError("Give either a FILE of examples, or both --question and --context.")
    with progress_bars() as progress:
        examples = read_dataset(file, progress, encoding, unlabelled=True)
    if chosen := [example for example in examples if only in (None, example.id)]:
        return chosen
    raise SpanmillError(f"{file} holds no example{f' with the id {only}' if only else ''}. Check the file.")


def _predict_all(predictor: "Predictor", examples: list[Example], out: Path | None) -> None:
    from ...baselines.predictions import prediction_line, write_predictions

    with progress_bars() as progress:
        predictions = predictor.predict(examples, progress)
        if out:
            write_predictions(predictions, out)
        else:
            for id, prediction in predictions:
                show(prediction_line(id, prediction))


def _show(prediction: "Prediction", as_json: bool) -> None:
    if as_json:
        show_json(asdict(prediction))
    elif prediction.spans:
        rows = [(span.start, span.end, f"{span.confidence:.2f}", span.text) for span in prediction.spans]
        show_table(["Start", "End", "Confidence", "Answer"], rows)
    else:
        show("No answer span.")
