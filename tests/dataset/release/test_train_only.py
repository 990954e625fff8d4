"""Rescued and model-labelled examples enter train, and nothing else."""

import json
from dataclasses import replace

import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, simulate
from made_up_text import configure, example, hanzi, release, released, take

from spanmill import Pipeline
from spanmill.core.errors import SpanmillError
from spanmill.core.progress import SILENT
from spanmill.core.records import AnnotatedItem, Annotation, Span
from spanmill.core.store.annotations import add_annotation
from spanmill.core.store.suggestions import add_prompt


def crowd():
    """Every question has two items, so many that fail share one with an item that passes."""
    items, _ = simulate([CAREFUL, SLOPPY, LAZY], 200)
    return [replace(one, item=replace(one.item, question=hanzi(n // 2, 10))) for n, one in enumerate(items)]


def by_model(item, end=2):
    return AnnotatedItem(item, (Annotation("tiny", (Span.cut(item.context, 1, end),), kind="model"),))


def held_out(workspace, version):
    return {id: row for id, row in released(workspace, version).items() if row["split"] != "train"}


def test_rescue_adds_to_train_and_leaves_valid_and_test_as_they_would_be(workspace, pipeline, tmp_path):
    take(workspace, crowd())
    wide = pipeline.release("1", rescue=True)
    with Pipeline.create(tmp_path / "strict", progress=SILENT) as other:
        with other.workspace.writing():
            take(other.workspace, crowd())
        strict = other.release("1")
        assert held_out(other.workspace, "1") == held_out(workspace, "1")
    rescued = [row for row in released(workspace, "1").values() if row["origin"] == "rescued"]
    assert rescued and len(wide) == len(strict) + len(rescued)
    assert all(row["split"] == "train" and row["kappa"] <= 0.5 and 0 < row["trust"] <= 1 for row in rescued)
    could = strict.manifest["rescuable"]
    assert could == len(rescued) + len(wide.manifest["withheld"])
    assert f"--rescue could add up to {could} trusted items" in " ".join(strict.notes)
    card = (wide.folder / "README.md").read_text("utf-8")
    assert "| rescued | Marked by annotators" in card and f"(rescued {could})" in card and "**Rescue.**" in card
    assert wide.verify().faults == []


def test_a_test_example_that_now_fails_is_not_rescued_into_any_split(workspace, pipeline):
    take(workspace, crowd())
    release(workspace, "1", valid=0.3, test=0.3)
    configure(workspace, agreement={"threshold": 0.62}, release={"rescue": True})
    second = pipeline.release("2")
    assert second.manifest["funnel"][-1]["dropped"]["rescued"] > 0
    assert all(row["origin"] == "annotators" for row in held_out(workspace, "2").values())
    assert not released(workspace, "2").keys() & (held_out(workspace, "1").keys() - held_out(workspace, "2").keys())
    assert second.verify().faults == []


def test_a_trust_gate_is_what_the_card_says_and_verify_checks(workspace, pipeline):
    take(workspace, crowd())
    configure(workspace, agreement={"gate": "trust"})
    made = pipeline.release("1")
    assert min(row.trust for row in made.examples()) > 0.5 >= min(row.kappa for row in made.examples())
    assert "its trust was strictly above 0.5" in (made.folder / "README.md").read_text("utf-8")
    assert made.verify().faults == []


def test_no_models_label_reaches_valid_or_test_by_any_road(workspace, pipeline):
    take(workspace, crowd()[:100])
    release(workspace, "1", test=0.2)
    test = [row for row in released(workspace, "1").values() if row["split"] == "test"]
    roads = {
        "same question": example("q", question=test[0]["question"]),
        "copied context": example("c", context=test[1]["context"] + "望采纳"),
        "repeat": example("r", question=test[2]["question"], context=test[2]["context"]),
        "linked to a new example of test's": example("n", question=hanzi("new", 10)),
    }
    take(workspace, [example("people", question=hanzi("new", 10), context=test[3]["context"] + "谢谢")])
    take(workspace, [by_model(one.item) for one in [*roads.values(), *map(example, range(30))]])
    take(workspace, [by_model(one.item) for one in crowd()[:100]])
    second = pipeline.release("2", model_labels="tiny", votes=True)
    rows = released(workspace, "2")
    assert {id for id, row in rows.items() if row["origin"] == "model"} == {f"e{n}" for n in range(30)}
    assert {row["split"] for row in rows.values() if row["origin"] == "model"} == {"train"}
    assert rows["epeople"]["split"] == "test" and second.verify().faults == []
    assert "tiny" not in "".join(path.read_text("utf-8") for path in (second.folder / "votes").iterdir())

    # With a fourth annotator wanted, people have finished nothing. A model still takes no item from them.
    configure(workspace, annotate={"annotators_per_item": 4}, release={"valid": 0, "test": 0})
    third = pipeline.release("3", model_labels="tiny")
    assert not released(workspace, "3").keys() & {one.item.id for one in crowd()} and third.verify().faults == []


def test_a_models_marks_are_released_only_on_request_and_the_card_names_it_and_its_prompt(workspace, pipeline):
    item = example("m").item
    take(workspace, [*map(example, range(10)), AnnotatedItem(item, ())])
    prompt = add_prompt(workspace, "Mark each step.\n```\n# Ask lead@example.org")
    add_annotation(workspace, item, by_model(item).annotations[0], prompt)
    assert release(workspace, "1")["origins"] == {"dataset": 10}
    with pytest.raises(SpanmillError, match="Choose one of: tiny"):
        release(workspace, "2", model_labels="huge")
    made = pipeline.release("2", model_labels="tiny")
    card = (made.folder / "README.md").read_text("utf-8")
    assert "Train holds 1 model-labelled example" in card and "machine-generated" in card
    assert "The model is tiny." in card and "\n    Mark each step.\n    ```\n    # Ask ****" in card
    assert "lead@" not in json.dumps(made.manifest) and made.verify().faults == []


def test_peoples_few_examples_can_all_be_held_out_while_a_model_labels_train(workspace):
    take(workspace, [*map(example, range(10)), *(by_model(example(n).item) for n in range(10, 40))])
    manifest = release(workspace, "1", valid=4, test=6, model_labels="tiny")
    assert [counts["examples"] for counts in manifest["splits"].values()] == [30, 4, 6]
