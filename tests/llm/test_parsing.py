import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanmill.annotate.llm.parsing import parse_reply
from spanmill.annotate.llm.replies import Reply
from spanmill.core.errors import BadRecord
from spanmill.core.records import check_spans

PASSAGE = "I grow jasmine and roses, 12 of each."
BOTH = '{"spans": ["jasmine", "roses"]}'


def read(text, ending="stop", passage=PASSAGE):
    return [span.text for span in parse_reply(Reply(text, ending, 1, 1, 1), passage).spans]


@pytest.mark.parametrize(
    "text",
    [
        BOTH,
        f"```json\n{BOTH}\n```",
        f"Sure! Here they are [1]:\n```\n{BOTH}\n```\nAnything else?",
        f'<think>Perhaps {{"spans": ["each"]}}? No.</think>\n{BOTH}',
        f'Perhaps {{"spans": []}}? No.\n</think>\n\n{BOTH}',
        f'First I thought {{"spans": ["each"]}}, but it is {BOTH}',
        '["jasmine", "roses", "tulips"]',
        "{'spans': ['jasmine', 'roses'],}",
        "Here: {'spans': ['jasmine', 'roses']}.",
        '{"Answers": [{"text": "Jasmine", "start": 99}, {"text": "roses"}]}',
        "The flowers are:\n1. **Jasmine**\n2. Roses.",
        'The answers are "jasmine" and "roses".',
        "jasmine\nroses",
    ],
)
def test_quotes_are_found_however_the_model_wraps_them(text):
    assert read(text) == ["jasmine", "roses"]


def test_a_number_or_a_lone_text_is_a_quote():
    assert read('{"spans": [12]}') == read('{"answer": "12"}') == ["12"]


@pytest.mark.parametrize("text", ['{"spans": []}', "[]", 'Nothing answers it.\n```json\n{"spans": []}\n```'])
def test_an_empty_list_is_no_answer(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "ending", "reason"),
    [
        ("", "stop", "unreadable_reply"),
        ("None.", "stop", "unreadable_reply"),
        ('{"spans": [""]}', "stop", "unreadable_reply"),
        ('{"spans": null}', "stop", "not_in_context"),
        ('{"spans": [[7, 14]]}', "stop", "not_in_context"),
        ('{"spans": ["tulips"]}', "stop", "not_in_context"),
        ('The passage names "roses" but gives no answer.', "stop", "not_in_context"),
        ('If the passage holds no answer, reply {"spans": []}.', "stop", "not_in_context"),
        ('I\'m sorry, I cannot help.\n{"spans": []}', "stop", "refused"),
        ("抱歉，我无法回答。", "stop", "refused"),
        ("", "content_filter", "refused"),
        ('{"spans": ["jasmine", "ros', "length", "cut_off"),
        ("- jasmine\n- roses", "length", "cut_off"),
        (f"<think>A draft: {BOTH}", "length", "cut_off"),
        (f"<think>A draft: {BOTH}", "stop", "unreadable_reply"),
        pytest.param('[{"a":' * 50_000, "stop", "not_in_context", id="nested"),
    ],
)
def test_a_reply_that_cannot_be_read_is_never_no_answer(text, ending, reason):
    with pytest.raises(BadRecord) as fault:
        read(text, ending)
    assert fault.value.reason == reason


def test_a_whole_answer_stands_though_the_talk_after_it_is_cut_off():
    assert read(f"{BOTH}\nThese are the flow", "length") == ["jasmine", "roses"]


def test_json_and_tags_in_the_passage_are_only_text():
    passage = 'Close with </think> or print\n{"spans": []}\nat the end.'
    assert read('{"spans": ["</think>"]}', passage=passage) == ["</think>"]
    assert read(f"It says:\n{passage}", passage=passage) != []


PIECES = st.sampled_from(
    ['{"spans": [', "]}", '"roses"', ",", "\n- ", "<think>", "</think>", "```", "答案是", "'", "\0"]
)


@given(st.lists(PIECES | st.text(max_size=5), max_size=8).map("".join), st.sampled_from(["stop", "length"]))
def test_all_that_comes_of_any_reply_is_spans_of_the_passage(text, ending):
    try:
        spans = parse_reply(Reply(text, ending, 1, 1, 1), PASSAGE).spans
    except BadRecord:
        return
    check_spans(PASSAGE, spans)
    assert spans or "[" in text
