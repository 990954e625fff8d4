"""Practice, the test, and who is given work: all that needs no server."""

import pytest
from campaign_items import ANSWERS, add_fruit_items, add_gold, address, annotate, configure, do_tasks, record_push

from spanmill.annotate.campaign.assignment import NOTHING_NEW, BatchLimits, PushPlan, unfinished_batch
from spanmill.annotate.campaign.team import join, members
from spanmill.pipeline.campaign.qualifying import judge_team

WRONG = ("九点",)


def invite(workspace, *numbers):
    join(workspace, map(address, numbers))
    return [member.pseudonym for member in members(workspace)][-len(numbers) :]


def push(workspace, batch=None):
    judge_team(workspace)
    return record_push(workspace, PushPlan(workspace, batch or BatchLimits()))


def states(workspace):
    return [member.state for member in members(workspace)]


def test_imported_work_on_gold_decides_who_passes_and_nobody_is_judged_on_too_few_items(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.5, "annotators_per_item": 2})
    gold = add_gold(workspace, 8)
    marks = {address(1): ANSWERS[:2], address(2): ANSWERS, address(3): WRONG, address(4): ANSWERS[:1]}
    for name, texts in marks.items():
        for item in gold:
            annotate(workspace, item, name, *texts)
    annotate(workspace, gold[0], "lucky", *ANSWERS)
    assert pipeline.campaign.qualified()[:2] == [address(2), address(1)]
    assert not {"lucky", address(3)} & set(pipeline.campaign.qualified())

    workspace = configure(pipeline, annotate={"pass_share": 0.5, "annotators_per_item": 2})
    assert pipeline.campaign.qualified() == [address(2), address(1)]
    add_fruit_items(workspace, 3)
    team = invite(workspace, 1, 2, 3, 4)
    assert set(push(workspace).items) == {("spans", team[0]), ("spans", team[1])}
    configure(pipeline)
    assert len(pipeline.campaign.qualified()) == 5


def test_nobody_is_scored_on_an_item_whose_answer_anyone_was_shown(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.5, "annotators_per_item": 2, "gold_share": 1})
    gold = add_gold(workspace, 20)
    add_fruit_items(workspace, 30)
    pipeline.campaign.gold.mark(gold[7].id, ANSWERS, note="营业时间不是水果。")
    one, two = invite(workspace, 1, 2)
    first = push(workspace)
    practice, test = first.items["practice", one], first.items["test", one]
    assert (len(practice), len(test), practice[0]) == (3, 10, gold[7].id)
    assert {step for step, _ in first.items} == {"practice", "test"}
    assert not push(workspace).items and states(workspace) == ["newcomer"] * 2

    for person in (one, two):
        do_tasks(workspace, person, "test", *ANSWERS)
    work = push(workspace, unfinished_batch(workspace)).items["spans", one]
    assert len(work) == 30 + 7 and not set(work) & {*practice, *test}
    [late] = invite(workspace, 3)
    assert set(push(workspace).items["practice", late]) == set(practice)
    assert unfinished_batch(workspace)[:4] == NOTHING_NEW[:4]


def test_the_test_waits_for_gold_and_says_how_much(pipeline):
    workspace = configure(pipeline, annotate={"pass_mark": 0.5})
    add_gold(workspace, 4)
    add_fruit_items(workspace, 3)
    invite(workspace, 1, 2, 3)
    progress = pipeline.campaign.status().progress
    assert [(one.kind, one.count) for one in progress.problems if one.name is None] == [("needs_gold", 9)]
    assert progress.next_step == "gold"
    pipeline.campaign.gold.draw(6)
    record_push(workspace, PushPlan(workspace))
    workspace.db.execute("UPDATE studio_tasks SET remote = number")
    assert pipeline.campaign.next_step() == "gold"


def test_someone_surely_below_the_mark_is_paused_until_the_manager_resumes_them(pipeline):
    settings = {"pass_mark": 0.6, "annotators_per_item": 2, "gold_share": 1, "practice_items": 0, "test_items": 5}
    workspace = configure(pipeline, annotate=settings)
    add_gold(workspace, 60)
    add_fruit_items(workspace, 90)
    *careful, slacker = team = invite(workspace, 1, 2, 3)
    push(workspace)
    for person in team:
        do_tasks(workspace, person, "test", *ANSWERS)
    push(workspace, BatchLimits(3))
    do_tasks(workspace, slacker, "spans", *WRONG)
    assert judge_team(workspace) == ([], [], [])  # Two slips prove nothing.

    push(workspace, BatchLimits(30))
    for person in team:
        do_tasks(workspace, person, "spans", *(ANSWERS if person in careful else WRONG))
    assert judge_team(workspace) == ([], [], [address(3)])
    assert address(3) not in pipeline.campaign.qualified()
    assert ("spans", slacker) not in push(workspace, BatchLimits(3)).items
    status = pipeline.campaign.status().progress
    assert [one.name for one in status.problems if one.kind == "paused_by_gold"] == [address(3)]
    assert status.people[2].gold_interval[1] < 60 < status.people[0].gold_interval[0]

    pipeline.campaign.resume(address(3))
    assert ("spans", slacker) in push(workspace, BatchLimits(9)).items
    do_tasks(workspace, slacker, "spans", *WRONG)
    assert judge_team(workspace)[2] == [address(3)]


def test_an_early_finisher_gives_way_to_better_people_and_late_ones_share_the_work(pipeline):
    workspace = configure(pipeline, annotate={"pass_share": 0.5, "annotators_per_item": 2, "gold_share": 0})
    add_gold(workspace, 13)
    add_fruit_items(workspace, 90)
    team = invite(workspace, *range(6))
    push(workspace)
    for person, texts in zip(team, (ANSWERS[:1], WRONG, WRONG, ANSWERS), strict=False):
        do_tasks(workspace, person, "test", *texts)
    assert {owner for _, owner in push(workspace).items} == {team[0], team[3]}
    for person in team[4:]:
        do_tasks(workspace, person, "test", *ANSWERS)
    push(workspace)
    assert states(workspace) == ["failed"] * 3 + ["active"] * 3
    waiting = dict(workspace.db.execute("SELECT owner, count(*) FROM open_tasks WHERE step = 'spans' GROUP BY 1"))
    assert waiting == dict.fromkeys(team[3:], pytest.approx(60, abs=1))
    pairs = workspace.db.execute(
        "SELECT count(DISTINCT owner), count(*) FROM open_tasks WHERE step = 'spans' GROUP BY item"
    )
    assert set(pairs) == {(2, 2)}

    pipeline.campaign.pause(address(1))
    pipeline.campaign.resume(address(1))
    assert states(workspace)[1] == "active"  # One `resume` overrules both the pause and the failed test.


@pytest.mark.parametrize("how", ["remove", "exclude"])
def test_taking_those_who_failed_off_the_team_costs_nobody_else_their_place(pipeline, how):
    workspace = configure(pipeline, annotate={"pass_share": 0.5})
    add_gold(workspace, 13)
    team = invite(workspace, *range(6))
    push(workspace)
    for person, texts in zip(team, [ANSWERS] * 3 + [WRONG] * 3, strict=True):
        do_tasks(workspace, person, "test", *texts)
    passed, failed, _ = judge_team(workspace)
    if how == "remove":
        pipeline.campaign.remove(*failed)
    else:
        workspace = configure(pipeline, annotate={"pass_share": 0.5}, agreement={"exclude": failed})
    assert judge_team(workspace) == ([], [], [])
    assert pipeline.campaign.qualified() == passed == [address(number) for number in range(3)]


def test_a_pilot_that_was_taken_back_goes_out_again_by_itself_and_no_more_than_that(pipeline):
    workspace = configure(pipeline, annotate={"annotators_per_item": 2})
    add_fruit_items(workspace, 10)
    first, _ = invite(workspace, 1, 2)
    pilot = push(workspace, BatchLimits(4)).items["spans", first]
    pipeline.campaign.pause(address(1), address(2))
    assert len(push(workspace, unfinished_batch(workspace)).withdrawn) == 8
    pipeline.campaign.resume(address(1), address(2))
    assert push(workspace, unfinished_batch(workspace)).items["spans", first] == pilot
    assert not push(workspace, unfinished_batch(workspace)).items


def test_under_the_quality_gate_every_gold_item_gets_a_full_group(pipeline):
    workspace = configure(pipeline, annotate={"annotators_per_item": 2}, agreement={"gate": "quality"})
    gold = [item.id for item in add_gold(workspace, 40)]
    add_fruit_items(workspace, 100)
    invite(workspace, 1, 2, 3, 4)
    given = [[item for items in push(workspace, BatchLimits(50)).items.values() for item in items] for _ in range(2)]
    assert 40 <= sum(item in gold for item in given[0]) < 50
    assert min((given[0] + given[1]).count(item) for item in gold) == 2


@pytest.mark.parametrize(("test", "state"), [({"pass_mark": 0.6}, "paused"), ({"pass_share": 0.7}, "failed")])
def test_a_check_by_someone_who_then_fails_on_gold_is_done_again_unless_it_was_imported(pipeline, test, state):
    settings = {"spans_from": "model", "blind_share": 0, "gold_share": 1, "practice_items": 0, "test_items": 5}
    workspace = configure(pipeline, annotate=settings | test)
    add_gold(workspace, 60)
    imported, *items = add_fruit_items(workspace, 61)
    for item in (imported, *items):
        annotate(workspace, item, "tagger", *WRONG, kind="model")
    slacker, *careful = team = invite(workspace, 1, 2, 3)
    annotate(workspace, imported, address(1), *ANSWERS, prefilled=True)
    pipeline.agreement()
    push(workspace, NOTHING_NEW)
    for person in team:
        do_tasks(workspace, person, "test", *ANSWERS)
    workspace.db.execute("UPDATE team SET test_result = 'passed'")
    theirs = set(record_push(workspace, PushPlan(workspace)).items["spans", slacker]) & {item.id for item in items}
    for person in team:
        do_tasks(workspace, person, "spans", *(ANSWERS if person in careful else WRONG))

    def released(version):
        examples = pipeline.release(version, valid=0, test=0, without_pull=True).examples()
        return {one.id: tuple(span.text for span in one.spans) for one in examples if one.origin == "checked"}

    assert not waiting_items(pipeline) and len(theirs) == 20
    judge_team(workspace)
    assert states(workspace)[0] == state and waiting_items(pipeline) == theirs
    if state == "paused":
        pipeline.campaign.pause(address(1))  # The manager's own pause brings no check back.
    first = released("1")
    assert set(first.values()) == {ANSWERS} and imported.id in first and not theirs & set(first)

    plan = push(workspace)
    again = [item for queue in plan.items.values() for item in queue if item in theirs]
    assert sorted(again) == sorted(theirs) and theirs <= plan.prefilled
    pipeline.campaign.resume(address(1))
    assert not waiting_items(pipeline) and len(PushPlan(workspace).withdrawn) == 20

    workspace.db.execute("UPDATE team SET test_result = 'failed' WHERE annotator = ?", (slacker,))
    pipeline.campaign.remove(address(1))
    for person in careful:
        do_tasks(workspace, person, "spans", *ANSWERS)
    second = released("2")
    assert set(second.values()) == {ANSWERS} and theirs <= set(second)


def test_the_commands_pause_and_resume_people_and_status_shows_their_scores_and_the_money(pipeline, cli, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    workspace = configure(pipeline, annotate={"item_rate": 0.5, "budget": 20, "currency": "CNY"})
    invite(workspace, 1)
    for item in add_gold(workspace, 4):
        annotate(workspace, item, address(1), *ANSWERS)
    workspace.close()

    def status_after(verb):
        cli("annotate", verb, address(1), "-w", workspace.root)
        return " ".join(cli("annotate", "status", "-w", workspace.root).out.split())

    assert f"{address(1)} paused 4" in status_after("pause")
    shown = status_after("resume")
    assert f"{address(1)} invited 4" in shown and f"{address(1)} 4 100 (" in shown
    assert "Spent 2.00 CNY of a budget of 20.00 CNY." in shown


def checking_campaign(pipeline, people, **settings):
    """So many people have passed the test, and hold checks and hidden gold. One more has failed it."""
    settings |= {"spans_from": "model", "blind_share": 0, "gold_share": 1, "practice_items": 0, "test_items": 5}
    workspace = configure(pipeline, annotate=settings)
    add_gold(workspace, 60)
    items = add_fruit_items(workspace, 20 * people)
    for item in items:
        annotate(workspace, item, "tagger", *WRONG, kind="model")
    *team, last = invite(workspace, *range(1, people + 2))
    push(workspace, NOTHING_NEW)
    do_tasks(workspace, last, "test", *WRONG)
    for person in team:
        do_tasks(workspace, person, "test", *ANSWERS)
    given = push(workspace).items
    return workspace, team, [set(given["spans", person]) & {item.id for item in items} for person in team]


def waiting_items(pipeline):
    pipeline.agreement()
    return set(pipeline.items().query("state == 'awaits_annotators'").index)


@pytest.mark.parametrize("test", [{"pass_mark": 0.6}, {"pass_share": 0.8}])
def test_someone_who_was_removed_is_still_judged_on_the_gold_that_they_did(pipeline, test):
    workspace, (slacker, *careful), given = checking_campaign(pipeline, 4, **test)
    pipeline.campaign.remove(address(1), address(2))
    do_tasks(workspace, slacker, "spans", *WRONG)
    for person in careful:
        do_tasks(workspace, person, "spans", *ANSWERS)
    assert judge_team(workspace) == ([], [address(1)], [])
    assert judge_team(workspace)[1:] == ([], [])
    assert waiting_items(pipeline) == given[0] and len(given[0]) == 20
    assert any(f"{slacker} (void: failed on gold)" in line for line in pipeline.explain(min(given[0])))


def test_void_checks_never_add_up_to_a_group_that_the_gate_could_pass(pipeline):
    workspace, team, given = checking_campaign(pipeline, 3, pass_mark=0.6, annotators_per_item=2)
    pipeline.campaign.pause(address(3))
    for person in team[:2]:
        do_tasks(workspace, person, "spans", *WRONG)
        workspace.db.execute("UPDATE team SET paused_by = 'gold' WHERE annotator = ?", (person,))
        pipeline.agreement()
        record_push(workspace, PushPlan(workspace))
    twice = "SELECT item FROM annotations WHERE prefilled GROUP BY item HAVING count(*) = 2"
    assert {row.item for row in workspace.rows(twice)} == given[0]
    assert waiting_items(pipeline) == set().union(*given) and pipeline.agreement().passed == 0

    pipeline.campaign.resume(address(3))
    record_push(workspace, PushPlan(workspace))
    do_tasks(workspace, team[2], "spans", *ANSWERS)
    assert pipeline.agreement().summary["checked"] == 60
    examples = list(pipeline.release("1", valid=0, test=0, without_pull=True).examples())
    assert [(one.origin, tuple(span.text for span in one.spans)) for one in examples] == [("checked", ANSWERS)] * 60
