"""`build-dataset generate`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console import plural, progress_bars, say, show_json, show_table
from ..options import (
    HERE,
    EncodingOption,
    JsonOption,
    MapOption,
    OptionGroup,
    WorkspaceOption,
    field_mapping,
    taking,
    with_option_groups,
)
from . import DeviceOptions


@dataclass
class MethodOptions(OptionGroup):
    summary_model: Annotated[str | None, taking("NAME", "A summariser, or none.")] = None
    entity_model: Annotated[str | None, taking("NAME", "A named-entity tagger, or jieba.")] = None
    question_model: Annotated[str | None, taking("NAME", "An encoder-decoder or chat model to write questions.")] = None
    answer_model: Annotated[str | None, taking("NAME", "A single-span QA model.")] = None
    summary_prompt: Annotated[str | None, taking("TEXT", "What the summariser reads, with {context}.")] = None
    question_prompt: Annotated[str | None, taking("TEXT", "Likewise, with {answers} and {context}.")] = None
    opening: Annotated[
        int | None, Option(metavar="N", min=20, help="Summarise a passage's first N characters.  [default: 768]")
    ] = None
    rounds: Annotated[int | None, Option(metavar="N", min=1, help="Rounds of filtering.  [default: 3]")] = None
    threshold: Annotated[
        float | None, taking("X", "The least score of a span that confirms the answers within it.  [default: 0.01]")
    ] = None


@with_option_groups
def command(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH]...", help="Text, JSON, datasets or a release. By default, the workspace's items."),
    ] = None,
    *,
    out: Annotated[Path, taking("FILE", "The examples: .jsonl, .json or .parquet.")] = Path("generated.jsonl"),
    hold_out: Annotated[
        list[Path] | None, taking("PATH", "A release, or a valid or test file, whose contexts to avoid. Repeatable.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Use only the first N fit passages.")] = None,
    settings: MethodOptions,
    batch_size: Annotated[int, Option(metavar="N", min=1, help="Passages worked on together.")] = 16,
    machine: DeviceOptions,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Generate list questions from unlabelled passages, by LIQUID. The same command resumes after a stop."""
    from ...baselines.liquid.passages import REASONS
    from ...pipeline.modelling import generate

    with progress_bars() as progress:
        result = generate(
            *paths or (),
            out=out,
            hold_out=hold_out or (),
            limit=limit,
            batch_size=batch_size,
            text_key=field_mapping(mapping).get("text"),
            hardware=machine.hardware,
            workspace=workspace,
            encoding=encoding,
            progress=progress,
            **settings.given(),
        )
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
