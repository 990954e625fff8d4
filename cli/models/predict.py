"""`build-dataset predict`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...core.errors import SpanmillError
from ...core.progress import Progress
from ...core.records import Example, item_id
from ..console import plural, progress_bars, say, show, show_json, show_table
from ..option_groups import taking, with_option_groups
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from .options import PredictingOptions

if TYPE_CHECKING:
    from ...baselines.predictions import Prediction


@with_option_groups
def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="The folder that `train` wrote, or llm, or llm:shots=4.")],
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="A dataset file, labelled or not.")] = None,
    *,
    question: Annotated[str | None, taking("TEXT", "One question, in place of a file.")] = None,
    context: Annotated[str | None, taking("TEXT", "The text to answer it from.")] = None,
    only: Annotated[str | None, Option("--id", metavar="ID", help="Only this example of the file.")] = None,
    out: Annotated[Path | None, taking("FILE", ".jsonl: offsets and confidences; .json: {id: [text, ...]}.")] = None,
    decoding: Annotated[
        str | None, taking("NAME", "tag, viterbi or TOAST's joint. By default, the model's own.")
    ] = None,
    heat_map: Annotated[
        Path | None, taking("PICTURE", "Draw ListReader's sentence probabilities for one example.")
    ] = None,
    shots_from: Annotated[
        Path | None, Option("--examples", metavar="DATA", help="Where llm:shots=N takes its examples from.")
    ] = None,
    machine: PredictingOptions,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Answer one question, or a file of them, with a trained reader or a language model."""
    from ...baselines.predictions import prediction_line
    from ...pipeline.modelling import answer, draw_heat_map, predict

    if out and file and out.resolve() == file.resolve():
        raise SpanmillError(f"--out would replace the examples in {file}. Choose another name.")
    options = {"decoding": decoding, "hardware": machine.hardware, "workspace": workspace, "encoding": encoding}
    options["shots_from"] = shots_from or ()
    with progress_bars() as progress:
        examples = _examples(file, question, context, only, encoding, progress)
        if heat_map:
            if len(examples) != 1:
                raise SpanmillError("A heat map shows one example. Choose it with --id.")
            draw_heat_map(model, examples[0], heat_map, hardware=machine.hardware)
            say(f"Drew {heat_map}.")
        is_whole_file = bool(file and not only)
        if not (out or is_whole_file):
            return _show(
                answer(model, examples[0].question, examples[0].context, progress=progress, **options), as_json
            )
        found = predict(model, examples, out=out, progress=progress, **options)
    if found.note:
        say(found.note)
    if out:
        scoring = f" Next: `build-dataset evaluate {shlex.join([str(file), str(out)])}`."
        is_gold = is_whole_file and all(example.labelled for example in examples)
        say(f"Wrote {plural(len(found.answers), 'prediction')} to {out}.{scoring if is_gold else ''}")
    else:
        for id, prediction in found.answers:
            show(prediction_line(id, prediction))
    return None


def _examples(
    file: Path | None,
    question: str | None,
    context: str | None,
    only: str | None,
    encoding: str | None,
    progress: Progress,
) -> list[Example]:
    from ...pipeline.modelling import read_dataset

    if question is not None and context is not None and not (file or only):
        return [Example(item_id(question, context), question, context, ())]
    if not file or question is not None or context is not None:
        raise SpanmillError("Give either a FILE of examples, or both --question and --context.")
    examples = read_dataset(file, progress, encoding, unlabelled=True)
    if chosen := [example for example in examples if only in (None, example.id)]:
        return chosen
    raise SpanmillError(f"{file} holds no example{f' with the id {only}' if only else ''}. Check the file.")


def _show(prediction: "Prediction", as_json: bool) -> None:
    if as_json:
        show_json(prediction.as_json())
    elif prediction.spans:
        spans = prediction.as_json()["spans"]
        rows = [(span["start"], span["end"], f"{span['confidence']:.2f}", span["text"]) for span in spans]
        show_table(["Start", "End", "Confidence", "Answer"], rows)
    else:
        show("No answer span.")
