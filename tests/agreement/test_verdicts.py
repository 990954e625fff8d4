import subprocess
import sys

import pytest
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, SPAMMER, marked, simulate, store

from spanmill.agreement import sources
from spanmill.agreement.story import story
from spanmill.agreement.verdicts import update_verdicts
from spanmill.core.progress import Progress
from spanmill.core.recipe import Recipe
from spanmill.core.records import Example, Span
from spanmill.core.store.annotations import pseudonyms
from spanmill.core.store.item_funnel import item_funnel
from spanmill.core.store.items import add_label, add_review
from spanmill.core.store.verdicts import find_decision, is_current
from spanmill.core.workspace import Workspace

ITEMS, _ = simulate([CAREFUL, SLOPPY, LAZY], 40)


class Heard(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, message):
        self.warnings.append(message)


def rows(workspace):
    return [find_decision(workspace, one.item.id) for one in ITEMS]


def change(workspace, **sections):
    workspace.recipe = Recipe.preset("clean", **sections)


@pytest.mark.parametrize(
    "sections",
    [{}, {"agreement": {"threshold": 0.3}}, {"agreement": {"gate": "trust"}}, {"annotate": {"annotators_per_item": 4}}],
)
def test_a_new_rule_measures_nothing_and_gives_what_a_fresh_workspace_would(workspace, tmp_path, monkeypatch, sections):
    with Workspace.create(tmp_path / "fresh", Recipe.preset("clean", **sections)) as fresh:
        store(fresh, ITEMS[::-1])
        expected = update_verdicts(fresh), rows(fresh)
    store(workspace, ITEMS)
    update_verdicts(workspace)
    before = rows(workspace), workspace.revision("verdicts")
    monkeypatch.delattr(sources, "Analysis")
    change(workspace, **sections)
    assert (update_verdicts(workspace), rows(workspace)) == expected
    assert (rows(workspace) != before[0]) == (workspace.revision("verdicts") > before[1]) == bool(sections)


def test_new_work_and_new_settings_are_measured(workspace):
    assert update_verdicts(workspace)["items"] == 0
    store(workspace, ITEMS)
    assert not is_current(workspace)
    first, spans = update_verdicts(workspace), rows(workspace)
    assert first["items"] == 40
    change(workspace, agreement={"merge": "union"})
    assert update_verdicts(workspace)["mean_kappa"] == first["mean_kappa"]
    assert rows(workspace) != spans
    change(workspace, agreement={"tags": "io"})
    assert update_verdicts(workspace)["mean_kappa"] != first["mean_kappa"]


@pytest.mark.parametrize("by_name", [True, False])
def test_excluding_someone_deletes_nothing_and_can_be_undone(workspace, by_name):
    store(workspace, simulate([CAREFUL, CAREFUL, CAREFUL, SPAMMER], 40)[0])
    heard, pseudonym = Heard(), pseudonyms(workspace)["w4"]
    with_everyone = update_verdicts(workspace, heard)
    assert [warning.split()[0] for warning in heard.warnings] == [pseudonym]
    change(workspace, agreement={"exclude": ["W4" if by_name else pseudonym]})
    without = update_verdicts(workspace)
    assert without["passed"] > with_everyone["passed"]
    assert without["settings"]["excluded"] == [pseudonym]
    assert "w4" not in str(without).lower()
    change(workspace)
    assert update_verdicts(workspace) == with_everyone


def test_an_item_whose_annotators_are_all_excluded_is_incomplete_and_a_misspelt_name_is_pointed_out(workspace):
    store(workspace, [marked("abc", [(0, 1)])])
    change(workspace, agreement={"exclude": ["w1", "nobody"]})
    heard = Heard()
    assert update_verdicts(workspace, heard)["verdicts"]["incomplete"] == 1
    assert ["'nobody'" in warning for warning in heard.warnings] == [True]


def test_the_funnel_accounts_for_every_annotated_item(workspace):
    same, apart = [[(0, 2)]] * 3, [[(0, 2)], [(3, 5)], []]
    cases = {"pass": same, "fail": apart, "settled": apart, "refused": apart, "few": same[:2], "none": [[]] * 3}
    store(workspace, [marked("abcdefgh", *spans, id=name) for name, spans in (cases | {"bad": [FLAG] * 3}).items()])
    update_verdicts(workspace)
    add_label(workspace, Example("settled", "哪些？", "abcdefgh", (Span(0, 2, "ab"),), "adjudicator"), "adjudicated")
    add_review(workspace, "refused", "adjudication", False, "A09")
    store(workspace, [marked("abcdefgh", *same, id="new")])
    annotation, step, _ = item_funnel(workspace)
    assert (annotation.waiting, step.entered, step.kept, step.unaccounted) == ({"annotators": 1}, 7, 2, 0)
    assert step.dropped == {"low_kappa": 1, "rejected_by_adjudicator": 1, "unanswerable": 1, "bad_context": 1}
    assert step.waiting == {"not_measured": 1}


def test_the_story_gives_the_verdict_the_spans_and_whether_they_are_stale(workspace):
    store(workspace, [marked("abcdefgh", *[[(0, 2)]] * 3)])
    assert "not measured" in story(workspace, "item")[0]
    update_verdicts(workspace)
    assert story(workspace, "item") == [
        "Gate: pass, as kappa 1.0000 is above 0.5.",
        f"Trust: {find_decision(workspace, 'item').trust:.2f}, the expected F1 against a further annotator.",
        "Merged span 0-2, confidence 1.00: ab",
    ]
    change(workspace, agreement={"threshold": 1})
    assert "changed since" in story(workspace, "item")[-1]
    assert story(workspace, "unknown") == []


def test_the_story_loads_without_numpy():
    check = "import sys, spanmill.agreement.funnel, spanmill.cli.agreement.report; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
