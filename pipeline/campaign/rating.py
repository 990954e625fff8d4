"""Human evaluation: people score systems' answers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...annotate.campaign.team import find_member, members
from ...annotate.studio.projects import sync_team
from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import plural, to_json, writing
from ...core.records import Example, SetAside
from ..session import Session
from .team import connected

if TYPE_CHECKING:
    from ...annotate.ratings import RatingReport, SystemAnswers
    from ...annotate.studio.ratings import RaterProject
    from ...baselines.predictions import Predictions


@dataclass(frozen=True)
class Ratings:
    report: "RatingReport"
    folder: Path
    """Holds `ratings.json` and the chart `ratings.png`."""
    set_aside: list[SetAside]


def rate(
    session: Session,
    gold: Path | str | Sequence[Example],
    systems: "Mapping[str, Path | str | Predictions]",
    *,
    name: str = "main",
    sample: int = 50,
    seed: int = 0,
    raters: Sequence[str] = (),
) -> "list[RaterProject]":
    """Have the team, or these raters, score each system's answers to a sample of the examples, blind.

    `gold` is a dataset file or its examples. Each system has a file of predictions, or the predictions by id.
    """
    from ...annotate.ratings import create_study
    from ...annotate.studio.ratings import push_study
    from ...baselines.datasets import read_dataset

    examples = read_dataset(gold, session.progress, unlabelled=True)
    answers = {system: _answers(session, system, given, examples) for system, given in systems.items()}
    with connected(session) as (workspace, studio):
        sync_team(workspace, studio, session.progress)
        everyone = [member for member in members(workspace) if member.state in ("active", "reviewer")]
        chosen = [find_member(workspace, person) for person in raters] or everyone
        if not chosen:
            raise SpanmillError("Nobody is there to rate. Run `build-dataset annotate invite --reviewer ADDRESS...`.")
        if gone := [member.name for member in chosen if not member.is_present]:
            raise SpanmillError(f"{gone[0]} was removed or is excluded. Choose another rater, or bring them back.")
        create_study(workspace, name, examples, answers, sample, seed)
        return [push_study(workspace, studio, name, rater) for rater in chosen]


def _answers(
    session: Session, system: str, given: "Path | str | Predictions", examples: Sequence[Example]
) -> "SystemAnswers":
    from ...baselines.predictions import Prediction, read_predictions

    if isinstance(given, Path | str):
        given, unsound = read_predictions(InputFile(given), examples)
        session.progress.warn_of(unsound)
    if missing := sum(example.id not in given for example in examples):
        session.progress.warn(f"{system} lacks {plural(missing, 'example')}, which will not be sampled.")
    return {key: one.spans if isinstance(one, Prediction) else one for key, one in given.items()}


def ratings(session: Session, name: str = "main", *, offline: bool = False) -> Ratings:
    """Pull a study's scores, unless `offline`, and report each system's means and the raters' agreement."""
    from ...annotate.ratings import rating_report, ratings_chart, study_names
    from ...core.charts import save_chart

    if name not in (names := study_names(session.settled())):
        remedy = f"Give --name with one of: {', '.join(names)}" if names else "Run `build-dataset annotate rate` first"
        raise SpanmillError(f"No study is called '{name}'. {remedy}.")
    refused = []
    if not offline:
        from ...annotate.studio.ratings import pull_study

        with connected(session) as (workspace, studio):
            refused = pull_study(workspace, studio, name, session.progress)
    with session.reading(through=None) as workspace:
        report, folder = rating_report(workspace, name, session.progress), workspace.runs / f"ratings-{name}"
    if not report.examples:
        for record in refused[:5]:
            session.progress.warn(f"Set aside {record}")
        raise SpanmillError("No example has been rated in full yet. Run this again when the raters have got further.")
    with writing(folder / "ratings.json") as file:
        file.write(to_json(asdict(report), indent=2) + "\n")
    save_chart(lambda: ratings_chart(report), folder / "ratings.png")
    return Ratings(report, folder, refused)
