"""Contained passages, shared answer sentences and documents."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_text import configure, example, hanzi, release, released, take

from spanmill.core.errors import SpanmillError
from spanmill.core.records import Example, Span
from spanmill.dataset.copies.leak_groups import leak_groups
from spanmill.dataset.copies.quotations import QUOTATION, find_quotations, quotations_of
from spanmill.dataset.release.verify.leaks import Leaks

STOCK = "如果症状没有好转请及时去正规医院检查。"


def answered(name, context, answer, **fields):
    start = context.index(answer)
    return replace(example(name, context=context, **fields), spans=(Span.cut(context, start, start + len(answer)),))


def homes(workspace, version="1"):
    return {id: row["split"] for id, row in released(workspace, version).items()}


@given(st.lists(st.text("ab", min_size=20, max_size=27), min_size=1, max_size=3), st.data())
def test_the_writer_and_verify_both_find_exactly_the_passages_that_stand_in_others(parts, data):
    pieces = st.lists(st.sampled_from([*parts, "c", "A B", ", "]), min_size=1, max_size=3).map("".join)
    texts = data.draw(st.lists(pieces, min_size=2, max_size=4))
    letters = [text.lower().replace(" ", "").replace(",", "") for text in texts]
    inside = {(a, b) for a, one in enumerate(letters) for b, other in enumerate(letters) if one[23:] and one in other}
    examples = [Example(str(row), f"{row}?", text, ()) for row, text in enumerate(texts)]
    packed = quotations_of(examples)
    owners = np.flatnonzero([len(own) for own in packed])
    found = find_quotations(np.frombuffer(b"".join(packed), QUOTATION), owners, enumerate(texts))
    owned, held = zip(found.owner, found.owned, strict=True), list(zip(found.holder, found.held, strict=True))
    assert {(owner, holder) for owner, one in owned for holder, other in held if one == other} == inside
    leaks = Leaks(["context"], ids_span_splits=True)
    for split, one in zip(("train", "test"), examples, strict=False):
        leaks.add(split, one)
    kinds = {fault.kind for _, fault in leaks.faults()}
    assert bool(kinds) if inside & {(0, 1), (1, 0)} else "contained_passage" not in kinds


def test_a_contained_passage_or_a_shared_answer_sentence_links_but_a_shared_aside_does_not():
    sentence = "Rinse the filter under warm water, then let it dry."
    examples = [
        example(0),
        example(1, context=hanzi("before", 150) + hanzi("c0") + hanzi("after", 150)),
        answered(2, f"{hanzi(2)}\n1. {sentence}", "warm water"),
        example(3, context=f"{hanzi(3)}。{sentence.upper()} {hanzi('more')}"),
        example(4, context=f"{hanzi(4)}。{STOCK}"),
        example(5, context=f"{hanzi(5)}。{STOCK}"),
    ]
    assert leak_groups(examples, ["context"]) == [0, 0, 2, 2, 4, 5]


def test_boilerplate_joins_nothing_and_answers_in_it_stay_in_train(workspace, pipeline):
    contexts = [f"{hanzi(n)}。{STOCK}" for n in range(40)]
    take(
        workspace,
        [answered(n, text, "正规医院") if n < 15 else example(n, context=text) for n, text in enumerate(contexts)],
    )
    made = pipeline.release("1", valid=0.2, test=0.2)
    assert made.sizes == {"train": 24, "valid": 8, "test": 8} and made.verify().faults == []
    assert {homes(workspace)[f"e{n}"] for n in range(15)} == {"train"}


def test_a_sentence_that_holds_nearly_every_answer_cannot_be_kept_apart(workspace, pipeline):
    take(workspace, [answered(n, f"{hanzi(n)}。{STOCK}", "正规医院") for n in range(20)])
    made = pipeline.release("1")
    assert made.sizes == {"train": 16, "valid": 2, "test": 2} and made.verify().faults == []


def test_of_two_released_examples_that_share_an_answer_sentence_the_one_in_train_is_withheld(workspace, pipeline):
    take(
        workspace,
        [answered(n, f"{hanzi(n)}。{hanzi(f's{n // 2}', 20)}。", hanzi(f"s{n // 2}", 20)[:4]) for n in range(40)],
    )
    configure(workspace, release={"group_by": ["question"], "valid": 0})
    release(workspace, "1")
    configure(workspace, release={"valid": 0})
    second, before = pipeline.release("2"), homes(workspace)
    gone = before.keys() - homes(workspace, "2").keys()
    assert gone and {before[id] for id in gone} == {"train"} and second.verify().faults == []
    assert f"Withheld {len(gone)} example" in " ".join(second.notes)


@pytest.mark.parametrize("questions_join_them", [False, True])
def test_a_document_is_in_one_split(workspace, pipeline, questions_join_them):
    def question(number):
        """The last passage of each document answers the first question of the next."""
        return hanzi((number + 1) // 2 if questions_join_them and number % 10 in (0, 9) else -number - 1, 10)

    take(workspace, [example(n, question=question(n), document=f"manual-{n // 10}.pdf") for n in range(100)])
    made = pipeline.release("1")
    rows = released(workspace, "1").values()
    assert len({(row["document"], row["split"]) for row in rows}) == 10 and len(made.sizes) == 3
    assert 0 < len(made.manifest["withheld"]) <= 4 if questions_join_them else len(made) == 100
    assert made.verify().faults == []
    assert pipeline.release("2").sizes == made.sizes


def test_an_answer_in_boilerplate_does_not_bind_its_document_to_train(workspace, pipeline):
    texts = {n: {"context": f"{hanzi(n)}。{STOCK}", "document": str(n // 5)} for n in range(50)}
    take(workspace, [example(n, **own) if n % 5 else answered(n, answer="正规医院", **own) for n, own in texts.items()])
    made = pipeline.release("1")
    assert made.sizes == {"train": 40, "valid": 4, "test": 4} and made.verify().faults == []


def test_a_question_that_every_passage_has_is_withheld_from_train(workspace, pipeline):
    stock = {"question": "接下来发生了什么"}
    take(workspace, [example(n, context=hanzi(n // 5), **({} if n % 5 else stock)) for n in range(50)])
    made = pipeline.release("1")
    assert sorted(made.sizes.values()) == [4, 5, 32] and made.verify().faults == []
    assert pipeline.release("2").sizes == made.sizes


def test_one_long_document_stops_with_a_remedy_that_works(workspace):
    take(workspace, [example(n, document="manual.pdf") for n in range(20)])
    with pytest.raises(SpanmillError, match="by_document = false"):
        release(workspace, "1")
    configure(workspace, release={"by_document": False})
    assert len(release(workspace, "1")["splits"]) == 3


@settings(max_examples=10, deadline=None)
@given(st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=3, unique=True), min_size=4, max_size=12))
def test_examples_that_verify_would_charge_are_in_one_group(passages):
    texts = ["".join(f"{hanzi(number, 8 + number % 9)}。" for number in numbers) for numbers in passages]
    examples = [example(n, context=text, spans=1) for n, text in enumerate(texts)]
    groups, leaks = leak_groups(examples, ["context"]), Leaks(["context"], ids_span_splits=True)
    for row in sorted(range(len(texts)), key=groups.__getitem__):
        leaks.add(str(groups[row]), examples[row])
    is_boilerplate = any(sum(number in numbers for numbers in passages) > 3 for number in range(41))
    assert is_boilerplate or not list(leaks.faults())
