"""What real services say and do, each played by a scripted server on loopback."""

import json
import sqlite3
from contextlib import closing

import pytest
from campaign_items import add_fruit_items
from scripted_model import FRUIT, NAME, Response, ScriptedModel, completion, error

from spanmill import Item, SpanmillError
from spanmill.annotate.llm import endpoint
from spanmill.core.store.items import add_item


def reply(text=FRUIT, ending="stop", model=None, **usage):
    response = completion(text, ending)
    response.body["usage"].update(usage)
    response.body["model"] = model
    return response


@pytest.mark.parametrize("obeys", ["max_completion_tokens", "no limit"])
def test_a_model_that_reasons_at_length_stays_within_the_budget(pipeline, workspace, server, obeys):
    add_fruit_items(workspace, 40)
    server.serve(workspace.root, input_price=1, output_price=12, concurrency=16)
    server.script = lambda request: reply(completion_tokens=request.body.get(obeys, 8000))
    run = pipeline.annotate_with_model(budget=0.5)
    spent = sum(1000 + 12 * request.body.get(obeys, 8000) for request in server.received) / 1e6
    assert run.stopped and run.usage.cost == pytest.approx(spent) and 0.3 < spent <= 0.5


def test_reasoning_that_only_the_total_counts_is_paid_for(pipeline, workspace, server):
    add_fruit_items(workspace, 1)
    server.script = lambda request: reply(total_tokens=1900)
    assert pipeline.annotate_with_model().usage.output_tokens == 900


def test_a_server_that_knows_only_the_older_limit_gets_it(pipeline, workspace, server):
    add_fruit_items(workspace, 2)
    unknown = error(422, "Extra inputs are not permitted: max_completion_tokens")
    server.script = lambda request: unknown if "max_completion_tokens" in request.body else FRUIT
    assert pipeline.annotate_with_model().marked == 2 and server.received[-1].body["max_tokens"] == 1024


@pytest.mark.parametrize("ending", ["insufficient_system_resource", "aborted"])
def test_half_a_reply_is_no_mark_and_is_asked_for_again(pipeline, workspace, server, ending):
    add_fruit_items(workspace, 1)
    server.script = lambda request: reply("- 苹果", ending)
    run = pipeline.annotate_with_model()
    assert run.marked == 0 and ending in run.set_aside[0].message and run.usage.requests == 1
    server.script = lambda request: FRUIT
    assert pipeline.annotate_with_model().placed_quotes == 2


def test_replies_of_the_first_format_are_used_unless_they_are_broken(pipeline, workspace, server):
    add_fruit_items(workspace, 2)
    server.script = lambda request: "I'm sorry."
    pipeline.annotate_with_model()
    with closing(sqlite3.connect(workspace.root / "replies.db")) as db:
        db.executescript(
            "DROP TABLE weights; PRAGMA user_version = 1; UPDATE replies SET ending = 'aborted' WHERE number = 1"
        )
    server.script = lambda request: reply(model="some-weights")
    run = pipeline.annotate_with_model()
    assert (run.usage.stored_replies, run.usage.requests, run.marked) == (1, 1, 1)


@pytest.mark.parametrize(("variable", "scheme"), [("http_proxy", "http"), ("all_proxy", "socks5")])
def test_a_local_models_passages_go_to_no_proxy(pipeline, workspace, server, monkeypatch, variable, scheme):
    add_fruit_items(workspace, 1)
    with ScriptedModel() as proxy:
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert pipeline.annotate_with_model().marked == 1
    assert (len(server.received), proxy.received) == (1, [])


def test_a_quota_for_each_minute_is_waited_out_and_an_empty_account_is_not(pipeline, workspace, server, monkeypatch):
    add_fruit_items(workspace, 2)
    server.serve(workspace.root, concurrency=1)
    quota = error(429, "You exceeded your current quota", "insufficient_quota", retry_after=0.02)
    server.script = lambda request: FRUIT if len(server.received) == 3 else quota
    monkeypatch.setattr(endpoint, "LONGEST_QUOTA_WAIT", 0.1)
    assert pipeline.annotate_with_model(limit=1).marked == 1
    with pytest.raises(SpanmillError, match=r"used up.*exceeded your current quota"):
        pipeline.annotate_with_model()


@pytest.mark.parametrize(
    "response",
    [
        Response({"error": {"type": "exceeded_current_quota_error", "message": "Your account is suspended"}}, 429),
        error(402, "Insufficient Balance"),
        error(400, "Access denied, please make sure your account is in good standing", "Arrearage"),
    ],
)
def test_an_empty_account_stops_the_run_at_once_in_the_services_words(pipeline, workspace, server, response):
    add_fruit_items(workspace, 1)
    server.script = lambda request: response
    with pytest.raises(SpanmillError, match=f"no credit left.*{response.body['error']['message']}"):
        pipeline.annotate_with_model()
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (error(400, "Content Exists Risk"), "refused"),
        (error(400, "Range of input length should be [1, 30720]"), "too_long"),
        (error(429, "Request too large for gpt on tokens per min (TPM)", "rate_limit_exceeded"), "too_long"),
    ],
)
def test_items_that_a_service_rejects_never_stop_the_run(pipeline, workspace, server, response, reason):
    add_fruit_items(workspace, 8)
    server.serve(workspace.root, concurrency=1)
    server.script = lambda request: response if len(server.received) < 8 else FRUIT
    run = pipeline.annotate_with_model()
    assert (run.reasons, run.marked) == ({reason: 7}, 1)


def test_a_thinking_model_with_no_json_mode_is_asked_without_it(pipeline, workspace, server):
    add_fruit_items(workspace, 1)
    complaint = error(400, "Json mode response is not supported when enable_thinking is true")
    server.script = lambda request: complaint if "response_format" in request.body else FRUIT
    assert pipeline.annotate_with_model().marked == 1


@pytest.mark.parametrize("tokens_read", [700, 2048])
def test_a_prompt_that_was_cut_in_silence_gives_no_mark(pipeline, workspace, server, tokens_read):
    add_item(workspace, Item("long", "What is sold?", "Figs. " + "Something entirely different follows. " * 400))
    server.script = lambda request: reply('["Figs"]', prompt_tokens=tokens_read)
    assert pipeline.annotate_with_model().reasons == {"too_long": 1}
    server.script = lambda request: reply('["Figs"]', prompt_tokens=2600)
    assert pipeline.annotate_with_model().marked == 1


@pytest.mark.parametrize(("window", "marked"), [(4096, 1), (1024, 0)])
def test_a_count_that_only_looks_like_a_full_window_costs_no_mark(pipeline, workspace, server, window, marked):
    def count(request):
        tokens = 1024 + 2 * request.body["messages"][-1]["content"].endswith("End.")
        return reply('["苹果"]', prompt_tokens=min(tokens, window))

    add_item(workspace, Item("long", "卖什么？", "苹果。" + "这里还有别的内容。" * 140))
    server.script = count
    run = pipeline.annotate_with_model()
    assert (run.marked, run.reasons["too_long"], run.usage.requests) == (marked, 1 - marked, 2)
    assert server.received[1].body["max_tokens"] == 16
    assert pipeline.annotate_with_model().usage.requests == (0 if marked else 2)


def test_new_weights_under_an_old_name_stop_the_run_until_they_are_named(pipeline, workspace, server):
    add_fruit_items(workspace, 3)
    server.script = lambda request: reply(model="spring")
    pipeline.annotate_with_model(limit=1)
    server.script = lambda request: reply(model="autumn")
    with pytest.raises(SpanmillError, match=r"came from spring.*answers as autumn.*set name"):
        pipeline.annotate_with_model()
    server.serve(workspace.root, name="the-autumn-one")
    run = pipeline.annotate_with_model()
    assert (run.model, run.marked, run.usage.stored_replies) == ("the-autumn-one", 3, 0)
    assert server.received[-1].body["model"] == NAME


@pytest.mark.parametrize(
    ("response", "marked"),
    [
        (reply(prompt_tokens=10**20), 1),
        (reply(prompt_tokens=1e999, completion_tokens=-5), 1),
        (reply(ending="\ud83d"), 0),
        (Response("[" * 100_000), 0),
        (Response(json.dumps({"error": {"message": "\ud83d"}}), 400), 0),
    ],
)
def test_an_absurd_reply_is_read_or_set_aside(pipeline, workspace, server, response, marked):
    add_fruit_items(workspace, 1)
    server.script = lambda request: response
    run = pipeline.annotate_with_model()
    assert (run.marked, len(run.set_aside)) == (marked, 1 - marked) and run.usage.input_tokens < 1000 + 1
