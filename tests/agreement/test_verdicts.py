import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, SPAMMER, marked, save, simulate, store, store_gold

from spanmill import Pipeline
from spanmill.agreement import batches, sources
from spanmill.agreement.gold import GoldItem
from spanmill.agreement.story import story
from spanmill.agreement.verdicts import update_verdicts
from spanmill.core.progress import Progress
from spanmill.core.recipe import Recipe
from spanmill.core.records import Annotation, Example, Span
from spanmill.core.store.annotations import add_annotation, pseudonyms
from spanmill.core.store.item_progress import item_funnel
from spanmill.core.store.items import add_label, add_review
from spanmill.core.store.verdicts import find_decision, is_current
from spanmill.core.workspace import Workspace

ITEMS, _ = simulate([CAREFUL, SLOPPY, LAZY], 40)
GOLD = [
    GoldItem(
        replace(one, item=replace(one.item, id=f"gold{one.item.id}")),
        tuple(Span.cut(one.item.context, *span) for span in truth),
    )
    for one, truth in zip(*simulate([CAREFUL, SLOPPY, LAZY] * 3, 20, seed=1), strict=True)
]
EACH_ALONE = [
    replace(one, annotations=(replace(work, spans=spans, made_at=f"2026-01-0{day}T10:00:00Z"),))
    for one in ITEMS + [gold.done for gold in GOLD]
    for work in one.annotations
    for day, spans in {1: work.spans[:1], 2: work.spans}.items()
    if day == 2 or len(work.spans) > 2
]
"""Each annotation as a record of its own, and some earlier versions."""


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


def test_a_trial_and_a_gate_read_only_the_items_with_new_work(workspace, monkeypatch):
    store(workspace, ITEMS[:30])
    update_verdicts(workspace)
    read, real = [], sources.pack
    monkeypatch.setattr(sources, "pack", lambda items, unit: real((read.append(one[0]) or one for one in items), unit))
    store(workspace, [*ITEMS[30:32], marked(ITEMS[3].item.context, [(1, 2)], id=ITEMS[3].item.id)])
    trial = list(sources.WorkspaceSource(workspace).analysis.decisions())
    assert update_verdicts(workspace)["items"] == 32
    assert trial == rows(workspace)[:32]
    assert read == ["00003", "00030", "00031"] * 2


def test_work_that_turns_out_to_be_a_models_leaves_the_gate(workspace):
    store(workspace, [*ITEMS, marked("abc", [(0, 1)], id="alone")])
    update_verdicts(workspace)
    add_annotation(workspace, ITEMS[0].item, Annotation("w1", kind="model"), "test")
    assert update_verdicts(workspace)["verdicts"]["incomplete"] == 40
    assert find_decision(workspace, "alone") is None


def test_a_merged_span_is_released_with_the_class_that_most_annotators_gave_it(pipeline):
    item = marked("tea and rice", *[[(0, 3), (8, 12)]] * 3)
    classes = zip(item.annotations, ("food", "drink", "drink"), strict=True)
    labelled = tuple(replace(one, spans=(replace(one.spans[0], label=name), one.spans[1])) for one, name in classes)
    store(pipeline.workspace, [replace(item, annotations=labelled)])
    [example] = pipeline.release("1", valid=0, test=0).examples("train")
    assert [(span.text, span.label or None) for span in example.spans] == [("tea", "drink"), ("rice", None)]
    assert "Merged span 0-3" in story(pipeline.workspace, "item")[2]


def released(folder, steps, gate):
    """Each step imports some annotations, and then may run the gate."""
    recipe = Recipe.preset("lists", agreement={"gate": gate, "threshold": 0.5}, release={"group_by": ["context"]})
    with Pipeline.create(folder, recipe) as pipeline, pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_COMPARISONS_IN_A_BATCH", 120)  # So the merge learns from a sample of the batches.
        pipeline.workspace.set_fact("tag", "same")
        store_gold(pipeline.workspace, [gold._replace(done=replace(gold.done, annotations=())) for gold in GOLD])
        for number, (items, gates) in enumerate(steps):
            pipeline.import_files(save(folder / f"{number}.jsonl", items))
            if gates:
                update_verdicts(pipeline.workspace)
        release = pipeline.release("1", valid=3, test=3)
    return release.manifest["agreement"], [(release.folder / f"{name}.json").read_bytes() for name in release.sizes]


@pytest.fixture(scope="module")
def released_at_once(tmp_path_factory):
    return {gate: released(tmp_path_factory.mktemp(gate), [(EACH_ALONE, False)], gate) for gate in ("kappa", "quality")}


@pytest.mark.slow
@settings(max_examples=4)
@given(st.integers(), st.lists(st.booleans(), min_size=2, max_size=4), st.sampled_from(["kappa", "quality"]))
def test_any_order_of_imports_and_gates_gives_the_same_release(released_at_once, tmp_path_factory, seed, gates, gate):
    shuffled = random.Random(seed).sample(EACH_ALONE, len(EACH_ALONE))
    steps = [(shuffled[number :: len(gates)], gates[number] or not number) for number in range(len(gates))]
    assert released(tmp_path_factory.mktemp("steps"), steps, gate) == released_at_once[gate]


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
    check = "import sys, spanmill.agreement.story, spanmill.cli.agreement; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
