"""`build-dataset agreement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..collect.reading_options import with_reading_options
from ..console import open_pipeline, progress_bars, say, show, show_json
from ..options import HERE, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping
from .tables import show_annotators, show_cost, show_models, show_pairs, show_rounds, show_summary

if TYPE_CHECKING:
    from ...agreement.result import Agreement

FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE]...", help="Annotation files or folders. With none, the workspace is used."),
]
GateOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="What the threshold applies to: kappa, trust or quality.")
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(metavar="K", help="Pass items whose kappa, or trust, is above this; or the exact F1 to reach."),
]
UnitOption = Annotated[str | None, typer.Option(metavar="NAME", help="What kappa rates: character or word.")]
TagsOption = Annotated[str | None, typer.Option(metavar="NAME", help="bio, or io for inside and outside only.")]
MergeOption = Annotated[str | None, typer.Option(metavar="NAME", help="learned, majority, union or intersection.")]
ExcludeOption = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave out this annotator. Repeatable.")]
MarginOption = Annotated[
    float | None, typer.Option(metavar="E", help="A model's allowance in the test against people; 0.1 by default.")
]


@with_reading_options
def command(
    files: FilesArgument = None,
    workspace: WorkspaceOption = HERE,
    items: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write each item's kappa, trust, verdict and spans: .jsonl or .csv."),
    ] = None,
    annotators: Annotated[bool, typer.Option("--annotators", help="Also show each annotator's quality.")] = False,
    cost: Annotated[bool, typer.Option("--cost", help="Also show what each threshold keeps and loses.")] = False,
    rounds: Annotated[
        bool, typer.Option("--rounds", help="Also compare the versions of the guidelines, and show how people differ.")
    ] = False,
    gate: GateOption = None,
    threshold: ThresholdOption = None,
    unit: UnitOption = None,
    tags: TagsOption = None,
    merge: MergeOption = None,
    exclude: ExcludeOption = None,
    model_margin: MarginOption = None,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Measure agreement, gate items and merge their spans.

    In a workspace, settings given here are a trial: nothing is stored until they are in the recipe.
    """
    from contextlib import ExitStack

    from ...pipeline.agreeing import agreement_of, check_output

    options: dict[str, Any] = {"gate": gate, "threshold": threshold, "unit": unit, "tags": tags, "merge": merge}
    options |= {"exclude": exclude, "model_margin": model_margin}
    out = items and check_output(items, files or ())
    with ExitStack() as stack:
        if files:
            progress = stack.enter_context(progress_bars())
            result = agreement_of(
                *files, mapping=field_mapping(mapping), encoding=encoding, reading=reading, progress=progress, **options
            )
        else:
            result = stack.enter_context(open_pipeline(workspace)).agreement(**options)
        figures = result.as_json(cost=cost, annotators=annotators, rounds=rounds)
        if out:
            result.write_items(out)
    if as_json:
        show_json(figures)
    else:
        _show(result, cost, annotators, rounds, in_workspace=not files)
    if not files and not result.stored:
        say("This was a trial. To keep these settings, put them under [agreement] in spanmill.toml.")
    say(_next_step(result, in_workspace=not files))


def _show(result: "Agreement", cost: bool, annotators: bool, rounds: bool, in_workspace: bool) -> None:
    if result.items:
        show_summary(result.summary, in_workspace)
        if cost:
            show_cost(result.summary, result.cost)
        if annotators:
            show()
            show_annotators(result.annotators, result.source.pseudonyms, in_full=True)
            show()
            show_pairs(result.pairs)
        if rounds:
            show()
            show_rounds(result.rounds)
    show_models(result.models)


def _next_step(result: "Agreement", in_workspace: bool) -> str:
    if not result.items:
        whose = " by people" if result.models else ""
        onward = "`build-dataset annotate pull`, or `build-dataset import FILE`" if in_workspace else "name their files"
        return f"No annotations{whose} yet. Next: {onward}."
    if result.verdicts["incomplete"] == result.items and not result.summary["checked"]:
        wanted = result.summary["settings"]["annotators_per_item"]
        remedy = "lower annotators_per_item under [annotate]" if in_workspace else "name all their files at once"
        return f"No item has the work of {wanted} annotators. Next: gather more, or {remedy}."
    onward = "`build-dataset release VERSION`" if in_workspace else "--items OUT to write the merged spans"
    return f"Next: `build-dataset report` to read the disagreements, or {onward}."
