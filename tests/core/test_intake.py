from dataclasses import replace

import pytest

from spanmill.core.records import AnnotatedItem, Annotation, Answer, Example, Item, Span, Thread
from spanmill.core.store.annotations import add_annotation, annotated_items
from spanmill.core.store.intake import Intake
from spanmill.core.store.items import add_item
from spanmill.core.store.set_aside import set_aside_records
from spanmill.core.store.threads import PackedThreads, add_threads
from spanmill.core.workspace import Workspace

ITEM = Item("fruit", "有哪些水果", "苹果和梨")
APPLE = Span(0, 2, "苹果")
MARKED = AnnotatedItem(ITEM, (Annotation("first", (APPLE,)), Annotation("second")))
THREAD = Thread("有哪些水果", (Answer("苹果", 5), Answer("苹果", 1)), key="site:1")


def take(workspace, *records, gold=False):
    intake = Intake(workspace, gold)
    intake.take(records, "input")
    return intake


def test_taking_records_in_twice_adds_nothing(workspace):
    records = (THREAD, MARKED, Example("pear", "哪个甜", "梨", (Span(0, 1, "梨"),)))
    first = take(workspace, *records)
    assert first.added == {"threads": 1, "answers": 2, "items": 1, "annotations": 2, "examples": 1}
    before = list(workspace.db.iterdump())
    second = take(workspace, *records)
    assert (second.added, second.repeats) == ({}, 5)
    assert list(workspace.db.iterdump()) == before


def test_an_id_that_names_another_text_is_set_aside_whole(workspace):
    other = replace(MARKED, item=replace(ITEM, context="苹果和桃"))
    intake = take(workspace, MARKED, other)
    assert intake.reasons == {"id_taken": 1}
    assert [record.item for record in annotated_items(workspace)] == [ITEM]
    assert "苹果和桃" in next(set_aside_records(workspace)).content


def test_half_a_character_is_set_aside_and_the_rest_goes_in(workspace):
    intake = take(workspace, Example("broken", "问", "答\ud83d", ()), MARKED)
    assert intake.reasons == {"broken_character": 1}
    assert intake.added["annotations"] == 2


def test_a_selected_item_can_be_made_gold(workspace):
    take(workspace, MARKED)
    take(workspace, Example(ITEM.id, ITEM.question, ITEM.context, (APPLE,)), gold=True)
    assert workspace.db.execute("SELECT state FROM items").fetchall() == [("gold",)]


def test_the_pages_of_a_thread_are_joined(workspace):
    add_threads(workspace, [THREAD], page="one")
    added = add_threads(workspace, [replace(THREAD, answers=(Answer("梨"),))], page="two")
    assert (added["threads"], added["answers"]) == (0, 1)


def test_parsing_a_page_again_supersedes_changed_text_and_keeps_it(workspace):
    add_threads(workspace, [replace(THREAD, answers=(Answer("苹果 展开"), Answer("梨")))], page="one")
    add_threads(workspace, [replace(THREAD, answers=(Answer("苹果"), Answer("梨")))], page="one")
    stored = dict(workspace.db.execute("SELECT text, superseded FROM answers"))
    assert stored == {"苹果 展开": 1, "梨": 0, "苹果": 0}


def marked_by(workspace, name, span, source):
    item = Item("q", "What?", "Apples and pears.")
    add_item(workspace, item)
    return add_annotation(workspace, item, Annotation(name, (Span.cut(item.context, *span),)), source)


def current_texts(workspace):
    return [one.spans[0].text for annotated in annotated_items(workspace) for one in annotated.annotations]


@pytest.mark.parametrize("files", [("monday", "tuesday", "wednesday"), ("latest",) * 3])
def test_a_return_to_an_earlier_answer_counts(workspace, files):
    for span, file in zip([(0, 6), (11, 16), (0, 6)], files, strict=True):
        assert marked_by(workspace, "a", span, file)
    assert current_texts(workspace) == ["Apples"]


def test_an_old_file_that_comes_again_changes_nothing(workspace):
    marked_by(workspace, "a", (0, 6), "monday")
    marked_by(workspace, "a", (11, 16), "tuesday")
    assert not marked_by(workspace, "a", (0, 6), "monday")
    assert current_texts(workspace) == ["pears"]


@pytest.mark.parametrize("names", [("Émile", "émile"), ("ＡＮＮ", "ann"), ("ann", " ＡＮＮ")])
def test_names_that_differ_in_case_or_width_are_one_person(workspace, names):
    assert [marked_by(workspace, name, (0, 6), "marks") for name in names] == [True, False]


def test_packs_of_threads_store_what_single_threads_do(workspace, tmp_path):
    # Threads come again within a statement and in later ones, and some have no answers.
    threads = [
        Thread(f"问{n % 170}", tuple(Answer(f"答{at % 2}", n if n % 3 else None) for at in range(n % 4)))
        for n in range(450)
    ]
    query = "SELECT * FROM answers JOIN threads ON threads.number = thread ORDER BY answers.number"
    packed = take(workspace, PackedThreads.of(threads[:100]), PackedThreads.of(threads[100:]))
    with Workspace.create(tmp_path / "other", workspace.recipe) as other:
        single = Intake(other)
        for thread in threads:
            single.take([thread], "input")
        assert (packed.added, packed.repeats) == (single.added, single.repeats)
        assert list(workspace.db.execute(query)) == list(other.db.execute(query))


def test_a_key_given_after_packing_makes_the_same_ids():
    first, last = Thread("求助", (Answer("梨"),)), Thread("求助", (Answer("桃"),))
    packed = PackedThreads.of([first, replace(THREAD, key=""), last])
    packed.set_key(1, THREAD.key)
    assert packed == PackedThreads.of([first, THREAD, last])


def test_work_that_comes_under_an_address_and_under_an_account_is_one_persons(workspace):
    work = Annotation("ann@example.org", (APPLE,), seconds=4.5, made_at="2024-01-02T10:11:12.131415Z")
    names = ("ann@example.org", "user-3", "bo@example.org")
    added = [take(workspace, AnnotatedItem(ITEM, (replace(work, annotator=name),))).added for name in names]
    assert [counts["annotations"] for counts in added] == [1, 0, 1]


def test_several_versions_in_one_batch_end_as_if_they_came_one_by_one(workspace):
    versions = [AnnotatedItem(ITEM, (Annotation("a", spans),)) for spans in ((APPLE,), (), (), (APPLE,))]
    assert take(workspace, *versions).added["annotations"] == 3
    assert current_texts(workspace) == ["苹果"]
