"""Collecting people's work in Label Studio."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import SpanmillError
from ..core.records import Example, SetAside, Span
from ..core.wording import plural
from ..core.workspace import Workspace
from .session import Session
from .stages import StageName

if TYPE_CHECKING:
    import pandas

    from ..agreement.quality.record import Quality
    from ..annotate.campaign.status import CampaignProgress, NextStep
    from ..annotate.campaign.team import Role
    from ..annotate.ratings.exchange import RaterProject
    from ..annotate.ratings.report import RatingReport
    from ..annotate.ratings.study import Answers
    from ..annotate.studio.client import Studio
    from ..annotate.studio.invitations import Invitation
    from ..annotate.studio.push import Pushed
    from ..annotate.studio.server.process import Server
    from ..annotate.studio.task_reader import Pulled
    from ..baselines.predictions import Predictions


@dataclass(frozen=True)
class CampaignStatus:
    """How the campaign is going, as of the last pull."""

    progress: "CampaignProgress"
    quality: "list[Quality]"
    """How well each annotator agrees with the others and with gold."""
    names: dict[str, str]
    """Each person's address or name, with their pseudonym."""
    waits: list[str]
    """A sentence for each kind of work that items wait for."""
    has_server: bool
    """Whether the workspace has a server of its own, or the environment names one."""

    def table(self) -> "pandas.DataFrame":
        """A row for each member of the team."""
        import pandas

        return pandas.DataFrame(map(asdict, self.progress.people))


@dataclass(frozen=True)
class Ratings:
    report: "RatingReport"
    folder: Path
    """Holds `ratings.json` and the chart `ratings.png`."""
    set_aside: list[SetAside]


class Campaign:
    """An annotation campaign on the workspace's own Label Studio, or on the one that LABEL_STUDIO_URL names."""

    def __init__(self, session: Session) -> None:
        self._session, self._progress = session, session.progress

    @contextmanager
    def _connected(self, through: StageName | None = None) -> Iterator[tuple[Workspace, "Studio"]]:
        from ..annotate.studio.server.credentials import find_credentials

        credentials = find_credentials(self._session.workspace.root)
        from ..annotate.studio.client import Studio

        with self._session.writing(through) as workspace, Studio(credentials) as studio:
            yield workspace, studio

    @property
    def started(self) -> bool:
        """Whether any task has been pushed, so that there can be work to pull."""
        from ..annotate.campaign.funnel import has_campaign

        return has_campaign(self._session.settled())

    def serve(
        self, host: str = "127.0.0.1", port: int = 8080, public_url: str = ""
    ) -> "AbstractContextManager[Server]":
        """The workspace's own Label Studio, which runs for the length of a `with` block.

        Port 0 takes any free one. `public_url` is the address that annotators use, if a proxy stands in front.
        """
        from ..annotate.studio.invitations import tell_own_server
        from ..annotate.studio.server.process import serving

        with self._session.reading(through=None) as workspace:
            tell_own_server(workspace)
        return serving(workspace.root, host, port, public_url, self._progress)

    def invite(
        self, *addresses: str, role: "Role" = "annotator", signed_up_as: str | None = None
    ) -> "list[Invitation]":
        """Put people on the team, and give each a link. No mail is sent. With no address, give everyone's again.

        An `annotator` marks spans, a `reviewer` does the steps that one person decides, and `both` does all of it.
        `signed_up_as` names the account that one person really uses: a mistyped address, or `user-ID`.
        """
        from ..annotate.studio.invitations import invite

        if role not in ("annotator", "reviewer", "both"):
            raise SpanmillError(f"No role is called {role!r}. Choose annotator, reviewer or both.")
        with self._connected() as (workspace, studio):
            invitations = invite(workspace, studio, addresses, role, signed_up_as, self._progress)
        if not invitations and not addresses:
            raise SpanmillError(
                "Nobody is on the team yet. Give their addresses: `build-dataset annotate invite ADDRESS...`."
            )
        return invitations

    def reset_password(self, person: str) -> "Invitation":
        """A new link for someone who forgot their password. It sets a new one, until they next log in."""
        from ..annotate.studio.invitations import reset_password

        with self._connected() as (workspace, studio):
            return reset_password(workspace, studio, person)

    def remove(self, *people: str) -> bool:
        """Take people off the team, by address or pseudonym. Their finished work still counts.

        True if their links and their access have ended, as on a server run by `serve`, even one that is stopped.
        """
        from ..annotate.campaign.team import find_member, leave
        from ..annotate.studio.invitations import sync_team, tell_own_server
        from ..annotate.studio.links import SERVER_FACT
        from ..annotate.studio.server.credentials import find_credentials

        with self._session.writing(through=None) as workspace:
            leave(workspace, [find_member(workspace, person) for person in people])
            tell_own_server(workspace)
            try:
                if find_credentials(workspace.root).is_own and workspace.fact(SERVER_FACT, {}).get("guarded", True):
                    return True
                with self._connected() as (_, studio):
                    sync_team(workspace, studio, self._progress)
                    return studio.is_guarded
            except SpanmillError as error:
                self._progress.warn(f"The server could not be told, and the next push or pull tells it. {error}")
                return False

    def push(self, limit: int | None = None, *, cure: bool = False, adjudicate: bool = False) -> "Pushed":
        """Pull, then give out the work that waits, and hand on what was skipped, stalled or left.

        `limit` caps the items that are begun in each step. With `cure`, items that failed the gate get one more
        annotator or an adjudicator, whichever is likelier to help; with `adjudicate`, always an adjudicator. They
        use the limit first, those with the highest expected gain before the rest.
        """
        from ..annotate.campaign.cures import has_cures, order_cures
        from ..annotate.studio.push import push

        if cure and adjudicate:
            raise SpanmillError("--cure and --adjudicate both say what to do with failing items. Give one of them.")
        if limit is not None and limit < 0:
            raise SpanmillError(f"A limit of {limit} makes no sense. Give 0 or more.")

        def treat_failures() -> tuple[int, int]:
            if cure or adjudicate or has_cures(workspace):
                self._session.refresh(workspace)
            return order_cures(workspace, adjudicate=adjudicate, limit=limit) if cure or adjudicate else (0, 0)

        with self._connected(through="selection") as (workspace, studio):
            return push(workspace, studio, limit, self._progress, treat_failures)

    def pull(self, *, full: bool = False) -> "Pulled":
        """Take in what people have submitted since the last pull, or with `full` read every task again."""
        if not self.started:
            raise SpanmillError("Nothing has been pushed from this workspace. Run `build-dataset annotate push` first.")
        with self._connected() as (workspace, studio):
            from ..annotate.studio.pull import pull

            return pull(workspace, studio, full, self._progress)

    def next_step(self) -> "NextStep":
        """What would move the campaign on: `select`, `invite`, `push`, `pull` or `agreement`."""
        from ..annotate.campaign.status import next_step

        with self._session.reading(through=None) as workspace:
            return next_step(workspace)

    def status(self) -> CampaignStatus:
        """Each person's progress, pace, agreement and link, what is stuck, and the time left. It needs no server."""
        from ..agreement.quality.annotators import assess
        from ..agreement.sources import WorkspaceSource
        from ..annotate.campaign.funnel import waits
        from ..annotate.campaign.status import campaign_status
        from ..annotate.studio.links import team_links
        from ..annotate.studio.server.credentials import find_credentials
        from ..core.store.annotations import annotation_count, pseudonyms

        with self._session.reading(through=None) as workspace:
            links = None
            with suppress(SpanmillError):
                links = team_links(workspace, find_credentials(workspace.root).links)
            quality = assess(WorkspaceSource(workspace, self._progress)) if annotation_count(workspace) else []
            progress = campaign_status(workspace, links or {})
            return CampaignStatus(progress, quality, pseudonyms(workspace), waits(workspace), links is not None)

    def write_tasks(self, folder: Path | str, limit: int | None = None) -> int:
        """Write tasks, a screen and guidelines for a Label Studio project made by hand. Returns the tasks' count."""
        from ..annotate.studio.by_file import write_tasks

        with self._session.reading(through="selection") as workspace:
            if count := write_tasks(workspace, Path(folder), limit):
                return count
        raise SpanmillError("No item waits for annotators. `build-dataset status` says what comes next.")

    def export(self, path: Path | str, *, everything: bool = False) -> int:
        """Write the annotations as marks, masked and under pseudonyms. Returns how many items it wrote.

        `everything` adds gold and retired items, and the work of excluded people.
        """
        from ..annotate.files import write_marks
        from ..annotate.studio.by_file import shareable_annotations
        from ..core.store.annotations import annotation_count, model_names

        with self._session.reading(through=None) as workspace:
            if not annotation_count(workspace) and not model_names(workspace):
                raise SpanmillError(
                    "There are no annotations yet. Run `build-dataset annotate pull`, or `import` some."
                )
            items = self._progress.track("Writing marks", shareable_annotations(workspace, everything))
            return write_marks(items, Path(path))

    def rate(
        self,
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
        from ..annotate.campaign.team import find_member, members
        from ..annotate.ratings.exchange import push_study
        from ..annotate.ratings.study import create_study
        from ..annotate.studio.invitations import sync_team
        from .modelling.datasets import read_dataset

        examples = read_dataset(gold, self._progress, unlabelled=True)
        answers = {system: self._answers(system, given, examples) for system, given in systems.items()}
        with self._connected() as (workspace, studio):
            sync_team(workspace, studio, self._progress)
            everyone = [member for member in members(workspace) if member.state in ("active", "reviewer")]
            chosen = [find_member(workspace, person) for person in raters] or everyone
            if not chosen:
                raise SpanmillError(
                    "Nobody is there to rate. Run `build-dataset annotate invite --reviewer ADDRESS...`."
                )
            if gone := [member.name for member in chosen if not member.is_present]:
                raise SpanmillError(f"{gone[0]} was removed or is excluded. Choose another rater, or bring them back.")
            create_study(workspace, name, examples, answers, sample, seed)
            return [push_study(workspace, studio, name, rater) for rater in chosen]

    def _answers(self, system: str, given: "Path | str | Predictions", examples: Sequence[Example]) -> "Answers":
        from ..baselines.predictions import Prediction, read_predictions
        from ..core.files import InputFile
        from .modelling.datasets import warn_of

        if isinstance(given, Path | str):
            given, unsound = read_predictions(InputFile(given), examples)
            warn_of(unsound, self._progress)
        if missing := sum(example.id not in given for example in examples):
            self._progress.warn(f"{system} lacks {plural(missing, 'example')}, which will not be sampled.")
        return {
            key: [Span(span.start, span.end, span.text) for span in one.spans] if isinstance(one, Prediction) else one
            for key, one in given.items()
        }

    def ratings(self, name: str = "main", *, offline: bool = False) -> Ratings:
        """Pull a study's scores, unless `offline`, and report each system's means and the raters' agreement."""
        from ..annotate.ratings.chart import draw_ratings
        from ..annotate.ratings.report import rating_report
        from ..annotate.ratings.study import study_names
        from ..core.output import to_json, writing

        if name not in (names := study_names(self._session.settled())):
            remedy = (
                f"Give --name with one of: {', '.join(names)}" if names else "Run `build-dataset annotate rate` first"
            )
            raise SpanmillError(f"No study is called '{name}'. {remedy}.")
        refused = []
        if not offline:
            from ..annotate.ratings.exchange import pull_study

            with self._connected() as (workspace, studio):
                refused = pull_study(workspace, studio, name)
        with self._session.reading(through=None) as workspace:
            report, folder = rating_report(workspace, name, self._progress), workspace.runs / f"ratings-{name}"
        if not report.examples:
            for record in refused[:5]:
                self._progress.warn(f"Set aside {record}")
            raise SpanmillError(
                "No example has been rated in full yet. Run this again when the raters have got further."
            )
        with writing(folder / "ratings.json") as file:
            file.write(to_json(asdict(report), indent=2) + "\n")
        draw_ratings(report, folder / "ratings.png")
        return Ratings(report, folder, refused)
