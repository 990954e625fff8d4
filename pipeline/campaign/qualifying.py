"""Deciding who may work, from their scores on gold."""

from typing import TYPE_CHECKING, NamedTuple

from ...annotate.campaign.gold import still_to_test
from ...annotate.campaign.team import Member, members, update_members
from ...core.store.annotations import excluded, pseudonyms
from ...core.workspace import Workspace
from ..session import Session

if TYPE_CHECKING:
    from ...agreement.gold import GoldItem, GoldScore

_GRACE_ITEMS = 5
"""Someone whom the manager has resumed is not paused again until they have done this many more gold items."""


class GoldResults(NamedTuple):
    """Everyone's results on gold. People are named by pseudonym, and listed best first."""

    work: "list[GoldItem]"
    scores: "dict[str, GoldScore]"
    tested: list[str]
    passed: list[str]
    """It includes people who passed and are now paused."""
    to_pause: list[str]
    failed_after_leaving: list[str]
    """People who have left, and whose score would have stopped them. Their checks must not count either."""


def gold_results(workspace: Workspace) -> GoldResults:
    """Score everyone, and decide who passes. A newcomer passes by their score. They then keep their place until they
    are surely below the last who passes, so that people with similar scores do not swap at every pull."""
    from ...agreement.gold import score_on_gold, surely_below, who_passes
    from ...agreement.sources import WorkspaceSource

    settings, team, work = workspace.recipe.annotate, members(workspace), WorkspaceSource(workspace).gold()
    scores = {score.annotator: score for score in score_on_gold(work)}
    left_out = still_to_test(workspace).union(member.pseudonym for member in team if not member.is_present)
    tested = [score for person, score in scores.items() if person not in left_out]
    # People who failed still count among the tested once they are off the team, or good ones would lose their places.
    gone = sum(not one.is_present and (one.test_result == "failed" or one.paused_by == "gold") for one in team)
    share = min(settings.pass_share * (1 + gone / max(len(tested), 1)), 1)
    by_score = who_passes(tested, settings.pass_mark, share)
    is_crowded = len(by_score) < len(who_passes(tested, settings.pass_mark))
    bar = min(scores[person].score.value for person in by_score) / 100 if is_crowded else settings.pass_mark
    under_bar, under_mark = surely_below(scores.values(), bar), surely_below(scores.values(), settings.pass_mark)

    def is_too_poor(member: Member, under: list[str]) -> bool:
        person, resumed_after = member.pseudonym, member.resumed_after
        if resumed_after is None:
            return person in under
        return person in under_mark and scores[person].items >= resumed_after + _GRACE_ITEMS

    working = [member for member in team if member.test_result == "passed" and member.is_present]
    to_pause = [one.pseudonym for one in working if not one.paused_by and is_too_poor(one, under_mark)]
    leavers = [one.pseudonym for one in team if one.state == "left" and is_too_poor(one, under_bar)]
    # People whom the manager resumed, or who are paused for their score, take none of the places.
    apart = {one.pseudonym for one in working if one.resumed_after is not None or one.paused_by == "gold"}
    apart.update(to_pause)
    keeping = {one.pseudonym for one in working}.difference(under_bar)
    in_line = dict.fromkeys([*(person for person in scores if person in keeping), *by_score])
    places = max(len(by_score), int(share * len(tested) + 1e-9))
    passed = apart.union([person for person in in_line if person not in apart][:places])
    best_first = [person for person in dict.fromkeys([*scores, *sorted(apart)]) if person in passed]
    judged = [score.annotator for score in tested if score.judged]
    return GoldResults(work, scores, judged, best_first, to_pause, leavers)


def may_work(workspace: Workspace, found: GoldResults) -> list[str]:
    """The pseudonyms of those who may be given spans to mark."""
    team = members(workspace)
    stopped = {one.pseudonym for one in team if one.state in ("paused", "left", "reviewer")}.union(excluded(workspace))
    if workspace.recipe.annotate.has_test:
        return [person for person in found.passed if person not in stopped and person not in found.to_pause]
    rows = workspace.rows("SELECT annotator FROM team UNION SELECT annotator FROM annotations")
    return [
        person for person in dict.fromkeys([*found.scores, *(row.annotator for row in rows)]) if person not in stopped
    ]


def qualified(session: Session) -> list[str]:
    """The names of those who passed, best first, by their work on gold, whether it was pulled or imported.

    Only they are given work. Without a `pass_mark` or a `pass_share` there is no test, and everybody passes.
    """
    with session.reading(through=None) as workspace:
        names = {alias: name for name, alias in pseudonyms(workspace).items()}
        return [names[person] for person in may_work(workspace, gold_results(workspace))]


def judge_team(workspace: Workspace) -> tuple[list[str], list[str], list[str]]:
    """Store each member's result. Returns the addresses of those who have newly passed, failed and been paused."""
    found, passed, failed, paused = gold_results(workspace), [], [], []
    with workspace.transaction():
        for member in members(workspace):
            person = member.pseudonym
            if person in found.failed_after_leaving:
                result = "failed"
            elif member.is_present and member.role != "reviewer":
                result = "passed" if person in found.passed else "failed" if person in found.tested else None
            else:
                continue
            if result != member.test_result:
                update_members(workspace, [member], test_result=result)
                if result:
                    (passed if result == "passed" else failed).append(member.name)
            if person in found.to_pause:
                update_members(workspace, [member], paused_by="gold")
                paused.append(member.name)
    return passed, failed, paused
