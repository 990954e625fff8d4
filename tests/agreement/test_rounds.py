from dataclasses import replace

import pytest
from made_up_crowd import CAREFUL, SLOPPY, marked, simulate, store

from spanmill.agreement import rounds
from spanmill.agreement.rounds import compare_rounds, differences


def under(items, guidelines, day, prefix=""):
    how = {"guidelines": guidelines, "made_at": f"2026-01-{day:02}T10:00:00Z"}
    return [
        replace(
            one,
            item=replace(one.item, id=prefix + one.item.id),
            annotations=tuple(replace(work, **how) for work in one.annotations),
        )
        for one in items
    ]


VAGUE = under(simulate([SLOPPY] * 3, 60)[0], "zz", 1)
CLEAR = under(simulate([replace(CAREFUL, sloppiness=0)] * 3, 60, seed=1)[0], "aa", 2, "b")


@pytest.mark.parametrize(
    ("one", "other", "kinds"),
    [
        ([(0, 3), (5, 9)], [(0, 3), (5, 9)], []),
        ([(0, 3), (5, 9)], [(0, 4), (5, 8)], ["punctuation", "boundary"]),
        ([(0, 3), (5, 9)], [(0, 9), (14, 18)], ["split", "missed"]),
        ([(0, 2), (2, 3)], [(0, 2)], ["missed"]),
        ([(0, 3), (5, 9)], [], ["no_answer"]),
        (None, [(0, 3)], ["flag"]),
        (None, [], []),
    ],
)
def test_each_difference_has_its_kind(one, other, kinds):
    for pair in ((one, other), (other, one)):
        assert [found.kind for found in differences("tea, rice and salt", *pair)] == kinds


def test_rounds_come_in_order_of_time_and_a_real_change_is_told_from_chance():
    first, second, third = compare_rounds(CLEAR + VAGUE + under(CLEAR, "mm", 3, "c"))
    assert [(one.guidelines, one.items) for one in (first, second, third)] == [("zz", 60), ("aa", 60), ("mm", 60)]
    assert (first.changes, second.changes["pairwise_exact_f1"].low > 40) == ({}, True)
    assert third.changes["mean_kappa"].low < third.changes["mean_kappa"].value == 0 < third.changes["mean_kappa"].high
    assert (first.disagreements[0].kind, second.disagreements[0].kind) == ("boundary", "missed")
    assert sum(one.share for one in first.disagreements) == pytest.approx(100, abs=0.3)


def test_a_large_round_is_judged_by_a_sample_that_does_not_depend_on_order(monkeypatch):
    monkeypatch.setattr(rounds, "MOST_ITEMS", 20)
    [sampled] = compare_rounds(VAGUE)
    assert [sampled] == compare_rounds(VAGUE[::-1])
    assert sampled.items == 60


def test_an_example_shows_the_place_masked():
    context = "x" * 50 + " tea, li@example.org"
    [example] = compare_rounds([marked(context, [(51, 54)], [(51, 55)])])[0].disagreements[0].examples
    assert [example.text[slice(*spans[0])] for spans in (example.one, example.other)] == ["tea", "tea,"]
    assert "example.org" not in example.text


def test_the_command_and_the_report_compare_a_workspaces_rounds(cli, workspace):
    store(workspace, VAGUE + CLEAR)
    workspace.close()
    assert "People agree better in round 2 than in round 1" in cli("agreement", "-w", workspace.root, "--rounds").out
    assert cli("agreement", "-w", workspace.root, "--rounds", "--json").json()["rounds"][1]["changes"]["mean_kappa"][
        "low"
    ]
    cli("report", "-w", workspace.root)
    assert "Change, 1 to 2" in (workspace.root / "report.html").read_text("utf-8")
