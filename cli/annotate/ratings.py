"""`annotate rate` and `ratings`: human evaluation of systems' answers."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, say, say_set_aside, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...annotate.ratings import MeanRating, RatingReport

NameOption = Annotated[str, typer.Option("--name", metavar="NAME", help="The study, if there are several.")]


def rate(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="The dataset file that the systems answered.")],
    systems: Annotated[list[str], typer.Argument(metavar="SYSTEM=PREDICTIONS...", help="Such as toast=toast.json.")],
    folder: WorkspaceOption = HERE,
    name: NameOption = "main",
    sample: Annotated[int, typer.Option(min=1, metavar="N", help="How many examples are rated.")] = 50,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the sample.")] = 0,
    raters: Annotated[
        list[str] | None, typer.Option("--rater", metavar="PERSON", help="Who rates; by default all. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Have the team rate systems' answers from 1 to 5, blind."""
    files: dict[str, str] = {}
    for pair in systems:
        system, _, path = pair.partition("=")
        if not system or not path or system in files:
            raise SpanmillError(f"{pair}: give each system a name of its own and a file, like toast=toast.json.")
        files[system] = path
    with open_pipeline(folder) as pipeline:
        projects = pipeline.campaign.rate(gold, files, name=name, sample=sample, seed=seed, raters=raters or ())
    if as_json:
        show_json(list(map(asdict, projects)))
    else:
        show_table(("name", "project", "tasks", "link"), map(astuple, projects))
    say("Send each rater their link. When they have rated: `build-dataset annotate ratings`.")


def ratings(
    folder: WorkspaceOption = HERE,
    name: NameOption = "main",
    offline: Annotated[bool, typer.Option("--offline", help="Use the ratings that were pulled before.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Pull the ratings, and report means, intervals, rater agreement and a bar chart."""
    with open_pipeline(folder) as pipeline:
        rated = pipeline.campaign.ratings(name, offline=offline)
    say_set_aside(rated.set_aside)
    show_json(asdict(rated.report)) if as_json else _show_report(rated.report)
    say(f"The figures and the chart are in {rated.folder}.")


def _show_report(report: "RatingReport") -> None:
    def cell(rating: "MeanRating") -> str:
        interval = " [{:.2f}, {:.2f}]".format(*rating.interval) if rating.interval else ""
        return "-" if rating.mean is None else f"{rating.mean:.2f}{interval}"

    rows = [(system, *map(cell, by_aspect.values())) for system, by_aspect in report.systems.items()]
    alphas = ("-" if alpha is None else f"{alpha:.2f}" for alpha in report.alpha.values())
    show_table(("system", *report.alpha), [*rows, ("raters' alpha", *alphas)])
    done = ", ".join(f"{rater} {count}" for rater, count in report.raters.items())
    show(f"\nExamples rated: {report.examples} of {report.sampled}. Of {report.answers} answers: {done}.")
