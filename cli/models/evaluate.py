"""`build-dataset evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..console import plural, progress_bars, show, show_json, show_table
from ..option_groups import taking
from ..options import EncodingOption, JsonOption

_METRICS = {
    "exact_match": "Exact match",
    "overlap": "Overlap",
    "bag_of_tokens": "Bag of tokens",
    "span": "Span, by offsets",
    "sentence": "Sentence, by offsets",
}


def command(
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
    from ...pipeline.modelling import evaluate

    with progress_bars() as progress:
        scores = evaluate(
            gold, predicted, mode=mode, partial=partial, resamples=resamples, encoding=encoding, progress=progress
        )
    (show_json if as_json else show_scores)(scores.as_json())


def show_scores(scores: Mapping[str, Any]) -> None:
    rows = []
    for metric, title in _METRICS.items():
        if f"{metric}_f1" in scores:
            figures = (scores.get(f"{metric}_{part}") for part in ("precision", "recall", "f1"))
            interval = " to ".join(f"{bound:.1f}" for bound in scores["intervals"].get(f"{metric}_f1", ()))
            rows.append([title, *("-" if value is None else f"{value:.2f}" for value in figures), interval or "-"])
    show(f"{plural(scores['examples'], 'example')}, scored in {scores['mode']} mode")
    show_table(["Metric", "Precision", "Recall", "F1", "95% interval of F1"], rows)
