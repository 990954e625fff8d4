"""`annotate rate` and `ratings`: human evaluation of systems' answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ...core.records import Example
from ..console import plural, progress_bars, say, say_set_aside, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption
from .connection import connect

if TYPE_CHECKING:
    from ...annotate.ratings.study import Answers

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
    from ...annotate.campaign.team import find_member, members
    from ...annotate.ratings.exchange import push_study
    from ...annotate.ratings.study import create_study
    from ...core.workspace import Workspace
    from ..models.evaluate import read_dataset

    with progress_bars() as progress:
        examples = read_dataset(gold, progress, unlabelled=True)
    answers = _read_systems(systems, examples)
    with Workspace(folder, write=True) as workspace, connect(workspace) as studio:
        everyone = [member for member in members(workspace) if member.state in ("active", "reviewer")]
        chosen = [find_member(workspace, person) for person in raters] if raters else everyone
        if not chosen:
            raise SpanmillError("Nobody is there to rate. Run `build-dataset annotate invite --reviewer ADDRESS...`.")
        create_study(workspace, name, examples, answers, sample, seed)
        pushed = {rater.name: push_study(workspace, studio, name, rater) for rater in chosen}
        rows = [(rater, project, added, studio.work_link(project)) for rater, (project, added) in pushed.items()]
    header = ("name", "project", "tasks", "link")
    if as_json:
        show_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        show_table(header, rows)
    say("Send each rater their link. When they have rated: `build-dataset annotate ratings`.")


def _read_systems(pairs: list[str], examples: list[Example]) -> dict[str, "Answers"]:
    from ...baselines.predictions import Prediction, read_predictions
    from ...core.files import InputFile

    systems: dict[str, Answers] = {}
    for pair in pairs:
        system, _, path = pair.partition("=")
        if not system or not path or system in systems:
            raise SpanmillError(f"{pair}: give each system a name of its own and a file, like toast=toast.json.")
        predictions, unsound = read_predictions(InputFile(path), examples)
        say_set_aside(unsound)
        systems[system] = {id: one.texts if isinstance(one, Prediction) else one for id, one in predictions.items()}
        if missing := sum(example.id not in predictions for example in examples):
            say(f"Warning: {path} lacks {plural(missing, 'example')}, which will not be sampled.")
    return systems


def ratings(
    folder: WorkspaceOption = HERE,
    name: NameOption = "main",
    offline: Annotated[bool, typer.Option("--offline", help="Use the ratings that were pulled before.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Pull the ratings, and report means, intervals, rater agreement and a bar chart."""
    from ...annotate.ratings.chart import draw_ratings
    from ...annotate.ratings.exchange import pull_study
    from ...annotate.ratings.report import rating_report
    from ...annotate.ratings.study import study_names
    from ...core.output import to_json, writing
    from ...core.workspace import Workspace

    with Workspace(folder, write=not offline) as workspace:
        if name not in (names := study_names(workspace)):
            cure = (
                f"Give --name with one of: {', '.join(names)}" if names else "Run `build-dataset annotate rate` first"
            )
            raise SpanmillError(f"No study is called '{name}'. {cure}.")
        if not offline:
            with connect(workspace) as studio:
                say_set_aside(pull_study(workspace, studio, name))
        report, out = rating_report(workspace, name), workspace.runs / f"ratings-{name}"
    if not report["examples"]:
        raise SpanmillError("No example has been rated in full yet. Run this again when the raters have got further.")
    with writing(out / "ratings.json") as file:
        file.write(to_json(report, indent=2) + "\n")
    draw_ratings(report, out / "ratings.png")
    show_json(report) if as_json else _show_report(report)
    say(f"The figures and the chart are in {out}.")


def _show_report(report: dict[str, Any]) -> None:
    def cell(figure: dict[str, Any]) -> str:
        interval = " [{:.2f}, {:.2f}]".format(*figure["interval"]) if figure["interval"] else ""
        return "-" if figure["mean"] is None else f"{figure['mean']:.2f}{interval}"

    rows = [(system, *map(cell, figures.values())) for system, figures in report["systems"].items()]
    alphas = ("-" if alpha is None else f"{alpha:.2f}" for alpha in report["alpha"].values())
    show_table(("system", *report["alpha"]), [*rows, ("raters' alpha", *alphas)])
    done = ", ".join(f"{rater} {count}" for rater, count in report["raters"].items())
    show(f"\nExamples rated: {report['examples']} of {report['sampled']}. Of {report['answers']} answers: {done}.")
