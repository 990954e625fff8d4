"""The commands that ask a model."""

import json

import pytest
from campaign_items import add_fruit_items, annotate, fruit_item, spans_of
from scripted_model import FRUIT, NAME, ScriptedModel, set_recipe

from spanmill import Example, Pipeline
from spanmill.dataset.formats import write_examples


@pytest.fixture
def served(tmp_path):
    """A workspace that no test holds open, and its model."""
    with ScriptedModel() as server, Pipeline.create(tmp_path / "w") as pipeline:
        server.serve(pipeline.workspace.root, input_price=1, output_price=2)
        yield pipeline.workspace, server


def test_from_a_server_to_the_comparison_with_people(served, cli):
    workspace, server = served
    with workspace.writing():
        items = add_fruit_items(workspace, 8)
        for item in items[:6]:
            for person in ("ann", "bo", "cy"):
                annotate(workspace, item, person, "苹果", "香蕉", "葡萄")
    server.script = lambda request: "\x1b[2JHello" if request.passage == items[0].context else FRUIT
    model = ("annotate", "model", "-w", workspace.root)

    dry = cli(*model, "--only", "annotated", "--dry-run").out
    assert "would mark 6 items" in dry and "Cost: about" in dry and "标注说明" in dry and not server.received
    assert cli(*model, "--dry-run", "--json").json()["usage"]["requests"] == 8

    run = cli(*model, "--only", "annotated")
    assert "marked 5 of 6 items" in run.out and "not_in_context 1" in run.out and items[0].id in run.err
    assert NAME in cli("agreement", "-w", workspace.root).out

    assert "budget of 0 stops" in cli(*model, "--budget", 0).err
    rest = cli(*model, "--suggest", "--json").json()
    assert (rest["marked"], rest["suggested"], rest["set_aside"]) == (2, 2, {"not_in_context": 1})
    assert len(server.received) == 8


def test_the_judge_reads_only_the_shortlist_and_never_in_a_dry_run(served, cli, tmp_path):
    workspace, server = served
    answers = {
        "这家店卖哪些水果？": "这家店卖苹果、香蕉和葡萄，都很新鲜，价格也不贵，每天早上九点开门，周末照常营业。",
        "阳台上适合种哪些花？": "我也想知道这个问题的答案，家里的阳台空了很久，一直不知道应该怎么布置才好，求回答。",
        "哪些运动适合冬天做？": "跑步。",
    }
    rows = [json.dumps({"question": question, "answer": answer, "likes": 9}) for question, answer in answers.items()]
    (tmp_path / "answers.jsonl").write_text("\n".join(rows))
    set_recipe(workspace.root, "select", judge=True)
    server.script = lambda request: FRUIT if "苹果" in request.passage else '{"spans": []}'
    cli("import", tmp_path / "answers.jsonl", "-w", workspace.root)
    cli("annotate", "model", "--dry-run", "-w", workspace.root)
    assert not server.received

    selected = cli("select", "-w", workspace.root, "--json").json()
    assert selected["items"] == 1 and "judged_no" in str(selected["funnel"])
    assert {request.passage for request in server.received} == {*list(answers.values())[:2]}


@pytest.fixture
def splits(tmp_path):
    for name, numbers in {"train": range(4), "valid": [4], "test": [5, 6]}.items():
        items = map(fruit_item, numbers)
        examples = [Example(i.id, i.question, i.context, spans_of(i.context, "苹果", "香蕉")) for i in items]
        write_examples(examples, tmp_path / "1.0" / f"{name}.json")
    return tmp_path / "1.0"


def test_predict_writes_offsets_and_leaves_out_a_reply_that_cannot_be_read(served, splits, cli, tmp_path):
    workspace, server = served
    server.script = lambda request: FRUIT if request.passage == fruit_item(5).context else "Hello"
    run = cli("predict", "llm", splits / "test.json", "--out", tmp_path / "llm.jsonl", "-w", workspace.root)
    (line,) = map(json.loads, (tmp_path / "llm.jsonl").read_text("utf-8").splitlines())
    assert [(span["start"], span["text"]) for span in line["spans"]] == [(5, "苹果"), (8, "香蕉")]
    assert "1 of 2 replies were set aside" in run.err


def test_one_example_of_a_file_is_asked_as_in_the_whole_file(served, cli, tmp_path):
    workspace, server = served
    write_examples([Example("a", "卖什么？", "卖苹果和香蕉。", (), description="只说水果。")], tmp_path / "one.json")
    for options in (["--id", "a"], []):
        assert "香蕉" in cli("predict", "llm", tmp_path / "one.json", *options, "-w", workspace.root).out
    assert ["只说水果。" in request.text for request in server.received] == [True]


def test_benchmark_has_zero_and_few_shot_rows_whose_shots_come_from_train(served, splits, cli, tmp_path):
    workspace, server = served
    server.script = lambda request: FRUIT if len(request.body["messages"]) > 2 else '{"spans": ["苹果", "西瓜"]}'
    options = ("--models", "llm,llm:shots=2", "--no-blind", "--out", tmp_path / "out", "-w", workspace.root, "--json")
    rows = {row["name"]: row for row in cli("benchmark", splits, *options).json()["rows"]}
    zero, few = rows[f"{NAME}, zero-shot"], rows[f"{NAME}, 2-shot"]
    assert (zero["unplaced_quotes"], few["unplaced_quotes"]) == (0.5, 0)
    assert [round(row["scores"]["exact_match_f1"]["mean"]) for row in (zero, few)] == [67, 100]
    openings = str([request.body["messages"][:-1] for request in server.received])
    assert not any(fruit_item(number).context in openings for number in (4, 5, 6))
