"""Ranking items to annotate, and labels to check."""

import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from tiny_reading import lists, marked

from spanmill.baselines.label_errors import LabelError, assign_folds, held_out_f1, likeliest_errors, rank_suspects
from spanmill.baselines.ranking import Tagging, multi_span, uncertainty
from spanmill.baselines.settings import Settings
from spanmill.baselines.training import Learner, train
from spanmill.core.errors import SpanmillError
from spanmill.core.store.item_state import unfinished
from spanmill.core.workspace import Workspace
from spanmill.dataset.formats import write_examples

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]
WORDS = np.array([[0, 3], [4, 9], [10, 13], [14, 18]])
# The model reads "[red plums] and cats".
READING = Tagging(
    WORDS, np.array([[0.05, 0.9, 0.05], [0.1, 0.1, 0.8], [0.98, 0.01, 0.01], [0.6, 0.3, 0.1]]), np.array([[0, 9]])
)


def reading(*chances):
    return Tagging(WORDS[: len(chances)], np.array(chances, float))


def test_multi_span_is_the_chance_of_two_or_more_beginnings():
    assert multi_span(reading([0.5, 0.5, 0], [0.2, 0.8, 0])) == pytest.approx(0.4)
    assert multi_span(reading([0, 1, 0], [0, 0, 1])) == pytest.approx(0, abs=1e-6)
    assert multi_span(reading([0, 1, 0], [0, 1, 0])) == pytest.approx(1)


def test_uncertainty_ignores_the_words_that_are_surely_outside():
    assert uncertainty(reading([0, 1, 0], [1, 0, 0])) == uncertainty(Tagging()) == 0
    assert uncertainty(reading([0.5, 0.5, 0])) == uncertainty(reading([0.5, 0.5, 0], [1, 0, 0])) == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("labelled", "odds", "kind", "text"),
    [
        ("red plums and cats", math.sqrt(18 * 8), "missing span", "red plums"),
        ("[red plums] and [cats]", 0.4 / (0.3 * 0.4), "extra span", "cats"),
        ("[red] plums and cats", 0.95 / (0.9 * 0.95 * 0.2), "boundary", "red"),
        ("[red plums and] cats", 0.9 / (0.9 * 0.02 * 0.9), "boundary", "red plums and"),
    ],
)
def test_a_doubt_names_the_span_and_what_is_wrong_with_it(labelled, odds, kind, text):
    example = marked(labelled)
    found = max(likeliest_errors(example, READING))
    assert (found.kind, example.context[found.start : found.end]) == (kind, text)
    assert found.size == pytest.approx(math.log(odds))


def test_agreed_and_unread_examples_are_not_doubted():
    assert {
        *likeliest_errors(marked("[red plums] and cats"), READING),
        *likeliest_errors(marked("[cats]"), Tagging()),
    } == {LabelError()}


def test_the_worst_of_each_kind_comes_first_whatever_its_scale():
    labels = {"right": "[red plums] and cats", "short": "[red] plums and cats", "long": "[red plums and] cats"}
    labels["none"] = "red plums and cats"
    ranked = rank_suspects((marked(text, id=id), READING) for id, text in labels.items())
    sizes = [(suspect.example.id, suspect.doubt.size) for suspect in ranked]
    assert sizes == [("long", 0.75), ("none", 0.75), ("short", 0.5), ("right", 0)]


def test_a_group_stays_in_one_fold_and_folds_are_even():
    groups = [0, 0, 0, 3, 3, 5, 6, 7, 8]
    folds = assign_folds(groups, 3)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(Counter(folds).values()) == {3}
    with pytest.raises(SpanmillError, match="fewer --folds"):
        assign_folds([0, 0, 2], 3)


@pytest.fixture
def released(cli, tmp_path):
    """A workspace with a release in which fruits are always the answer, but for one example that lost a span."""
    examples = [replace(example, question=example.id) for example in lists(120)[::2]]
    examples[7] = replace(examples[7], id="damaged", spans=examples[7].spans[:1])
    write_examples(examples, tmp_path / "all.json")
    cli("init", tmp_path / "w")
    cli("import", tmp_path / "all.json", "-w", tmp_path / "w")
    cli("release", "1.0", "--valid", 0, "--test", 0, "-w", tmp_path / "w")
    return tmp_path / "w"


@pytest.mark.slow
def test_a_dropped_span_is_ranked_first_and_sent_without_training_again(cli, monkeypatch, encoder, released):
    options = ["rank", "labels", "-w", released, "--folds", 2, "--group-by", "question", "--encoder", encoder]
    options += ["--epochs", 15, "--rate", 0.005, "--set", "freeze_embeddings=false", "--json"]
    assert cli(*options).json()["examples"] == 60
    first = json.loads((released / "runs" / "suspects.jsonl").read_text().splitlines()[0])
    assert (first["id"], first["suspicion"]) == ("damaged", "missing span")
    assert first["at"] == first["predicted"][1]

    monkeypatch.delattr(Learner, "step")
    assert cli(*options, "--send", 1).json()["sent"] == 1
    with Workspace(released) as workspace:
        assert [(item.id, item.work) for item in unfinished(workspace)] == [("damaged", "adjudication")]


@pytest.mark.slow
def test_waiting_items_are_ranked_with_the_models_spans(cli, tmp_path, encoder):
    settings = Settings.preset("quick", "tase", encoder=encoder, epochs=15, rate=0.005, freeze_embeddings=False)
    train(lists(60)[::2], tmp_path / "model", settings)
    contexts = {"one": "cats and dogs. we saw figs. also owls.", "two": "limes and dogs. we saw figs. also owls."}
    marks = [
        {"id": id, "question": "which fruits?", "context": text, "annotations": []} for id, text in contexts.items()
    ]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, marks)))
    cli("init", tmp_path / "w")
    assert "No item awaits" in cli("rank", "items", tmp_path / "model", "-w", tmp_path / "w", fails=True).err
    cli("import", tmp_path / "items.jsonl", "-w", tmp_path / "w")
    ranked = cli("rank", "items", tmp_path / "model", "-w", tmp_path / "w", "--json").json()["items"]
    assert [(row["id"], [span["text"] for span in row["spans"]]) for row in ranked] == [
        ("two", ["limes", "figs"]),
        ("one", ["figs"]),
    ]
    with Workspace(tmp_path / "w") as workspace:
        assert workspace.db.execute(
            "SELECT item FROM suggestions WHERE purpose = 'queue' ORDER BY score"
        ).fetchall() == [("one",), ("two",)]


@pytest.mark.parametrize(
    ("options", "message"), [(["--send", 3], "needs a workspace"), (["--model", "sse", "--folds", 2], "Use tase")]
)
def test_wrong_options_get_the_cure(cli, tmp_path, splits, options, message):
    file, out = splits / "train.json", tmp_path / "out.jsonl"
    assert message in cli("rank", "labels", file, "--out", out, "--group-by", "context", *options, fails=True).err


def test_taggers_that_miss_most_labels_may_not_judge_them():
    def ranked(*labels):
        return rank_suspects((marked(text), READING) for text in labels), Settings(), 2

    assert held_out_f1(*ranked("[red plums] and cats", "[red plums] and [cats]")) == 80
    with pytest.raises(SpanmillError, match=r"too weak.* is 25, .*`--epochs 200` or `--preset strong`"):
        held_out_f1(*ranked("[red plums] and cats", *["red plums and [cats]"] * 3))
