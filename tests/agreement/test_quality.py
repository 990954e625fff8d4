import random
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, SPAMMER, Habit, marked, simulate, source_of, store, work

from spanmill.agreement.annotators import assess
from spanmill.agreement.sources import WorkspaceSource
from spanmill.agreement.wording import retraining_note, score_table
from spanmill.core.records import AnnotatedItem, Example, Span
from spanmill.core.store.items import add_label

TEAM, _ = simulate([CAREFUL, CAREFUL, SLOPPY], 60)


def records_of(items):
    return {record.annotator: record for record in sorted(assess(source_of(items)), key=attrgetter("annotator"))}


def warnings_of(items):
    return {name: " ".join(record.warnings) for name, record in records_of(items).items() if record.warnings}


def changing_w3(change, items=TEAM):
    return [replace(one, annotations=(*one.annotations[:2], change(number, one))) for number, one in enumerate(items)]


def test_precision_recall_and_boundaries_on_a_worked_case():
    third = records_of([marked("x" * 40, [(10, 20)], [(10, 20), (30, 35)], [(8, 24)])])["w3"]
    assert (third.precision, third.recall) == (pytest.approx(100 * 20 / 32), pytest.approx(100 * 20 / 25))
    assert (third.start_shift, third.end_shift, third.same_boundaries) == (-2, 4, 0)
    assert third.others_f1 == 80
    assert (third.seconds, third.drift, third.gold_f1) == (None, None, None)


def test_an_honest_team_gets_no_warning():
    assert warnings_of(TEAM) == {}


def test_marking_at_random_is_blamed_on_the_one_who_does_it():
    warnings = warnings_of(simulate([CAREFUL, CAREFUL, SPAMMER], 40)[0])
    assert list(warnings) == ["w3"]
    assert "far less" in warnings["w3"]


@pytest.mark.parametrize(("spans", "sign"), [([], "marks nothing"), ([(0, 105)], "marks the whole context")])
def test_marking_nothing_or_everything_is_noticed(spans, sign):
    assert sign in warnings_of(changing_w3(lambda _, one: work("w3", one.item.context, spans)))["w3"]


def test_copying_is_reported_of_both_but_easy_work_is_not():
    warnings = warnings_of(changing_w3(lambda _, one: replace(one.annotations[0], annotator="w3")))
    assert list(warnings) == ["w1", "w3"]
    assert "same spans as w1 on 100%" in warnings["w3"]
    assert warnings_of(simulate([Habit(1, 0, 0)] * 3, 60)[0]) == {}


@pytest.mark.parametrize(("seconds", "sign"), [(0.5, "too fast"), (4, "takes 10% of the time")])
def test_haste_is_noticed(seconds, sign):
    timed = [replace(one, annotations=tuple(replace(each, seconds=40) for each in one.annotations)) for one in TEAM]
    items = changing_w3(lambda _, one: replace(one.annotations[2], seconds=seconds), timed)
    assert [record.seconds for record in records_of(items).values()] == [40, 40, seconds]
    assert list(warnings_of(items)) == ["w3"]
    assert sign in warnings_of(items)["w3"]


def test_drift_follows_the_time_of_the_work_not_the_order_of_items():
    minutes = random.Random(0).sample(range(60), 60)

    def tiring(number, one):
        done = one.annotations[2] if minutes[number] < 30 else work("w3", one.item.context, [(0, 5)])
        return replace(done, made_at=f"2026-01-05T10:{minutes[number]:02}:00Z")

    record = records_of(changing_w3(tiring))["w3"]
    assert record.drift < -50
    assert any("over time" in warning for warning in record.warnings)


def test_gold_items_score_everyone_who_met_them_and_stay_out_of_the_gate(workspace):
    store(workspace, TEAM[:5])
    for number in range(3):
        gold = marked("abcdefgh", [(0, 4)], [(0, 2)], [(5, 8)], [(0, 4)], id=f"gold{number}")
        store(workspace, [gold], "gold")
        add_label(workspace, Example(gold.item.id, "哪些？", "abcdefgh", (Span(0, 4, "abcd"),)), "gold")
    records = sorted(assess(WorkspaceSource(workspace)), key=lambda record: record.annotator)
    assert [(one.items, one.gold_items, one.gold_f1) for one in records] == [
        (5, 3, 100),
        (5, 3, 66.67),
        (5, 3, 0),
        (0, 3, 100),
    ]
    assert [bool(record.warnings) for record in records] == [False, False, True, False]
    assert "Nobody stands out" not in retraining_note(records)
    assert score_table(records, with_gold=True)[1][0][3].startswith("100 (")


@pytest.mark.parametrize(
    ("habit", "fault"),
    [
        (Habit(0.7, 0, 0), "misses spans"),
        (LAZY, "often finds no answer"),
        (Habit(strays=2), "marks extra spans"),
        (Habit(1, 1, 0), "draws spans too long"),
    ],
)
def test_the_weakest_comes_first_with_an_interval_and_their_typical_fault(habit, fault):
    weakest, *others = assess(source_of(simulate([Habit(1, 0, 0)] * 4 + [habit], 120)[0]))
    assert (weakest.annotator, weakest.stands_out, weakest.fault) == ("w5", True, fault)
    assert weakest.interval[0] < weakest.f1 < weakest.interval[1] < others[0].interval[0]
    assert not any(one.stands_out for one in others)


def test_the_best_annotator_is_not_blamed_for_what_the_others_miss():
    *_, best = assess(source_of(simulate([Habit(1, 0, 0), LAZY, LAZY], 60)[0]))
    assert (best.annotator, best.fault) == ("w1", None)


def test_nobody_stands_out_in_a_large_even_team_nor_for_getting_the_hard_items():
    def dealt(items, prefix, people):
        return [
            AnnotatedItem(
                replace(one.item, id=prefix + one.item.id),
                tuple(
                    replace(work, annotator=f"{prefix}{(3 * n + i) % people}") for i, work in enumerate(one.annotations)
                ),
            )
            for n, one in enumerate(items)
        ]

    easy, hard = dealt(simulate([CAREFUL] * 3, 400)[0], "e", 40), dealt(simulate([LAZY] * 3, 60)[0], "h", 3)
    records = assess(source_of(easy + hard))
    assert {record.annotator for record in records[:3]} == {"h0", "h1", "h2"}
    assert retraining_note(records).startswith("Nobody stands out")


def test_the_interval_of_a_score_is_close_to_a_bootstrap_of_the_items():
    from scipy.stats import bootstrap

    items, _ = simulate([CAREFUL, SLOPPY], 200)
    marked_by = [
        [{at for span in work.spans for at in range(span.start, span.end)} for work in one.annotations] for one in items
    ]
    columns = np.array([(200 * len(a & b), len(a) + len(b)) for a, b in marked_by]).T
    drawn = bootstrap(columns, lambda hits, both, axis: hits.sum(axis) / both.sum(axis), paired=True, random_state=0)
    assert records_of(items)["w1"].interval == pytest.approx(drawn.confidence_interval, abs=0.5)
