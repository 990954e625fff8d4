"""All that the manager wants to know, in one call."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from ...agreement.quality.annotators import assess
from ...agreement.quality.record import Quality
from ...agreement.sources import WorkspaceSource
from ...annotate.campaign.audit import AuditStatus, latest_audit
from ...annotate.campaign.pay import Spending, spending
from ...annotate.campaign.status import CampaignProgress, Pace, Round, campaign_status, rounds
from ...annotate.campaign.story import waits
from ...annotate.studio.links import team_links
from ...annotate.studio.server.credentials import find_credentials
from ...core.errors import SpanmillError
from ...core.store.annotations import annotation_count, pseudonyms
from ...core.store.verdicts import gate_summary
from ...core.workspace import Workspace
from ..session import Session
from .gold import GoldStatus, gold_status
from .qualifying import results

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class ExpectedQuality:
    """The exact F1 against gold of the items that pass, in per cent, as last gated."""

    f1: float
    interval: tuple[float, float] | None
    target: float | None
    """The quality gate's."""


@dataclass(frozen=True)
class CampaignStatus:
    """How the campaign is going, as of the last pull."""

    progress: CampaignProgress
    quality: list[Quality]
    """How well each annotator agrees with the others and with gold."""
    names: dict[str, str]
    """Each person's address or name, with their pseudonym."""
    waits: list[str]
    """A sentence for each kind of work that items wait for."""
    has_server: bool
    """Whether the workspace has a server of its own, or the environment names one."""
    rounds: list[Round]
    spending: Spending
    expected: ExpectedQuality | None
    gold: GoldStatus
    audit: AuditStatus | None

    def table(self) -> "pandas.DataFrame":
        """A row for each member of the team."""
        import pandas

        return pandas.DataFrame(map(asdict, self.progress.people))


def status(session: Session) -> CampaignStatus:
    with session.reading(through=None) as workspace:
        links = None
        with suppress(SpanmillError):
            links = team_links(workspace, find_credentials(workspace.root).links)
        progress = campaign_status(workspace, links or {})
        return CampaignStatus(
            progress=replace(progress, people=_with_gold_scores(workspace, progress.people)),
            quality=assess(WorkspaceSource(workspace, session.progress)) if annotation_count(workspace) else [],
            names=pseudonyms(workspace),
            waits=waits(workspace),
            has_server=links is not None,
            rounds=rounds(workspace),
            spending=spending(workspace),
            expected=_expected(workspace),
            gold=gold_status(workspace),
            audit=latest_audit(workspace),
        )


def _with_gold_scores(workspace: Workspace, people: list[Pace]) -> list[Pace]:
    scores = results(workspace).scores

    def scored(person: Pace) -> Pace:
        if (found := scores.get(person.annotator)) is None:
            return person
        if not found.judged:
            return replace(person, gold_items=found.items)
        value, low, high = found.score
        return replace(person, gold_items=found.items, gold_score=value, gold_interval=(low, high))

    return list(map(scored, people))


def _expected(workspace: Workspace) -> ExpectedQuality | None:
    gate, summary = workspace.recipe.agreement, gate_summary(workspace)
    if not summary or not (passed := (summary.get("expected_quality") or {}).get("passed")):
        return None
    target = round(100 * gate.threshold, 2) if gate.gate == "quality" else None
    ends = passed["interval"]
    return ExpectedQuality(passed["f1"], (ends[0], ends[1]) if ends else None, target)
