"""Auditing a release: a reviewer checks a random sample of it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...annotate.campaign import audit, sheets
from ...annotate.campaign.assignment import drop_unfinished_batch
from ...annotate.campaign.audit import AuditStatus
from ...annotate.campaign.labels import GivenSpan, Ruling, locate_spans
from ...annotate.campaign.sheets import SheetRead
from ...annotate.campaign.story import open_task_count
from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import plural
from ...core.records import Example
from ...core.store.verdicts import check_enough_gold, gate_summary
from ...core.workspace import Workspace
from ..session import Session
from .gold import ruling_on
from .work import check_count, pull_first

if TYPE_CHECKING:
    from ...agreement.audit import AuditEstimate

DEFAULT_SIZE = 100


@dataclass(frozen=True)
class AuditResult:
    """What the latest audit says of a release. Only a `current` one has figures."""

    state: Literal["current", "outdated", "unfinished"]
    status: AuditStatus
    why: str = ""
    """Why a release cannot quote it, and the remedy."""
    estimate: "AuditEstimate | None" = None
    reviewers: int = 0
    scripted: bool = False
    """Whether a program made any of the reviews."""
    corrected: int = 0
    removed: int = 0
    """Examples that the reviewer rejected, or found no answer in."""

    def as_json(self) -> dict[str, Any]:
        """The result as a release's manifest holds it."""
        if self.estimate is None:
            return {"state": self.state, "why": self.why}
        drawn = {"number": self.status.number, "drawn_at": self.status.drawn_at, "sample": self.status.size}
        found = {name: getattr(self, name) for name in ("scripted", "reviewers", "corrected", "removed")}
        return {"state": self.state, **drawn, "saw_spans": not self.status.blind, **found, **self.estimate.as_json()}


@dataclass(frozen=True)
class SampleSize:
    items: int
    points: float
    """The largest 95% margin of error of the share that is wholly right, in points."""
    population: int


class Audit:
    """A reviewer who did not mark them checks a random sample of the examples that would be released."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def sizes(self, *points: float, **release: Any) -> list[SampleSize]:
        """Before an audit: how many items it needs for a margin of error of so many `points`."""
        from ...agreement.audit import items_for_precision

        for one in points:
            _check_precision(one)
        with self._planned(_given(release)) as (_, examples):
            if not (population := len(examples)):
                raise SpanmillError(audit.NOTHING_TO_AUDIT)
        return [SampleSize(items_for_precision(one, population), one, population) for one in points or (10, 5, 3, 2)]

    def draw(
        self,
        size: int | None = None,
        *,
        precision: float | None = None,
        quality: float | None = None,
        blind: bool | None = None,
        seed: int | None = None,
        without_pull: bool = False,
        **release: Any,
    ) -> AuditStatus:
        """Draw `size` examples, 100 by default, or as many as a `precision` in points needs. A push sends them out.

        While the latest audit fits the data, this only changes its size, so nobody can redraw for a better result.
        `quality` is the exact F1 to prove, from 0 to 1; by default, the quality gate's. Reviewers mark from nothing,
        unless `blind` is False. The other options are those that `release` will be given, such as `variant`.
        """
        from ...agreement.audit import items_for_precision

        if size is not None and precision is not None:
            raise SpanmillError("--size and --precision both say how many items to draw. Give one of them.")
        check_count("size", size, least=1)
        check_quality(quality)
        _check_precision(precision)
        if not without_pull:
            pull_first(self._session, "drawn")
        latest = self.status()
        options = (latest.options if latest else {}) | _given(release)
        with self._planned(options) as (workspace, examples):
            size = items_for_precision(precision, len(examples)) if precision else size
            quality = quality or (latest and latest.quality) or gate_quality(workspace)
            same_way = latest and (blind in (None, latest.blind) or latest.reviewed)
            if latest and same_way and not audit.audit_findings(workspace, examples).why_outdated:
                if blind not in (None, latest.blind):
                    raise SpanmillError("This audit has begun, and all its items are reviewed in the same way.")
                audit.resize_audit(workspace, replace(latest, quality=quality, options=options), size or latest.size)
            else:
                audit.draw_audit(workspace, examples, size or DEFAULT_SIZE, blind is not False, quality, options, seed)
            drop_unfinished_batch(workspace)  # Or `advance` would begin new items, which outdate the audit.
            if waiting := open_task_count(workspace):
                self._session.progress.warn(
                    f"People still have {plural(waiting, 'task')}. When that work comes in, this audit is outdated."
                )
            return _latest(workspace)

    def status(self) -> AuditStatus | None:
        """How far the latest audit has got. None if there is none."""
        with self._session.reading(through=None) as workspace:
            return audit.latest_audit(workspace)

    def waiting(self) -> list[Example]:
        """The examples to review. In a blind audit they come without their spans."""
        with self._session.reading(through=None) as workspace:
            return audit.sample_examples(workspace, waiting=True)

    def review(
        self,
        item_id: str,
        spans: Iterable[GivenSpan] = (),
        *,
        reviewer: str,
        reject: bool = False,
        scripted: bool = False,
    ) -> None:
        """Give an example's right spans: each a `Span`, two offsets, or a text that occurs once. No spans, no answer.

        If they differ from the drawn ones, they take their place in the data. `reject` is for a bad context. Say
        `scripted` if a program judged and no person did, and the card will say so.
        """
        with ruling_on(self._session, item_id) as (workspace, item):
            audit.review_item(workspace, item, Ruling(reviewer, locate_spans(item, spans), reject, scripted=scripted))

    def write_sheet(self, path: Path | str) -> int:
        """Write the examples that wait as a CSV file to review in. Returns their count."""
        with self._session.reading(through=None) as workspace:
            _latest(workspace)
            if not (waiting := audit.sample_examples(workspace, waiting=True)):
                raise SpanmillError("Every item of the audit is reviewed. `annotate audit --size N` adds more.")
            return sheets.write_sheet(workspace, Path(path), waiting)

    def read_sheet(self, path: Path | str, *, reviewer: str, encoding: str | None = None) -> SheetRead:
        """Take in the finished rows of such a sheet. It can be read again as more are done."""
        with self._session.writing(through=None) as workspace:
            _latest(workspace)
            file, written = InputFile(path, encoding=encoding), audit.sample_examples(workspace)
            return sheets.read_sheet(workspace, file, written, reviewer, audit.review_item)

    def result(self) -> AuditResult | None:
        """What the latest audit says of the examples that would be released today. None if there is no audit."""
        if (latest := self.status()) is None:
            return None
        with self._planned(latest.options) as (workspace, examples):
            return audit_of(workspace, examples)

    @contextmanager
    def _planned(self, options: Mapping[str, Any]) -> Iterator[tuple[Workspace, list[tuple[str, Example]]]]:
        """The examples that a release would take, with their splits. Split sizes that cannot be met are ignored."""
        from ...crawl.account import page_ids
        from ...dataset.release.build import plan_release
        from ...dataset.release.takedown import Takedown

        session = self._session
        with session.writing(release=options) as workspace, session.executor() as executor:
            check_enough_gold(gate_summary(workspace))
            how = Takedown(workspace, partial(page_ids, workspace)), executor, session.progress
            try:
                plan = plan_release(workspace, *how)
            except SpanmillError:
                all_in_train = session.settled(release={"valid": 0, "test": 0})
                plan = plan_release(all_in_train, *how)
            yield workspace, list(plan.for_audit())


def audit_of(workspace: Workspace, examples: Iterable[tuple[str, Example]]) -> AuditResult | None:
    """What the latest audit says of a release of these examples, each with its split. None without an audit."""
    if (status := audit.latest_audit(workspace)) is None:
        return None
    why, population, reviews = audit.audit_findings(workspace, examples)
    if why:
        return AuditResult("outdated", status, f"{why} Draw a new one with `build-dataset annotate audit --size N`.")
    if waiting := status.size - status.reviewed:
        why = f"The audit lacks the review of {plural(waiting, 'item')}. See `build-dataset annotate audit`."
        return AuditResult("unfinished", status, why)
    from ...agreement.audit import Audited, estimate_audit

    audited = (Audited(one.drawn, one.right, one.group, one.origin) for one in reviews)
    return AuditResult(
        "current",
        status,
        estimate=estimate_audit(audited, population, status.quality),
        reviewers=len({one.reviewer for one in reviews}),
        scripted=any(one.scripted for one in reviews),
        corrected=sum(bool(one.right) and one.right != one.drawn for one in reviews),
        removed=sum(one.rejected or (bool(one.drawn) and not one.right) for one in reviews),
    )


def _given(release: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in release.items() if value is not None}
    return options | ({"variant": options["variant"].lower()} if "variant" in options else {})


def _latest(workspace: Workspace) -> AuditStatus:
    if latest := audit.latest_audit(workspace):
        return latest
    raise SpanmillError("No audit has been drawn. Run `build-dataset annotate audit --size N`.")


def _check_precision(points: float | None) -> None:
    if points is not None and not 0.5 <= points <= 50:
        raise SpanmillError(f"A precision of {points:g} is out of range. Give points from 0.5 to 50: 5 for ±5%.")


def check_quality(quality: float | None) -> None:
    if quality is not None and not 0 < quality <= 1:
        raise SpanmillError(f"A quality of {quality:g} makes no sense. Give an exact F1 from 0 to 1, such as 0.8.")


def gate_quality(workspace: Workspace) -> float | None:
    """The exact F1 that the recipe asks for, if its gate is `quality`."""
    settings = workspace.recipe.agreement
    return settings.threshold if settings.gate == "quality" else None
