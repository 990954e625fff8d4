"""Requests, against a scripted server on loopback."""

import socket
import subprocess
import threading
from collections import Counter

import pytest
from campaign_items import add_fruit_items
from scripted_model import FRUIT, NAME, Response, ScriptedModel, completion, error, set_recipe

from spanmill import Item, Pipeline, SpanmillError
from spanmill.core.store.items import add_item
from spanmill.core.store.suggestions import model_marks


def test_nothing_is_sent_until_the_recipe_names_an_address(pipeline, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    with pytest.raises(SpanmillError, match=r"Under \[llm\].*set url"):
        pipeline.annotate_with_model()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "127.0.0.1:8000"}, "whole address"),
        ({"url": "http://me:secret@127.0.0.1/v1"}, "SPANMILL_LLM_KEY"),
        ({"budget": 1}, "needs input_price"),
        ({"request": {"stream": True}}, "remove stream"),
    ],
)
def test_a_wrong_setting_is_named(pipeline, workspace, settings, message):
    set_recipe(workspace.root, "llm", **settings)
    with pytest.raises(SpanmillError, match=message):
        pipeline.annotate_with_model()


def test_only_masked_text_and_our_own_key_go_out(pipeline, workspace, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "another-account")
    monkeypatch.setenv("SPANMILL_LLM_KEY", "our-key")
    set_recipe(workspace.root, "privacy", mask=False)
    (workspace.root / "guidelines.md").write_text("Mark telephone numbers. Ask lead@example.org.")
    context = "😀 Ring 13812345678 or visit."
    add_item(workspace, Item("one", "How do I reach ann@example.org?", context, description="I tried 13987654321."))
    server.script = lambda request: '{"spans": ["ring ***********", "visit"]}'
    pipeline.annotate_with_model()

    (request,) = server.received
    assert "Mark telephone numbers" in request.text and "I tried" in request.text
    assert not any(detail in request.text for detail in ("@example.org", "13812345678", "13987654321"))
    assert request.headers["authorization"] == "Bearer our-key" and "another-account" not in str(request.headers)
    assert request.body["response_format"]["type"] == "json_schema"
    ((_, spans),) = model_marks(workspace, NAME)
    assert [span.text for span in spans] == ["Ring 13812345678", "visit"]
    assert not any(b"our-key" in path.read_bytes() for path in workspace.root.iterdir() if path.is_file())


def test_requests_run_together(pipeline, workspace, server):
    add_fruit_items(workspace, 8)
    together = threading.Barrier(4, timeout=30)
    server.script = lambda request: (together.wait(), FRUIT)[1]
    assert pipeline.annotate_with_model().marked == 8


def test_a_rate_limit_is_waited_out(pipeline, workspace, server):
    add_fruit_items(workspace, 3)
    server.serve(workspace.root, concurrency=1)
    server.script = lambda request: FRUIT if len(server.received) > 1 else error(429, "Slow down", retry_after=1.5)
    assert pipeline.annotate_with_model().marked == 3
    assert len(server.received) == 4 and server.received[1].at - server.received[0].at >= 1.5


def test_fields_that_the_server_rejects_are_left_out_from_then_on(pipeline, workspace, server):
    def fussy(request):
        complaints = {
            "response_format": "response_format json_schema is unavailable",
            "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            "temperature": "Unsupported value: 'temperature' does not support 0",
        }
        return next((error(400, said) for name, said in complaints.items() if name in request.body), FRUIT)

    add_fruit_items(workspace, 3)
    server.serve(workspace.root, concurrency=1, request={"reasoning_effort": "low"})
    server.script = fussy
    assert pipeline.annotate_with_model().marked == 3
    assert len(server.received) == 3 + 3
    assert server.received[-1].body.keys() == {"model", "messages", "max_completion_tokens", "reasoning_effort"}


def test_one_bad_reply_does_not_stop_the_run_and_is_not_paid_for_again(pipeline, workspace, server):
    items = add_fruit_items(workspace, 7)
    replies = [
        completion(None, refusal="No."),
        completion('{"spans": ["苹', "length"),
        completion("Fruit \ud83d is good for you."),
        error(400, "This model's maximum context length is 8 tokens"),
        Response("<html>Welcome</html>"),
        completion([{"type": "text", "text": FRUIT}]),
        '{"spans": []}',
    ]
    by_passage = {item.context: reply for item, reply in zip(items, replies, strict=True)}
    server.script = lambda request: by_passage[request.passage]
    run = pipeline.annotate_with_model()
    assert run.reasons == Counter(["refused", "cut_off", "not_in_context", "too_long", "request_failed"])
    assert {item.id: len(spans) for item, spans in model_marks(workspace, NAME)} == {items[5].id: 2, items[6].id: 0}

    server.received.clear()
    server.script = lambda request: FRUIT
    assert pipeline.annotate_with_model().usage.stored_replies == 3
    assert {request.passage for request in server.received} == {items[3].context, items[4].context}

    server.received.clear()
    server.serve(workspace.root, max_reply_tokens=2000)
    assert pipeline.annotate_with_model().marked == 1
    assert [request.passage for request in server.received] == [items[1].context]


def test_a_passing_fault_is_tried_again(pipeline, workspace, server):
    add_fruit_items(workspace, 1)
    server.script = lambda request: FRUIT if len(server.received) > 2 else error(503, "Loading", retry_after=0.01)
    assert pipeline.annotate_with_model().marked == 1


def test_a_slow_reply_is_not_asked_for_twice(pipeline, workspace, server):
    add_fruit_items(workspace, 1)
    server.serve(workspace.root, timeout=0.2)
    done = threading.Event()
    server.script = lambda request: (done.wait(30), FRUIT)[1]
    (fault,) = pipeline.annotate_with_model().set_aside
    done.set()
    assert "raise timeout" in fault.message and len(server.received) <= 1


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "Wrong key: our-key"), r"Wrong key: \*\*\*.*SPANMILL_LLM_KEY"),
        (error(404, "No such model"), "Check model and url"),
        (error(429, "Daily limit", retry_after=86400), "limit is used up"),
        (error(400, "Pinned to another model"), "5 requests in a row.*Pinned"),
    ],
)
def test_a_fault_of_the_server_stops_the_run_and_keeps_its_work(
    pipeline, workspace, server, monkeypatch, response, message
):
    monkeypatch.setenv("SPANMILL_LLM_KEY", "our-key")
    add_fruit_items(workspace, 40)
    server.serve(workspace.root, concurrency=1)
    server.script = lambda request: FRUIT if len(server.received) <= 2 else response
    with pytest.raises(SpanmillError, match=message):
        pipeline.annotate_with_model()
    assert len(list(model_marks(workspace, NAME))) == 2 and len(server.received) < 15


@pytest.mark.slow
def test_a_server_that_is_down_is_named(pipeline, workspace):
    add_fruit_items(workspace, 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        set_recipe(workspace.root, "llm", url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", model=NAME)
        with pytest.raises(SpanmillError, match=r"cannot be reached.*Start the server"):
            pipeline.annotate_with_model()


def test_a_dry_run_sends_nothing_and_a_budget_is_never_passed(pipeline, workspace, server):
    add_fruit_items(workspace, 30)
    server.serve(workspace.root, input_price=100, output_price=1000, max_reply_tokens=50)
    estimate = pipeline.estimate_model_run()
    assert (estimate.usage.requests, server.received) == (30, [])
    assert 0 < estimate.usage.cost < estimate.most_cost

    first = pipeline.annotate_with_model(budget=2)
    assert first.usage.cost == pytest.approx(0.11 * len(server.received)) and 1.5 < first.usage.cost <= 2
    assert "budget" in first.stopped and first.left == 30 - first.marked == pipeline.estimate_model_run().items
    assert pipeline.annotate_with_model().marked == first.left and len(server.received) == 30


def test_the_same_text_under_two_ids_is_asked_once(pipeline, workspace, server):
    for id in "ab":
        add_item(workspace, Item(id, "卖什么？", "卖苹果和香蕉。"))
    run = pipeline.annotate_with_model()
    assert (run.marked, run.usage.requests, len(server.received)) == (2, 1, 1)


@pytest.mark.slow
def test_a_kill_repeats_no_request_that_was_answered(tmp_path, command):
    answered, lock, stuck, killed = [], threading.Lock(), threading.Semaphore(0), threading.Event()

    def eleven_then_hang(request):
        with lock:
            if killed.is_set() or len(answered) < 11:
                answered.append(request.passage)
                return FRUIT
        stuck.release()
        killed.wait(120)
        return FRUIT

    with ScriptedModel() as server, Pipeline.create(tmp_path) as pipeline:
        with pipeline.workspace.writing():
            items = add_fruit_items(pipeline.workspace, 30)
        server.serve(tmp_path, concurrency=3)
        server.script = eleven_then_hang
        with subprocess.Popen([command, "annotate", "model", "-w", tmp_path]) as process:
            hanging = [stuck.acquire(timeout=100) for _ in range(3)]
            with pipeline.workspace.writing():  # A run in progress keeps no other command out.
                process.kill()
        killed.set()
        assert all(hanging) and len(answered) == 11
        pipeline.annotate_with_model()
        assert sorted(answered) == sorted(item.context for item in items)
        assert len(list(model_marks(pipeline.workspace, NAME))) == 30
