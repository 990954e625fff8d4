"""Who may work, by their scores on gold."""

from typing import Literal, NamedTuple

from ...agreement.gold import GoldItem, GoldScore, score_on_gold, surely_below, who_passes
from ...agreement.sources import WorkspaceSource
from ...annotate.campaign.newcomers import still_to_test
from ...annotate.campaign.team import Member, annotators, members, pause, record_results
from ...core.store.annotations import excluded, pseudonyms
from ...core.workspace import Workspace

_GRACE_ITEMS = 5
"""Somebody whom the manager let work is not paused again before so many more gold items."""


class Results(NamedTuple):
    """By pseudonym, and best first."""

    scores: dict[str, GoldScore]
    tested: list[str]
    passed: list[str]
    """Those who are paused keep their places here."""
    to_pause: list[str]


def gold_work(workspace: Workspace) -> list[GoldItem]:
    return list(WorkspaceSource(workspace).gold())


def results(workspace: Workspace) -> Results:
    """A newcomer passes by their score. After that they keep their place until they are surely below the bar, so
    that people with nearly the same score do not change places at every pull."""
    settings, team = workspace.recipe.annotate, members(workspace)
    scores = {score.annotator: score for score in score_on_gold(gold_work(workspace))}
    left_out = still_to_test(workspace).union(member.pseudonym for member in team if not member.is_present)
    tested = [score for person, score in scores.items() if person not in left_out]
    by_score = who_passes(tested, settings.pass_mark, settings.pass_share)
    is_crowded = len(by_score) < len(who_passes(tested, settings.pass_mark))
    bar = min(scores[person].score.value for person in by_score) / 100 if is_crowded else settings.pass_mark
    under_bar, under_mark = surely_below(tested, bar), surely_below(tested, settings.pass_mark)

    working = [member for member in team if member.test_result == "passed" and member.is_present]
    to_pause = [one.pseudonym for one in working if one.pseudonym in under_mark and _is_due(one, scores)]
    # The manager's word, and a pause for poor work, both stand outside the share.
    apart = {one.pseudonym for one in working if one.resumed_after is not None or one.paused_by == "gold"}
    apart.update(to_pause)
    keeping = {one.pseudonym for one in working}.difference(under_bar)
    in_line = dict.fromkeys([*(person for person in scores if person in keeping), *by_score])
    places = max(len(by_score), int(settings.pass_share * len(tested) + 1e-9))
    passed = apart.union([person for person in in_line if person not in apart][:places])
    best_first = [person for person in dict.fromkeys([*scores, *sorted(apart)]) if person in passed]
    return Results(scores, [score.annotator for score in tested if score.judged], best_first, to_pause)


def _is_due(member: Member, scores: dict[str, GoldScore]) -> bool:
    is_spared = (
        member.resumed_after is not None and scores[member.pseudonym].items < member.resumed_after + _GRACE_ITEMS
    )
    return not (member.paused_by or is_spared)


def qualified(workspace: Workspace, found: Results) -> list[str]:
    """The pseudonyms of those who may be given spans to mark."""
    team = members(workspace)
    stopped = {one.pseudonym for one in team if one.state in ("paused", "left", "reviewer")}.union(excluded(workspace))
    if workspace.recipe.annotate.has_test:
        return [person for person in found.passed if person not in stopped and person not in found.to_pause]
    return [person for person in dict.fromkeys([*found.scores, *annotators(workspace)]) if person not in stopped]


def qualified_names(workspace: Workspace) -> list[str]:
    names = {alias: name for name, alias in pseudonyms(workspace).items()}
    return [names[person] for person in qualified(workspace, results(workspace))]


def judge_team(workspace: Workspace) -> tuple[list[str], list[str], list[str]]:
    """Store each member's result. Returns the addresses of those who have newly passed, failed and been paused."""
    found = results(workspace)

    def result(person: str) -> Literal["passed", "failed"] | None:
        return "passed" if person in found.passed else "failed" if person in found.tested else None

    team = [member for member in members(workspace) if member.is_present and member.role != "reviewer"]
    changed = [member for member in team if result(member.pseudonym) != member.test_result]
    to_pause = [member for member in team if member.pseudonym in found.to_pause]
    with workspace.transaction():
        record_results(workspace, {member.pseudonym: result(member.pseudonym) for member in changed})
        pause(workspace, to_pause, by="gold")
    passed, failed = ([one.name for one in changed if result(one.pseudonym) == word] for word in ("passed", "failed"))
    return passed, failed, [member.name for member in to_pause]
