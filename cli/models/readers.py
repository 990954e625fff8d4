"""`train`, `predict`, `evaluate` and `benchmark`."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...core.errors import SpanmillError
from ...core.records import Example, item_id
from ..console import plural, progress_bars, say, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption, taking, with_option_groups
from . import FirstOption, PredictingOptions, SettingOptions, TrainingOptions

_METRICS = {
    "exact_match": "Exact match",
    "overlap": "Overlap",
    "bag_of_tokens": "Bag of tokens",
    "span": "Span, by offsets",
    "sentence": "Sentence, by offsets",
}


@dataclass
class TrainSettingOptions(SettingOptions):
    seed: Annotated[int | None, taking("N", "Fixes the new weights, order and dropout.")] = None
    start_from: Annotated[
        str | None, Option("--from", metavar="DIR", help="Start from this trained model, with its encoder.")
    ] = None


@with_option_groups
def train(
    data: Annotated[Path, Argument(metavar="DATA", help="A release's folder, or a dataset file.")],
    *,
    model: Annotated[
        str, taking("NAME", "sieve, tase, toast, listreader, sse, snp-tase, mtmsn, qanet or bert-base.")
    ] = "toast",
    out: Annotated[Path | None, taking("DIR", "The model's folder.  [default: runs/MODEL]")] = None,
    valid: Annotated[Path | None, taking("FILE", "Examples to choose the best epoch on, if not the release's.")] = None,
    first: FirstOption = None,
    settings: TrainSettingOptions,
    machine: TrainingOptions,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a reader. The same command resumes after a stop."""
    from ...baselines.hardware import is_main_process
    from ...pipeline import modelling

    options = {"out": out, "valid": valid, "first": first or (), "encoding": encoding, **settings.given()}
    with progress_bars() as progress:
        trained = modelling.train(data, model, hardware=machine.hardware, progress=progress, **options)
    if is_main_process():
        out, run = trained.folder, trained.run
        if as_json:
            show_json(run.model_dump())
        else:
            rows = [[number, *map(_figure, epoch.model_dump().values())] for number, epoch in enumerate(run.epochs, 1)]
            show_table(["Epoch", "Train loss", "Valid loss", "Valid exact F1", "Valid overlap F1"], rows)
        say(f"{out} holds the weights of epoch {run.kept_epoch}: {run.settings.model} on {run.settings.encoder}.")
        say(f"Next: `build-dataset predict {shlex.quote(str(out))} FILE --out predictions.jsonl`, then `evaluate`.")


@with_option_groups
def predict(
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
    from ...pipeline import modelling

    if question is not None and context is not None and not (file or only):
        data = [Example(item_id(question, context), question, context, ())]
    elif file and question is None and context is None:
        data = file
    else:
        raise SpanmillError("Give either a FILE of examples, or both --question and --context.")
    is_whole_file = bool(file and not only)
    shows_one = not (out or is_whole_file)
    options = {"only": only, "strict": shows_one, "out": out, "heat_map": heat_map, "decoding": decoding}
    options |= {"shots_from": shots_from or (), "workspace": workspace, "encoding": encoding}
    with progress_bars() as progress:
        found = modelling.predict(model, data, hardware=machine.hardware, progress=progress, **options)
    if heat_map:
        say(f"Drew {heat_map}.")
    if found.note and not shows_one:
        say(found.note)
    if out:
        scoring = f" Next: `build-dataset evaluate {shlex.join([str(file), str(out)])}`."
        is_gold = is_whole_file and all(example.labelled for example in found.examples)
        say(f"Wrote {plural(len(found.answers), 'prediction')} to {out}.{scoring if is_gold else ''}")
    elif is_whole_file:
        for id, prediction in found.answers:
            show(prediction_line(id, prediction))
    else:
        answer = found.answers[0][1].as_json()
        rows = [(span["start"], span["end"], _figure(span["confidence"]), span["text"]) for span in answer["spans"]]
        if as_json:
            show_json(answer)
        elif rows:
            show_table(["Start", "End", "Confidence", "Answer"], rows)
        else:
            show("No answer span.")


def evaluate(
    gold: Annotated[Path, Argument(metavar="GOLD", help="A labelled dataset file, in any format.")],
    predicted: Annotated[
        Path, Argument(metavar="PRED", help="Predictions: {id: [text, ...]}, or JSON Lines with offsets.")
    ],
    mode: Annotated[str, taking("NAME", "official (MultiSpanQA's rules), chinese, or auto: by the language.")] = "auto",
    partial: Annotated[
        bool, Option("--partial", help="Score a missing prediction as no answer, and ignore unknown ids.")
    ] = False,
    resamples: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Bootstrap resamples; 0 gives no intervals.")
    ] = 1000,
    retriever: Annotated[
        bool, Option("--retriever", help="PRED holds a retriever's chunks: score how much of the spans is in them.")
    ] = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score predictions against gold examples."""
    if retriever:
        from ...pipeline.documents import evaluate_retriever
        from ..documents import show_retrieval_scores

        found = evaluate_retriever(gold, predicted, partial=partial, encoding=encoding)
        show_json(found.as_json()) if as_json else show_retrieval_scores(found)
        return
    from ...pipeline import modelling

    with progress_bars() as progress:
        scores = modelling.evaluate(
            gold, predicted, mode=mode, partial=partial, resamples=resamples, encoding=encoding, progress=progress
        )
    (show_json if as_json else show_scores)(scores)


def show_scores(scores: Mapping[str, Any]) -> None:
    rows = []
    for metric, title in _METRICS.items():
        if f"{metric}_f1" in scores:
            figures = (scores.get(f"{metric}_{part}") for part in ("precision", "recall", "f1"))
            interval = " to ".join(f"{bound:.1f}" for bound in scores["intervals"].get(f"{metric}_f1", ()))
            rows.append([title, *map(_figure, figures), interval or "-"])
    show(f"{plural(scores['examples'], 'example')}, scored in {scores['mode']} mode")
    show_table(["Metric", "Precision", "Recall", "F1", "95% interval of F1"], rows)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


@with_option_groups
def benchmark(
    release: Annotated[Path, Argument(metavar="RELEASE", help="A folder with train, valid and test files.")],
    *,
    models: Annotated[
        str, taking("NAMES", "With commas, or all. One may have settings: listreader:without=graph, llm:shots=4.")
    ] = "tase,toast,toast:decoding=joint,listreader,sieve",
    seeds: Annotated[int, Option(metavar="N", min=1, max=1000, help="Runs of each model.")] = 3,
    out: Annotated[Path | None, taking("DIR", "For runs and tables.  [default: runs/benchmark-RELEASE]")] = None,
    blind: Annotated[bool, Option(help="Also train the first model with no question.")] = True,
    swap: Annotated[bool, Option(help="Also give the first model other examples' questions.")] = True,
    curve: Annotated[
        bool, Option("--curve", help="Also train it on a quarter and a half: would more annotation pay?")
    ] = False,
    sweep: Annotated[
        int | None, Option(metavar="N", min=1, max=64, help="Also try ListReader with 0 to N interaction layers.")
    ] = None,
    card: Annotated[bool, Option(help="Put the table and the findings into the release's card.")] = True,
    first: FirstOption = None,
    settings: SettingOptions,
    machine: TrainingOptions,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Compare readers at equal budget, and judge whether a release is a sound benchmark. The same command resumes."""
    from ...baselines.hardware import is_main_process
    from ...pipeline import modelling

    plan = {"seeds": seeds, "first": first or (), "blind": blind, "swap": swap, "curve": curve, "sweep": sweep}
    options = {"out": out, "card": card, "workspace": workspace, "encoding": encoding, **settings.given()}
    with progress_bars() as progress:
        done = modelling.benchmark(release, models, hardware=machine.hardware, progress=progress, **plan | options)
    if not is_main_process():
        return
    if as_json:
        show_json(done.results)
    else:
        from ...baselines.benchmark.report import tables

        main = next(tables(done.results))
        show_table(main.header, main.rows)
        show(main.caption)
        for finding in done.findings:
            show(f"\n{finding.headline}")
            for line in filter(None, [finding.evidence, finding.remedy]):
                show(f"  {line}")
    say(f"Wrote the table and its analyses in {done.folder}: {', '.join(done.files)}.")
    if done.card:
        say(f"The table and the findings are now in the card: read {done.card}.")
