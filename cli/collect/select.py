"""`build-dataset select`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import open_pipeline, plural, say, show, show_json
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline.selecting import Sample

_SAMPLE_SIZE = 5
_CHARACTERS = 200

Best = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Keep only the N likeliest items. It is saved in the recipe; 0 lifts it."),
]
Size = Annotated[
    int | None,
    typer.Option("--sample", metavar="N", min=1, help="Show N kept answers, and N for each reason to drop one."),
]
Reason = Annotated[str | None, typer.Option(metavar="NAME", help="Show only: kept, or a reason such as low_score.")]
Search = Annotated[str, typer.Option(metavar="TEXT", help="Show only answers or questions that hold this text.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page with scores and examples.")]


def command(
    folder: WorkspaceOption = HERE,
    best: Best = None,
    size: Size = None,
    reason: Reason = None,
    search: Search = "",
    report: Report = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Filter the answers and remove copies; what is left becomes items."""
    from ...core.workspace import RECIPE_FILE
    from ..funnel import show_funnel

    samples = None
    with open_pipeline(folder, cluster) as pipeline:
        selection = pipeline.select(best=best)
        if size or reason or search:
            samples = pipeline.sample_answers(size or _SAMPLE_SIZE, reason=reason, search=search)
        if report:
            pipeline.selection_report(report)
    if as_json:
        show_json(selection.as_json() | ({} if samples is None else {"samples": [*map(asdict, samples)]}))
    elif samples is not None:
        _show_samples(samples)
    elif selection.funnel:
        show_funnel(selection.funnel)
    if best is not None:
        say(f"Saved best = {best} in {RECIPE_FILE}." + (" `--best 0` lifts the limit." if best else ""))
    for note in selection.notes:
        say(note)
    if report:
        say(f"Wrote {report}.")
    if not selection.funnel:
        say("There are no threads to select from. Get some with `build-dataset import` or `build-dataset crawl`.")
    elif not selection.items:
        say(
            "No answer was selected. `build-dataset select --sample 5` shows what was dropped. "
            f"Add pages, or loosen the settings under [select] in {RECIPE_FILE}."
        )
    else:
        say(f"Selected {plural(selection.items, 'item')}. Next: `build-dataset {selection.next_step}`.")


def _show_samples(samples: "list[Sample]") -> None:
    for sample in samples:
        show("  ".join([f"[{sample.reason}]", *sample.facts]))
        for label, text in (("Q", sample.question), ("A", sample.answer)):
            show(f"  {label}: {' '.join(text[:_CHARACTERS].split())}{'…' * (len(text) > _CHARACTERS)}")
        for cue in sample.cues[:3]:
            show(f"     {cue}")
        show()
    if not samples:
        say("No answer fits.")
