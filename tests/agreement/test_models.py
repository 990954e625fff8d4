from dataclasses import replace

import numpy as np
import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, SPAMMER, Habit, marked, save, simulate

from spanmill.agreement.models import compare_models
from spanmill.agreement.wording import model_note
from spanmill.pipeline.agreeing import agreement_of


def with_models(items, *names):
    """The last annotators become models of these names."""
    return [
        replace(
            one,
            annotations=(
                *one.annotations[: -len(names)],
                *(
                    replace(work, annotator=name, kind="model")
                    for work, name in zip(one.annotations[-len(names) :], names, strict=True)
                ),
            ),
        )
        for one in items
    ]


PEOPLE = [CAREFUL, CAREFUL, SLOPPY]
ITEMS = with_models(simulate([*PEOPLE, Habit(1, 0, 0), SPAMMER], 80)[0], "org/exact", "random")


def characters(work):
    return {at for span in work.spans for at in range(span.start, span.end)}


def f1(one, other):
    a, b = characters(one), characters(other)
    return 200 * len(a & b) / (len(a) + len(b)) if a or b else 100


def test_a_good_model_could_stand_in_and_a_bad_one_could_not():
    good, bad = compare_models(ITEMS)
    assert (good.model, good.verdict, good.winning_rate) == ("org/exact", "yes", 1)
    assert (bad.verdict, bad.winning_rate) == ("no", 0)
    assert bad.difference_interval[1] < 0 < good.difference_interval[0]
    assert model_note(good) == "org/exact could stand in for one annotator here."
    assert "could not stand in" in model_note(bad)


@pytest.mark.parametrize("margin", [0, 0.05, 0.1, 0.2, 0.3])
def test_the_figures_are_those_of_the_papers_procedure_done_the_slow_way(margin):
    from scipy.stats import ttest_1samp
    from statsmodels.stats.multitest import multipletests

    items = with_models(simulate([*PEOPLE, Habit(0.9, 0.3, 0.1)], 90)[0], "model")
    scores = np.array(
        [
            [
                [np.mean([f1(one.annotations[who], one.annotations[n]) for n in range(3) if n != out]) for one in items]
                for who in (3, out)
            ]
            for out in range(3)
        ]
    ).round(4)
    model_wins, person_wins = scores[:, 0] >= scores[:, 1], scores[:, 1] >= scores[:, 0]
    p_values = ttest_1samp(1.0 * person_wins - model_wins, margin, axis=1, alternative="less").pvalue
    [found] = compare_models(items, margin)
    assert (found.model_f1, found.people_f1) == pytest.approx(scores.mean(axis=(0, 2)), abs=0.051)
    assert found.advantage == pytest.approx(model_wins.mean(), abs=1e-3)
    assert found.winning_rate == pytest.approx(multipletests(p_values, 0.05, "fdr_by")[0].mean(), abs=1e-3)


def test_it_says_how_many_more_items_would_tell():
    items = with_models(simulate([CAREFUL] * 4, 1200)[0], "peer")
    [few], [some] = compare_models(items[:12]), compare_models(items[:40])
    assert (few.verdict, few.more_items, few.winning_rate) == ("too_few_items", 18, None)
    assert (some.verdict, compare_models(items)[0].verdict) == ("too_few_items", "yes")
    assert f"about {some.more_items:,} more items" in model_note(some)


def test_people_with_few_items_each_are_tested_together():
    passers_by = [
        replace(
            one,
            annotations=tuple(
                replace(work, annotator=f"{work.annotator}-{n % 8}" if work.kind == "person" else work.annotator)
                for work in one.annotations
            ),
        )
        for n, one in enumerate(ITEMS)
    ]
    assert [one.verdict for one in compare_models(passers_by)] == ["yes", "no"]


def test_a_model_that_marks_nothing_does_not_pass_on_ties_with_people_who_seldom_agree():
    items = with_models(simulate([Habit(0.25, 0, 1)] * 2 + [Habit(0, 0, 0)], 400)[0], "silent")
    assert compare_models(items)[0].verdict == "no"


def test_prefilled_work_and_items_with_one_person_judge_no_model():
    prefilled = [
        replace(one, annotations=tuple(replace(work, prefilled=True) for work in one.annotations)) for one in ITEMS
    ]
    alone = with_models([marked("abcd", [(0, 2)], [(0, 2)])], "random")
    assert [(one.items, one.verdict) for one in compare_models(prefilled + alone)] == [(0, "too_few_items")] * 2


def test_models_change_no_figure_about_people_from_files_or_in_a_workspace(pipeline, tmp_path):
    only_a_model = with_models([marked("abcd", [(0, 2)], id="model's own")], "random")
    mixed = save(tmp_path / "mixed.jsonl", ITEMS + only_a_model)
    people = agreement_of(
        save(tmp_path / "people.jsonl", [replace(one, annotations=one.annotations[:3]) for one in ITEMS])
    )
    pipeline.import_files(mixed)
    for result in (agreement_of(mixed), pipeline.agreement()):
        assert result.summary | {"settings": None} == people.summary | {"settings": None}
        assert result.table("items").equals(people.table("items"))
        assert [one.f1 for one in result.annotators] == [one.f1 for one in people.annotators]
        assert result.models == compare_models(ITEMS)
    assert people.models == []


def test_the_command_and_the_report_show_the_comparison(cli, tmp_path):
    marks = save(tmp_path / "marks.jsonl", ITEMS)
    cli("report", marks, "--out", tmp_path / "report.html")
    for shown in (cli("agreement", marks).out, (tmp_path / "report.html").read_text("utf-8")):
        assert "Winning rate" in shown
        assert "org/exact could stand in" in shown
    assert [one["model"] for one in cli("agreement", marks, "--json", "--exclude", "Random").json()["models"]] == [
        "org/exact"
    ]
    only = save(tmp_path / "only.jsonl", with_models(simulate([LAZY], 3)[0], "lazy"))
    assert "No annotations by people" in cli("agreement", only).err
