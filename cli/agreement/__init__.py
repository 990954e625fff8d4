"""`build-dataset agreement` and `report`."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..collect.reading_options import ReadingOptions
from ..console import open_pipeline, progress_bars, say, show, show_json
from ..option_groups import OptionGroup, taking, with_option_groups
from ..options import HERE, EncodingOption, JsonOption, MapOption, WorkspaceOption, field_mapping

if TYPE_CHECKING:
    from ...agreement.result import Agreement

FilesArgument = Annotated[
    list[Path] | None,
    Argument(metavar="[FILE]...", help="Annotation files or folders. With none, the workspace is used."),
]


@dataclass
class GateOptions(OptionGroup):
    gate: Annotated[str | None, taking("NAME", "What the threshold applies to: kappa, trust or quality.")] = None
    threshold: Annotated[
        float | None, taking("K", "Pass items whose kappa, or trust, is above this; or the exact F1 to reach.")
    ] = None
    unit: Annotated[str | None, taking("NAME", "What kappa rates: character or word.")] = None
    tags: Annotated[str | None, taking("NAME", "bio, or io for inside and outside only.")] = None
    merge: Annotated[str | None, taking("NAME", "learned, majority, union or intersection.")] = None
    exclude: Annotated[list[str] | None, taking("NAME", "Leave out this annotator. Repeatable.")] = None
    model_margin: Annotated[
        float | None, taking("E", "A model's allowance in the test against people; 0.1 by default.")
    ] = None


@with_option_groups
def agreement(
    files: FilesArgument = None,
    *,
    workspace: WorkspaceOption = HERE,
    items: Annotated[
        Path | None, taking("OUT", "Write each item's kappa, trust, verdict and spans: .jsonl or .csv.")
    ] = None,
    annotators: Annotated[bool, Option("--annotators", help="Also show each annotator's quality.")] = False,
    cost: Annotated[bool, Option("--cost", help="Also show what each threshold keeps and loses.")] = False,
    rounds: Annotated[
        bool, Option("--rounds", help="Also compare the versions of the guidelines, and show how people differ.")
    ] = False,
    settings: GateOptions,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    reading: ReadingOptions,
) -> None:
    """Measure agreement, gate items and merge their spans.

    In a workspace, settings given here are a trial: nothing is stored until they are in the recipe.
    """
    from ...pipeline.agreeing import agreement_of, check_output
    from .tables import show_agreement

    out = items and check_output(items, files or ())
    with ExitStack() as stack:
        if files:
            options = {"mapping": field_mapping(mapping), "encoding": encoding, "reading": reading.given()}
            result = agreement_of(*files, progress=stack.enter_context(progress_bars()), **options | settings.given())
        else:
            result = stack.enter_context(open_pipeline(workspace)).agreement(**settings.given())
        figures = result.as_json(cost=cost, annotators=annotators, rounds=rounds)
        if out:
            result.write_items(out)
    if as_json:
        show_json(figures)
    else:
        show_agreement(result, cost, annotators, rounds, in_workspace=not files)
    if not files and not result.stored:
        say("This was a trial. To keep these settings, put them under [agreement] in spanmill.toml.")
    say(_next_step(result, in_workspace=not files))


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


@with_option_groups
def report(
    files: FilesArgument = None,
    *,
    workspace: WorkspaceOption = HERE,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Where to write it; report.html in the workspace, or here."),
    ] = None,
    settings: GateOptions,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    reading: ReadingOptions,
) -> None:
    """Write one HTML page: whom to retrain, which threshold, what is left, and the disagreements."""
    from ...pipeline.agreeing import report_of

    if files:
        options = {"mapping": field_mapping(mapping), "encoding": encoding, "reading": reading.given()}
        with progress_bars() as progress:
            path = report_of(*files, out=out or "report.html", progress=progress, **options | settings.given())
    else:
        with open_pipeline(workspace) as pipeline:
            path = pipeline.report(out, **settings.given())
    show(str(path))
    say("Open it in a browser. `build-dataset agreement --annotators` tells whom each pseudonym stands for.")
