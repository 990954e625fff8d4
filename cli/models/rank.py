"""`build-dataset rank`: a model's order for the items to annotate, and for the labels to check."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, plural, progress_bars, say, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption, taking, with_option_groups
from . import PredictingOptions, SettingOptions

_SHOWN = 10

command = Typer(no_args_is_help=True, help="Let a model order the items to annotate, or the labels to check.")


class GroupBy(StrEnum):
    QUESTION = "question"
    CONTEXT = "context"


@command.command()
@with_option_groups
def items(
    model: Annotated[Path, Argument(metavar="MODEL", help="The folder that `train` wrote.")],
    *,
    by: Annotated[
        Literal["multi-span", "uncertainty"], Option(case_sensitive=False, help="What comes first.")
    ] = "multi-span",
    machine: PredictingOptions,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank the items that await annotation, and note the model's spans for prefill."""
    with open_pipeline(folder) as pipeline:
        result = pipeline.rank_items(model, by, hardware=machine.hardware)
    ranked = result.items
    if as_json:
        show_json(result.as_json())
    else:
        top = [(f"{one.score:.3f}", len(one.spans), one.item.id, one.item.question[:40]) for one in ranked[:_SHOWN]]
        show_table(["Priority", "Spans", "Item", "Question"], top)
    say(f"Ranked {plural(len(ranked), 'item')} by {by}. Next: `build-dataset annotate push --limit N --best-first`.")


@command.command()
@with_option_groups
def labels(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A dataset file. By default, the released examples.")
    ] = None,
    *,
    out: Annotated[Path | None, taking("FILE", "The ranking, as JSON Lines.  [default: runs/suspects.jsonl]")] = None,
    send: Annotated[int, Option(metavar="N", min=0, help="Mark the N most doubted for adjudication.")] = 0,
    folds: Annotated[int, Option(metavar="N", min=2, help="How many models to train.")] = 5,
    group_by: Annotated[
        list[GroupBy] | None,
        Option(case_sensitive=False, help="What keeps examples in one fold. By default both, or the recipe's."),
    ] = None,
    model: Annotated[str, taking("NAME", "Any reader that tags words.")] = "tase",
    settings: SettingOptions,
    machine: PredictingOptions,
    encoding: EncodingOption = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank examples by how likely their labels are wrong, by cross-validation. The same command resumes."""
    from ...pipeline.ranking import rank_labels

    if file and send:
        raise SpanmillError("--send needs a workspace's examples. Import the file and release it, then omit FILE.")
    options = {"folds": folds, "group_by": group_by, "model": model, "hardware": machine.hardware, **settings.given()}
    options["out"] = out or folder / "runs" / "suspects.jsonl"
    if file:
        with progress_bars() as progress:
            result = rank_labels(file, encoding=encoding, progress=progress, **options)
    else:
        with open_pipeline(folder) as pipeline:
            result = pipeline.rank_labels(send=send, **options)
    ranked, out, sent = result.suspects, result.out, result.sent
    if as_json:
        show_json(result.as_json())
    else:
        top = [
            (f"{doubt.size:.3f}", example.id, doubt.kind, example.context[doubt.start : doubt.end][:40])
            for example, doubt, _ in ranked[:_SHOWN]
        ]
        show_table(["Doubt", "Example", "Suspicion", "Text"], top)
    say(f"The taggers' exact F1 on the held-out folds is {result.tagger_f1:.1f}.")
    say(f"Ranked {plural(len(ranked), 'example')} in {out}, the most doubted first.")
    if sent:
        say(f"Marked {sent:,} for adjudication. Next: `build-dataset annotate push`.")
    elif not file:
        say("Next: the same command with `--send N` marks the top N for adjudication, without training again.")
