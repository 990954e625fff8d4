"""Human evaluation: people score systems' answers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import SpanmillError
from ...core.output import plural
from ...core.records import Example, SetAside, Span
from ..session import Session
from .team import connected

if TYPE_CHECKING:
    from ...annotate.ratings.exchange import RaterProject
    from ...annotate.ratings.report import RatingReport
    from ...annotate.ratings.study import Answers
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
    name: str,
    sample: int,
    seed: int,
    raters: Sequence[str],
) -> "list[RaterProject]":
    from ...annotate.campaign.team import find_member, members
    from ...annotate.ratings.exchange import push_study
    from ...annotate.ratings.study import create_study
    from ...annotate.studio.invitations import sync_team
    from ..modelling.datasets import read_dataset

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
) -> "Answers":
    from ...baselines.predictions import Prediction, read_predictions
    from ...core.files import InputFile

    if isinstance(given, Path | str):
        given, unsound = read_predictions(InputFile(given), examples)
        session.progress.warn_of(unsound)
    if missing := sum(example.id not in given for example in examples):
        session.progress.warn(f"{system} lacks {plural(missing, 'example')}, which will not be sampled.")
    return {
        key: [Span(span.start, span.end, span.text) for span in one.spans] if isinstance(one, Prediction) else one
        for key, one in given.items()
    }


def ratings(session: Session, name: str, offline: bool) -> Ratings:
    from ...annotate.ratings.report import draw_ratings, rating_report
    from ...annotate.ratings.study import study_names
    from ...core.output import to_json, writing

    if name not in (names := study_names(session.settled())):
        remedy = f"Give --name with one of: {', '.join(names)}" if names else "Run `build-dataset annotate rate` first"
        raise SpanmillError(f"No study is called '{name}'. {remedy}.")
    refused = []
    if not offline:
        from ...annotate.ratings.exchange import pull_study

        with connected(session) as (workspace, studio):
            refused = pull_study(workspace, studio, name)
    with session.reading(through=None) as workspace:
        report, folder = rating_report(workspace, name, session.progress), workspace.runs / f"ratings-{name}"
    if not report.examples:
        for record in refused[:5]:
            session.progress.warn(f"Set aside {record}")
        raise SpanmillError("No example has been rated in full yet. Run this again when the raters have got further.")
    with writing(folder / "ratings.json") as file:
        file.write(to_json(asdict(report), indent=2) + "\n")
    draw_ratings(report, folder / "ratings.png")
    return Ratings(report, folder, refused)
