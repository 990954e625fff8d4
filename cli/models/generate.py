"""`build-dataset generate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import plural, progress_bars, say, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping
from .options import DeviceOption, PrecisionOption, hardware

if TYPE_CHECKING:
    from ...pipeline.modelling import Generated


def _text(metavar: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Text, JSON, datasets or a release. By default, the workspace's items."
        ),
    ] = None,
    out: Annotated[Path, _text("FILE", "The examples: .jsonl, .json or .parquet.")] = Path("generated.jsonl"),
    hold_out: Annotated[
        list[Path] | None, _text("PATH", "A release, or a valid or test file, whose contexts to avoid. Repeatable.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use only the first N fit passages.")] = None,
    summary_model: Annotated[str | None, _text("NAME", "A summariser, or none.")] = None,
    entity_model: Annotated[str | None, _text("NAME", "A named-entity tagger, or jieba.")] = None,
    question_model: Annotated[str | None, _text("NAME", "An encoder-decoder or chat model to write questions.")] = None,
    answer_model: Annotated[str | None, _text("NAME", "A single-span QA model.")] = None,
    summary_prompt: Annotated[str | None, _text("TEXT", "What the summariser reads, with {context}.")] = None,
    question_prompt: Annotated[str | None, _text("TEXT", "Likewise, with {answers} and {context}.")] = None,
    opening: Annotated[
        int | None, typer.Option(metavar="N", min=20, help="Summarise a passage's first N characters.  [default: 768]")
    ] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", min=1, help="Rounds of filtering.  [default: 3]")] = None,
    threshold: Annotated[
        float | None, _text("X", "The least score of a span that confirms the answers within it.  [default: 0.01]")
    ] = None,
    batch_size: Annotated[int, typer.Option(metavar="N", min=1, help="Passages worked on together.")] = 16,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Generate list questions from unlabelled passages, by LIQUID. The same command resumes after a stop."""
    from ...pipeline.modelling import generate

    given = {
        "summary_model": summary_model,
        "entity_model": entity_model,
        "question_model": question_model,
        "answer_model": answer_model,
        "summary_prompt": summary_prompt,
        "question_prompt": question_prompt,
        "opening": opening,
        "rounds": rounds,
        "threshold": threshold,
    }
    with progress_bars() as progress:
        result = generate(
            *paths or (),
            out=out,
            hold_out=hold_out or (),
            limit=limit,
            batch_size=batch_size,
            text_key=field_mapping(mapping).get("text"),
            hardware=hardware(device, precision),
            workspace=workspace,
            encoding=encoding,
            progress=progress,
            **{name: value for name, value in given.items() if value is not None},
        )
    _report(result, as_json)


def _report(result: "Generated", as_json: bool) -> None:
    from ...baselines.liquid.generation import REASONS

    examples = len(result.examples)
    if as_json:
        show_json(result.as_json())
    else:
        rows = [(reason, count, REASONS.get(reason, "set aside")) for reason, count in result.dropped.most_common()]
        kept = ("kept", result.kept, f"gave {plural(examples, 'example')}")
        show_table(["Outcome", "Passages", "Meaning"], [kept, *rows])
    say(f"Wrote {plural(examples, 'model-labelled example')} to {result.out}.")
    say(f"{result.outcomes_file} says what became of each passage.")
    if examples:
        say(f"Next: `build-dataset train RELEASE --first {shlex.quote(str(result.out))}`.")
    else:
        say("Next: try more passages, or `--summary-model none`, which finds more entities.")
