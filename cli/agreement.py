"""`build-dataset agreement` and `report`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .collect.import_ import ReadingOptions
from .console import open_pipeline, progress_bars, say, show, show_json, show_table
from .options import (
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

if TYPE_CHECKING:
    from ..agreement.annotators import AnnotatorQuality
    from ..agreement.result import Agreement

_MOST_PAIRS = 15

FilesArgument = Annotated[
    list[Path] | None,
    Argument(metavar="[FILE]...", help="Annotation files or folders. With none, the workspace is used."),
]


@dataclass
class GateFlags(OptionGroup):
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
    settings: GateFlags,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    reading: ReadingOptions,
) -> None:
    """Measure agreement, gate items and merge their spans.

    In a workspace, settings given here are a trial: nothing is stored until they are in the recipe.
    """
    from ..pipeline.agreeing import agreement_of, check_output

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
        _show_agreement(result, cost, annotators, rounds, in_workspace=not files)
    if not files and not result.stored:
        say("This was a trial. To keep these settings, put them under [agreement] in spanmill.toml.")
    say(_next_step(result, in_workspace=not files))


def _show_agreement(result: "Agreement", cost: bool, annotators: bool, rounds: bool, in_workspace: bool) -> None:
    from ..agreement import wording

    def show_apart(*tables: wording.TextTable) -> None:
        for table in tables:
            show()
            show_table(*table)

    summary = result.summary
    if result.items:
        show(wording.verdict_note(summary))
        show_apart(wording.verdict_table(summary), *wording.agreement_tables(summary))
        notes = [note(summary) for note in (wording.gate_note, wording.merge_note, wording.rescue_note)]
        show("\n" + "\n".join(filter(None, [*notes, wording.quality_note(summary, in_workspace)])))
        if left_out := summary["settings"]["excluded"]:
            show(f"Excluded: {', '.join(left_out)}")
        if cost and result.cost["by_length"]:
            show_apart(wording.threshold_table(result.cost))
            for title, key in (("Characters", "by_length"), ("Spans", "by_span_count")):
                rows = [[row["group"], row["items"], row["kept"], f"{row['share']:.1%}"] for row in result.cost[key]]
                show_apart(([title, "Items", "Kept", "Share"], rows))
            show(f"\n{wording.cure_note(summary)}")
        if annotators:
            show()
            show_annotators(result.annotators, result.source.pseudonyms, in_full=True)
            show_apart(wording.pair_table(sorted(result.pairs, key=lambda pair: -pair.items)[:_MOST_PAIRS]))
            if len(result.pairs) > _MOST_PAIRS:
                show(f"These share the most items; --json has all {len(result.pairs):,} pairs.")
        if rounds and result.rounds:
            show_apart(wording.rounds_table(result.rounds))
            if result.rounds[-1].disagreements:
                show_apart(wording.disagreement_table(result.rounds))
            show(f"\n{wording.rounds_note(result.rounds)}")
        elif rounds:
            show("\nNo item has the work of two people under one version of the guidelines.")
    if result.models:
        show("\nModels and people, each scored against the remaining people (character F1, 95% interval):")
        show_apart(wording.model_table(result.models))
        show("\n" + "\n".join(map(wording.model_note, result.models)))


def show_annotators(
    records: "Sequence[AnnotatorQuality]", pseudonyms: Mapping[str, str], in_full: bool = False
) -> None:
    """The terminal is the one place where names stand beside pseudonyms."""
    from ..agreement import wording

    names = {pseudonym: f"{pseudonym} ({name})" for name, pseudonym in pseudonyms.items() if name != pseudonym}
    scores = wording.score_table(records, wording.has_gold(records))
    for header, rows in [wording.quality_table(records), scores] if in_full else [scores]:
        show_table(header, [(names.get(row[0], row[0]), *row[1:]) for row in rows])
        show()
    show(wording.retraining_note(records))
    for record in records:
        for warning in record.warnings:
            show(f"Warning: {names.get(record.annotator, record.annotator)} {warning}.")
    if any(record.warnings for record in records):
        show('To leave someone out, add exclude = ["NAME"] under [agreement] in the recipe, or give --exclude NAME.')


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
    settings: GateFlags,
    mapping: MapOption = None,
    encoding: EncodingOption = None,
    reading: ReadingOptions,
) -> None:
    """Write one HTML page: whom to retrain, which threshold, what is left, and the disagreements."""
    from ..pipeline.agreeing import report_of

    if files:
        options = {"mapping": field_mapping(mapping), "encoding": encoding, "reading": reading.given()}
        with progress_bars() as progress:
            path = report_of(*files, out=out or "report.html", progress=progress, **options | settings.given())
    else:
        with open_pipeline(workspace) as pipeline:
            path = pipeline.report(out, **settings.given())
    show(str(path))
    say("Open it in a browser. `build-dataset agreement --annotators` tells whom each pseudonym stands for.")
