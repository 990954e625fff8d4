"""The campaign's status: progress, quality, money, gold and the audit, in one call."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from ...annotate.campaign import status as campaign
from ...annotate.campaign.audit import AuditStatus, latest_audit
from ...annotate.campaign.pay import Spending, spending
from ...annotate.campaign.story import waits
from ...annotate.studio.access import find_credentials
from ...annotate.studio.projects import team_links
from ...core.errors import SpanmillError
from ...core.store.annotations import annotation_count, pseudonyms
from ...core.store.verdicts import gate_summary
from ...core.workspace import Workspace
from ..session import Session
from .audit import gate_quality
from .gold import GoldStatus, gold_status
from .qualifying import GoldResults, gold_results

if TYPE_CHECKING:
    import pandas

    from ...agreement.annotators import AnnotatorQuality


@dataclass(frozen=True)
class PassingQuality:
    """The exact F1 against gold of the items that pass, in per cent, as last gated."""

    f1: float
    interval: list[float] | None
    target: float | None
    """The quality gate's threshold, in per cent, if that gate is used."""


@dataclass(frozen=True)
class CampaignStatus:
    """How the campaign is going, as of the last pull."""

    progress: campaign.CampaignProgress
    quality: "list[AnnotatorQuality]"
    """How well each annotator agrees with the others and with gold."""
    names: dict[str, str]
    """Each person's address or name, with their pseudonym."""
    waits: list[str]
    """A sentence for each kind of work that items wait for."""
    has_server: bool
    """Whether the workspace has a server of its own, or the environment names one."""
    rounds: list[campaign.RoundProgress]
    spending: Spending
    expected: PassingQuality | None
    gold: GoldStatus
    audit: AuditStatus | None

    def table(self) -> "pandas.DataFrame":
        """A row for each member of the team."""
        import pandas

        return pandas.DataFrame(map(asdict, self.progress.people))


def next_step(session: Session) -> campaign.NextStep:
    """What would move the campaign on, such as `invite`, `push`, `pull` or `agreement`."""
    with session.reading(through=None) as workspace:
        return campaign.find_next_step(workspace)


def status(session: Session) -> CampaignStatus:
    """Each person's progress, pace and scores, what is stuck, the time left and the money. It needs no server."""
    from ...agreement.annotators import assess
    from ...agreement.sources import WorkspaceSource

    with session.reading(through=None) as workspace:
        links = None
        with suppress(SpanmillError):
            links = team_links(workspace, find_credentials(workspace.root).links)
        progress, found = campaign.campaign_progress(workspace, links or {}), gold_results(workspace)
        return CampaignStatus(
            progress=replace(progress, people=[_with_gold_score(one, found) for one in progress.people]),
            quality=assess(WorkspaceSource(workspace, session.progress)) if annotation_count(workspace) else [],
            names=pseudonyms(workspace),
            waits=waits(workspace),
            has_server=links is not None,
            rounds=campaign.rounds(workspace),
            spending=spending(workspace),
            expected=_expected(workspace),
            gold=gold_status(workspace, found),
            audit=latest_audit(workspace),
        )


def _with_gold_score(person: campaign.MemberProgress, found: GoldResults) -> campaign.MemberProgress:
    if (own := found.scores.get(person.annotator)) and own.judged:
        person = replace(person, gold_score=own.score.value, gold_interval=(own.score.low, own.score.high))
    return replace(person, gold_items=own.items if own else 0)


def _expected(workspace: Workspace) -> PassingQuality | None:
    summary, target = gate_summary(workspace), gate_quality(workspace)
    if not summary or not (passed := (summary.get("expected_quality") or {}).get("passed")):
        return None
    return PassingQuality(passed["f1"], passed["interval"] or None, target and round(100 * target, 2))
