"""Questions that a scripted language model writes."""

import json

import pytest
from scripted_model import NAME, ScriptedModel, error

from spanmill.annotate.llm.question_writer import fault_of
from spanmill.core.quotes import place_quotes

PASSAGE = (
    "To keep the kettle free of limescale, fill it with vinegar, wait an hour and rinse it twice. Ring 13812345678."
)
PARTS = ["fill it with vinegar", "wait an hour", "rinse it twice"]
CHINESE = "水壶用久以后内壁会结水垢，可以倒入白醋，再用清水冲洗。"


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        ("How do I descale a kettle?", None),
        ("How do I change the text size of the list view?", None),
        ("怎样给水壶除垢？", None),
        ("", "no_question"),
        ("What steps does the passage give?", "does_not_stand_alone"),
        ("Which steps are mentioned for a kettle?", "does_not_stand_alone"),
        ("How do I clean it?", "does_not_stand_alone"),
        ("文中给出了哪些除垢办法？", "does_not_stand_alone"),
        ("How to keep the kettle free of limescale?", "copies_passage"),
        ("水壶用久以后内壁会结水垢怎么办？", "copies_passage"),
    ],
)
def test_a_question_must_stand_alone_and_be_in_its_own_words(question, fault):
    context, parts = (PASSAGE, PARTS) if question.isascii() else (CHINESE, ["倒入白醋", "用清水冲洗"])
    assert fault_of(question, context, place_quotes(context, parts).spans) == fault


def test_only_confirmed_questions_become_items_and_they_are_marked_as_a_models(pipeline, write):
    replies = {  # What the first request gets, and what the second.
        "Alpha": ({"question": "How do I descale an Alpha?", "spans": PARTS}, [*PARTS[:2], "and rinse it twice"]),
        "Beta": ({"question": "How do I descale a Beta?", "spans": PARTS}, PARTS[:2]),
        "Gamma": ({"question": "How long does a Gamma soak?", "spans": [PARTS[1], "boil it"]}, None),
        "Delta": ({"question": "How do I descale an Alpha?", "spans": PARTS}, PARTS),
        "Omega": (None, None),
    }

    def script(request):
        first, second = replies[request.passage.split(":")[0]]
        if first is None:
            return error(400, "Try again")
        return (
            json.dumps({"spans": second}) if "Question:" in request.text else f"Here:\n```json\n{json.dumps(first)}```"
        )

    pipeline.import_files(write("manual/a.md", "".join(f"# Care\n\n{name}: {PASSAGE}\n\n" for name in replies)).parent)
    with ScriptedModel() as server:
        server.serve(pipeline.workspace.root)
        server.script = script
        assert pipeline.documents.write_questions(dry_run=True).usage.requests == 10 and not server.received
        run = pipeline.documents.write_questions()
        assert run.kept == ["How do I descale an Alpha?"]
        assert run.dropped == {"other_spans": 1, "few_parts": 1, "repeat": 1, "request_failed": 1}
        assert not any("13812345678" in request.text for request in server.received)
        assert pipeline.documents.write_questions().passages == 1  # Only the failed request is made again.

    pipeline.select()
    (item,) = pipeline.items().itertuples()
    assert (item.state, item.question_origin) == ("awaits_annotators", f"model:{NAME}")
    marks = [{"annotator": who, "spans": PARTS} for who in "abc"]
    record = {"id": item.Index, "question": item.question, "context": item.context, "annotations": marks}
    pipeline.import_files(write("marks.jsonl", json.dumps(record)))
    pipeline.release("1", valid=0, test=0)
    card = (pipeline.workspace.releases / "1/README.md").read_text("utf-8")
    assert "A language model wrote the question of 1 example" in card
    assert pipeline.releases()["1"].verify().ok
