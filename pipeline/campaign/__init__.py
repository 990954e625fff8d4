"""Collecting people's work. Its parts are imported when they are used, so that `status` starts fast."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import SpanmillError
from ...core.records import Example
from ..session import Session

if TYPE_CHECKING:
    from ...annotate.campaign.status import NextStep
    from ...annotate.campaign.team import Role
    from ...annotate.ratings.exchange import RaterProject
    from ...annotate.studio.invitations import Invitation
    from ...annotate.studio.push import Pushed
    from ...annotate.studio.server.process import Server
    from ...annotate.studio.task_reader import Pulled
    from ...baselines.predictions import Predictions
    from .audit import Audit
    from .costs import PaySheet, Plan
    from .gold import Gold
    from .rating import Ratings
    from .status import CampaignStatus


class Campaign:
    """An annotation campaign on the workspace's own Label Studio, or on the one that LABEL_STUDIO_URL names."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def gold(self) -> "Gold":
        """Gold from the workspace's own items: `draw`, `waiting`, `mark`, `status`."""
        from .gold import Gold

        return Gold(self._session)

    @property
    def audit(self) -> "Audit":
        """A review of a random sample of what would be released: `draw`, `waiting`, `review`, `result`."""
        from .audit import Audit

        return Audit(self._session)

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8080,
        public_url: str = "",
        *,
        database: str = "",
        advance: bool = True,
    ) -> "AbstractContextManager[Server]":
        """The workspace's own Label Studio, which runs for the length of a `with` block.

        Port 0 takes any free one. `public_url` is the address that annotators use, if a proxy stands in front.
        `database` is a PostgreSQL address, in place of SQLite. With `advance`, it calls `advance` as work comes in.
        """
        from ..serving import serve

        return serve(self._session, host, port, public_url, database, advance)

    # The team

    def invite(
        self, *addresses: str, role: "Role" = "annotator", signed_up_as: str | None = None
    ) -> "list[Invitation]":
        """Put people on the team, and give each a link. No mail is sent. With no address, give everyone's again.

        An `annotator` marks spans, a `reviewer` does the steps that one person decides, and `both` does all of it.
        `signed_up_as` names the account that one person really uses: a mistyped address, or `user-ID`.
        """
        from . import team

        return team.invite(self._session, addresses, role, signed_up_as)

    def reset_password(self, person: str) -> "Invitation":
        """A new link for someone who forgot their password. It sets a new one, until they next log in."""
        from . import team

        return team.reset_password(self._session, person)

    def pause(self, *people: str) -> None:
        """Give these people no work for now. They keep their accounts, and the next push hands on their tasks."""
        from . import team

        team.pause(self._session, people)

    def resume(self, *people: str) -> None:
        """Let people work who were paused or stalled, or who have not passed the test."""
        from . import team

        team.resume(self._session, people)

    def remove(self, *people: str) -> bool:
        """Take people off the team, by address or pseudonym. Their finished work still counts.

        True if their links and their access have ended, as on a server run by `serve`, even one that is stopped.
        """
        from . import team

        return team.remove(self._session, people)

    def qualified(self) -> list[str]:
        """The names of those who passed, best first, by their work on gold, whether it was pulled or imported.

        Only they are given work. Without a `pass_mark` or a `pass_share` there is no test, and everybody passes.
        """
        from .qualifying import qualified_names

        with self._session.reading(through=None) as workspace:
            return qualified_names(workspace)

    # The work

    @property
    def started(self) -> bool:
        """Whether any task has been pushed, so that there can be work to pull."""
        from ...annotate.campaign.story import has_campaign

        return has_campaign(self._session.settled())

    def push(
        self,
        limit: int | None = None,
        *,
        cure: bool = False,
        adjudicate: bool = False,
        best_first: bool = False,
        budget: float | None = None,
    ) -> "Pushed":
        """Pull, then give out the work that waits, and hand on what was skipped, stalled or left.

        `limit` caps the items that are begun in each step. They are a random sample, or with `best_first` those that
        selection scored best. With `cure`, items that failed the gate get one more annotator or an adjudicator,
        whichever is likelier to help; with `adjudicate`, always an adjudicator. They use the limit first, those with
        the highest expected gain before the rest. A `budget` is saved in the recipe, and holds from then on.
        """
        from . import work

        return work.push(self._session, limit, cure, adjudicate, best_first, budget)

    def adjudicate(self, limit: int | None = None) -> "Pushed":
        """Send the items that failed the gate to an adjudicator, and begin no others."""
        from . import work

        return work.adjudicate(self._session, limit)

    def advance(self) -> "Pushed | None":
        """Pull, test and judge newcomers, hand work on, and gate. It begins only what the last push was allowed to
        and could not, and keeps to the budget. None if nothing has been pushed or drawn."""
        from . import work

        return work.advance(self._session)

    def pull(self, *, full: bool = False) -> "Pulled":
        """Take in what people have submitted since the last pull, or with `full` read every task again."""
        from . import work

        if not self.started:
            raise SpanmillError("Nothing has been pushed from this workspace. Run `build-dataset annotate push` first.")
        return work.pull(self._session, full)

    def pull_for_release(self) -> "Pulled | None":
        """Pull, if there is a campaign, so that a release leaves out no work that waits on the server."""
        try:
            return self.pull() if self.started else None
        except SpanmillError as error:
            raise SpanmillError(
                f"Nothing was released, as the newest work could not be pulled. {error} "
                "To release without that work, add --without-pull."
            ) from error

    def guidelines(self, step: str = "spans") -> str:
        """A step's guidelines, in Markdown."""
        from . import work

        return work.guidelines(self._session, step)

    def set_guidelines(self, text: str, step: str = "spans") -> None:
        """Save a step's guidelines and send them to the server. New ones for `spans` begin a new round."""
        from . import work

        work.set_guidelines(self._session, text, step)

    def write_tasks(self, folder: Path | str, limit: int | None = None) -> int:
        """Write tasks, a screen and guidelines for a Label Studio project made by hand. Returns the tasks' count."""
        from ...annotate.studio.by_file import write_tasks

        with self._session.reading(through="checks") as workspace:
            return write_tasks(workspace, Path(folder), limit)

    def export(self, path: Path | str, *, everything: bool = False) -> int:
        """Write the annotations as marks, masked and under pseudonyms. Returns how many items it wrote.

        `everything` adds gold and retired items, and the work of excluded people.
        """
        from ...annotate.studio.by_file import export_marks

        with self._session.reading(through=None) as workspace:
            return export_marks(workspace, Path(path), everything, self._session.progress)

    # How it goes, and what it costs

    def next_step(self) -> "NextStep":
        """What would move the campaign on, such as `invite`, `push`, `pull` or `agreement`."""
        from ...annotate.campaign.status import next_step

        with self._session.reading(through=None) as workspace:
            return next_step(workspace)

    def status(self) -> "CampaignStatus":
        """Each person's progress, pace and scores, what is stuck, the time left and the money. It needs no server."""
        from .status import status

        return status(self._session)

    def plan(
        self,
        examples: int | None = None,
        *,
        budget: float | None = None,
        quality: float | None = None,
        hourly_rate: float | None = None,
        item_rate: float | None = None,
        applicants: int | None = None,
        audit_size: int = 100,
        seconds: float | None = None,
    ) -> "Plan":
        """From the pilot, what each design would need and give, for so many `examples` or for a `budget`.

        `quality` is the exact F1 that is needed, from 0 to 1. The rates are the recipe's unless given. `applicants`
        is how many people take the test. `seconds` is the time for an item, where the pilot has no times.
        """
        from .costs import Goal, plan

        goal = Goal(examples, budget, quality, applicants, audit_size, seconds)
        return plan(self._session, goal, {"hourly_rate": hourly_rate, "item_rate": item_rate})

    def pay(
        self,
        path: Path | str | None = None,
        *,
        since: date | None = None,
        until: date | None = None,
        hourly_rate: float | None = None,
        item_rate: float | None = None,
    ) -> "PaySheet":
        """Each person's items, active time and amount, as of the last pull. With `path`, also as a CSV file.

        `since` and `until` are the first and the last day, in UTC. The rates are the recipe's unless given.
        """
        from .costs import pay

        rates = {"hourly_rate": hourly_rate, "item_rate": item_rate}
        return pay(self._session, None if path is None else Path(path), since, until, rates)

    # Human evaluation of systems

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
        from . import rating

        return rating.rate(self._session, gold, systems, name, sample, seed, raters)

    def ratings(self, name: str = "main", *, offline: bool = False) -> "Ratings":
        """Pull a study's scores, unless `offline`, and report each system's means and the raters' agreement."""
        from . import rating

        return rating.ratings(self._session, name, offline)
