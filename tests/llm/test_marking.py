"""A model in a campaign: what it is shown, and where its marks may go."""

import json
import random

import pytest
from campaign_items import annotate, spans_of
from scripted_model import NAME, set_recipe

from spanmill import Example, Item, SpanmillError
from spanmill.annotate.campaign.checking import Prefill
from spanmill.annotate.campaign.order import in_order
from spanmill.annotate.llm.marker import choose_examples
from spanmill.core.store.item_state import item_state, next_work_counts
from spanmill.core.store.items import add_item
from spanmill.core.store.suggestions import model_marks, model_prompts

PEOPLES, MODELS = ["苹果", "香蕉"], ["苹果", "九点"]


def add_items(workspace, prefix, count, people=()):
    """Items that are no copies of each other, on which these people agree."""
    items = []
    for number in range(count):
        words = random.Random(f"{prefix}{number}")
        shop, filler = ("".join(chr(0x5E00 + words.randrange(2000)) for _ in range(size)) for size in (12, 30))
        items.append(Item(f"{prefix}-{number}", f"{shop}卖什么？", f"{filler}。卖苹果和香蕉，九点开门。"))
        add_item(workspace, items[-1])
        for person in people:
            annotate(workspace, items[-1], person, *PEOPLES)
    return items


@pytest.fixture
def contrary(server, workspace):
    """A model whose marks differ from people's, in a campaign that needs two people."""
    set_recipe(workspace.root, "annotate", annotators_per_item=2)
    server.script = lambda request: json.dumps({"spans": MODELS})
    return server


def texts(example):
    return [span.text for span in example.spans]


@pytest.mark.slow
def test_no_label_of_a_model_reaches_valid_test_or_a_figure_about_people(pipeline, workspace, contrary):
    agreed = add_items(workspace, "agreed", 20, ["ann", "bo"])
    add_items(workspace, "half", 3, ["ann"])
    add_items(workspace, "fresh", 30)
    for item in add_items(workspace, "split", 3):  # The model sides with one, and must not break the tie.
        annotate(workspace, item, "ann", *MODELS)
        annotate(workspace, item, "bo", "开门")

    def figures():
        result = pipeline.agreement()
        summary = {name: value for name, value in result.summary.items() if name != "models"}
        states = {item.id: item_state(workspace, item.id) for item in agreed}
        return summary, result.passed, pipeline.annotators(), next_work_counts(workspace), states

    before = figures()
    first = pipeline.release("1.0", valid=0.25, test=0.25)
    contrary.serve(workspace.root, examples=0)
    assert pipeline.annotate_with_model().marked == 56
    assert figures() == before
    assert [each.model for each in pipeline.agreement().models] == [NAME]

    unasked = pipeline.release("1.1", valid=0.25, test=0.25)
    assert [*map(texts, unasked.examples())] == [PEOPLES] * 20 == [*map(texts, first.examples())]

    # Valid and test want more than people have marked, and still get none of the model's.
    asked = pipeline.release("1.2", valid=0.25, test=0.25, model_labels=NAME, formats=["chat"])
    for split in ("valid", "test"):
        assert {(example.origin, *texts(example)) for example in asked.examples(split)} == {("annotators", *PEOPLES)}
    by_model = [example for example in asked.examples("train") if texts(example) == MODELS]
    assert {(example.id.split("-")[0], example.origin, example.kappa) for example in by_model} == {
        ("fresh", "model", None)
    }
    assert len(by_model) == 30 and asked.verify().ok
    card = (asked.folder / "README.md").read_text("utf-8")
    assert NAME in card and "Quote each part exactly" in card and contrary.url not in card
    assert figures() == before

    # An item in test that loses its people's work is left out, though the model has marked it.
    set_recipe(workspace.root, "annotate", annotators_per_item=3)
    add_items(workspace, "later", 8, ["ann", "bo", "cy"])
    held_out = {example.id for split in ("valid", "test") for example in asked.examples(split)}
    last = pipeline.release("1.3", valid=0.1, test=0.1, model_labels=NAME)
    assert not held_out & {example.id for example in last.examples() if texts(example) == MODELS}
    assert {example.origin for split in ("valid", "test") for example in last.examples(split)} <= {"annotators"}


def test_examples_come_from_train_alone_and_are_not_marked_themselves(pipeline, workspace, contrary):
    items = {item.id: item for item in add_items(workspace, "agreed", 12, ["ann", "bo"])}
    contrary.serve(workspace.root, examples=100)
    assert pipeline.estimate_model_run().examples == ()

    train = sorted(example.id for example in pipeline.release("1.0", valid=3, test=3).examples("train"))
    add_item(workspace, items[train[0]], "gold")
    run = pipeline.annotate_with_model()
    assert sorted(run.examples) == train[1:]
    assert {item.id for item, _ in model_marks(workspace, NAME)} == items.keys() - set(train)
    for request in contrary.received:
        opening = str(request.body["messages"][:-1])
        assert [id for id in sorted(items) if items[id].context in opening] == train[1:]
        assert json.loads(request.body["messages"][2]["content"]) == {"spans": PEOPLES}


def test_only_trusted_labels_of_people_are_shown():
    spans = spans_of("苹果和香蕉", *PEOPLES)
    kinds = {
        "sure": {"origin": "annotators", "trust": 0.9},
        "adjudicated": {"origin": "adjudicator"},
        "unsure": {"origin": "annotators", "trust": 0.4},
        "rescued": {"origin": "rescued", "trust": 0.9},
        "generated": {"origin": "model"},
        "withheld": {"labelled": False},
    }
    train = [Example(id, "卖什么？", "苹果和香蕉", spans, **more) for id, more in kinds.items()]
    assert {example.id for example in choose_examples(train, 9)} == {"sure", "adjudicated"}


def test_annotated_items_come_first_and_a_new_prompt_is_used_on_request(pipeline, workspace, contrary):
    add_items(workspace, "fresh", 4)
    annotated = add_items(workspace, "agreed", 2, ["ann", "bo"])
    assert [pipeline.estimate_model_run(only=only).items for only in ("annotated", "waiting", None)] == [2, 4, 6]
    pipeline.annotate_with_model(limit=2)
    assert {item for item, _ in model_marks(workspace, NAME)} == set(annotated)

    (workspace.root / "guidelines.md").write_text("Mark fruit only.")
    assert pipeline.annotate_with_model().marked == 4
    assert ["Mark fruit only." in prompt for prompt in model_prompts(workspace, NAME)] == [True, False]
    assert [pipeline.annotate_with_model(again=True).marked for _ in range(2)] == [2, 0]
    assert ["Mark fruit only." in prompt for prompt in model_prompts(workspace, NAME)] == [True]


def test_a_model_cannot_take_a_persons_name(pipeline, workspace, contrary):
    add_items(workspace, "agreed", 1, ["Qwen"])
    contrary.serve(workspace.root, model="qwen")
    with pytest.raises(SpanmillError, match="A person here is called"):
        pipeline.annotate_with_model()


def test_its_marks_order_the_queue_and_prefill_all_but_the_blind_share(pipeline, workspace, contrary):
    items = add_items(workspace, "fresh", 21)
    counts = {item.context: number % 3 for number, item in enumerate(items)}
    contrary.script = lambda request: json.dumps({"spans": MODELS[: counts[request.passage]]})
    set_recipe(workspace.root, "annotate", prefill=True, blind_share=0.5)
    pipeline.annotate_with_model()
    assert not any(Prefill(workspace).applies(item.id) for item in items)

    assert pipeline.suggest_from_model() == 21
    spans = {item.id: counts[item.context] for item in items}
    assert [spans[id] for id in in_order(workspace, "spans", spans)] == [2] * 7 + [1] * 7 + [0] * 7
    assert 0 < sum(Prefill(workspace).applies(id) for id in spans) < 14
