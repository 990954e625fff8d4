import zipfile
from dataclasses import replace
from typing import get_args

import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, marked, save, simulate, store

from spanmill import Pipeline, SpanmillError
from spanmill.agreement.result import TableName
from spanmill.core.store.verdicts import is_current
from spanmill.pipeline.agreeing import agreement_of

ITEMS, _ = simulate([CAREFUL, SLOPPY, LAZY], 40)


def test_a_trial_stores_nothing_and_the_recipes_settings_do(pipeline):
    store(pipeline.workspace, ITEMS)
    trial = pipeline.agreement(threshold=0.1, exclude="w9")
    assert (trial.stored, is_current(pipeline.workspace)) == (False, False)
    stored = pipeline.agreement(threshold=0.5)
    assert (stored.stored, is_current(pipeline.workspace)) == (True, True)
    assert trial.items == 40 > trial.passed > stored.passed == stored.verdicts["pass"]


def test_every_table_is_a_dataframe_even_after_the_pipeline_is_closed(tmp_path):
    with Pipeline.create(tmp_path / "ws") as pipeline:
        pipeline.import_files(save(tmp_path / "marks.jsonl", ITEMS))
        pipeline.agreement()
        result = pipeline.agreement()
    tables = {name: result.table(name) for name in get_args(TableName)}
    assert [name for name, table in tables.items() if table.empty] == ["models"]
    assert (tables["items"].verdict == "pass").sum() == result.passed
    assert tables["items"].trust.between(0, 1).all()
    assert tables["thresholds"].set_index("threshold").kept[0.5] == result.passed
    assert tables["annotators"].f1.is_monotonic_increasing
    assert tables["statistics"].value[0] == result.mean_kappa
    with pytest.raises(SpanmillError, match="Choose one of: statistics, items"):
        result.table("people")


def test_a_result_does_not_mix_its_figures_with_newer_work(pipeline):
    store(pipeline.workspace, ITEMS[:20])
    result = pipeline.agreement()
    store(pipeline.workspace, ITEMS[20:])
    with pytest.raises(SpanmillError, match="changed since"):
        result.table("items")


def test_one_person_under_two_spellings_does_not_agree_with_themselves(tmp_path):
    item = marked("abcd", [(0, 2)], [(0, 3)])
    twice = tuple(replace(work, annotator=name) for work, name in zip(item.annotations, ("Ann", " ａnn"), strict=True))
    files = [save(tmp_path / f"{n}.jsonl", [replace(item, annotations=(work,))]) for n, work in enumerate(twice)]
    result = agreement_of(*files)
    assert result.verdicts["incomplete"] == 1
    assert result.table("items").spans[0][0]["text"] == "abc"


def test_files_may_come_in_an_archive(tmp_path):
    marks = save(tmp_path / "marks.jsonl", ITEMS)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(marks, "marks.jsonl")
    assert agreement_of(tmp_path / "export.zip").summary == agreement_of(marks).summary
