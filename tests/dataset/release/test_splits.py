from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_text import configure, example, hanzi, release, released, take

from spanmill.core.errors import SpanmillError
from spanmill.core.progress import Progress
from spanmill.core.recipe.release import ReleaseSettings
from spanmill.core.store.items import add_review
from spanmill.dataset.copies.leak_groups import NO_SPLIT, Precedence, Relation, link
from spanmill.dataset.release.notes import release_story
from spanmill.dataset.release.splits import Group, check_sizes, deal


def dealt(sizes, traits=lambda number: (None, 2), **changes):
    groups = [Group(str(number), (traits(number),) * size) for number, size in enumerate(sizes)]
    quotas = deal(groups, ReleaseSettings(**changes))
    check_sizes(Counter(group.split for group in groups for _ in group.traits), quotas, max(sizes), True, Progress())
    return groups


def sizes_of(groups):
    sizes = Counter(group.split for group in groups for _ in group.traits)
    return sizes["train"], sizes["valid"], sizes["test"]


def one_of(examples, split):
    return next(row for row in examples.values() if row["split"] == split)


@pytest.mark.parametrize(
    ("sizes", "changes", "expected"),
    [
        ([1] * 3, {}, (1, 1, 1)),
        ([1] * 20, {}, (16, 2, 2)),
        ([5] * 3, {}, (5, 5, 5)),
        ([400] + [3] * 100 + [1] * 300, {}, (800, 100, 100)),
        ([2] * 100 + [1] * 100, {"valid": 7, "test": "25%"}, (218, 7, 75)),
        ([1] * 10, {"valid": 0, "test": 0.3}, (7, 0, 3)),
    ],
)
def test_each_split_gets_its_share_or_count(sizes, changes, expected):
    assert sizes_of(dealt(sizes, **changes)) == expected


def test_subjects_and_span_counts_are_balanced():
    groups = dealt([1] * 1000, lambda number: (f"subject {number % 20}", 1 + number // 250))
    for split in ("valid", "test"):
        held = Counter(trait for group in groups if group.split == split for trait in group.traits[0])
        assert all(abs(held[f"subject {number}"] - 5) <= 1 for number in range(20))
        assert all(abs(held[spans] - 25) <= 1 for spans in range(1, 5))


def test_a_split_that_would_be_far_too_small_stops_a_first_release_and_is_told_in_a_later_one():
    with pytest.raises(SpanmillError, match=r"where 10 were asked for.*largest such group has 95"):
        dealt([95] + [1] * 5)
    warnings, progress = [], Progress()
    progress.warn = warnings.append
    check_sizes(Counter(train=95, valid=2, test=3), {"train": 80, "valid": 10, "test": 10}, 95, False, progress)
    assert len(warnings) == 2


def test_a_split_with_room_for_no_large_group_is_topped_up():
    assert sizes_of(dealt([30, 30, 30, 30, 1])) in ((60, 31, 30), (60, 30, 31), (61, 30, 30))


def test_another_seed_deals_otherwise():
    assert dealt([1] * 50) == dealt([1] * 50) != dealt([1] * 50, seed=1)


@pytest.mark.parametrize(("sizes", "changes"), [([1, 1], {}), ([50, 50], {}), ([1] * 10, {"test": 500})])
def test_too_few_examples_or_groups_are_refused_with_the_cure(sizes, changes):
    with pytest.raises(SpanmillError, match=r"Too few examples.*--valid 0 --test 0"):
        dealt(sizes, **changes)


@pytest.mark.parametrize("size", [-1, 1.5, 1.0, "100%", "half", True, "nan", "inf", [1]])
def test_a_size_is_a_share_or_a_count(size):
    with pytest.raises(ValueError, match="give a share below 1"):
        ReleaseSettings(valid=size)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(1, 8), st.integers(1, 8), st.sampled_from([NO_SPLIT, 0, 2]), st.booleans()), min_size=1
    )
)
def test_only_published_examples_share_a_text_across_splits(rows):
    questions, contexts, fixed, published = map(np.array, zip(*rows, strict=True))
    published &= fixed != NO_SPLIT
    precedence = np.where(published, Precedence.PUBLISHED, Precedence.NEW).astype(np.uint8)
    linked = link(
        [Relation.of_keys(questions), Relation.of_keys(contexts)],
        np.ones(len(rows), bool),
        fixed.astype(np.int8),
        precedence,
    )
    assert not published[list(linked.withheld)].any()
    kept = [row for row in range(len(rows)) if row not in linked.withheld]
    assert all(fixed[row] in (NO_SPLIT, linked.fixed[row]) for row in kept)
    for one, other in combinations(kept, 2):
        if (questions[one] == questions[other] or contexts[one] == contexts[other]) and not published[
            [one, other]
        ].all():
            assert linked.fixed[one] == linked.fixed[other]
            assert linked.fixed[one] != NO_SPLIT or linked.groups[one] == linked.groups[other]


def test_shared_and_near_copied_texts_stay_together(workspace):
    for n in range(15):
        question, context = hanzi(f"shared {n}", 16), hanzi(f"copied {n}")
        take(
            workspace,
            [example(f"{n}a", question=question), example(f"{n}b", question=question + "吃", context=context)],
        )
        take(workspace, [example(f"{n}c", context=context + "望采纳")])
    release(workspace, "1")
    examples = released(workspace, "1")
    assert all(len({examples[f"e{n}{part}"]["split"] for part in "abc"}) == 1 for n in range(15))
    assert len({row["split"] for row in examples.values()}) == 3


def test_an_example_keeps_its_split_as_the_data_grows_and_settings_change(workspace):
    take(workspace, map(example, range(30)))
    release(workspace, "1")
    take(workspace, map(example, range(30, 100)))
    configure(workspace, release={"seed": 5, "test": 0.2})
    manifest = release(workspace, "2")
    first, second = released(workspace, "1"), released(workspace, "2")
    assert all(second[id] == row for id, row in first.items())
    assert [counts["examples"] for counts in manifest["splits"].values()] == [70, 10, 20]
    assert manifest["previous"] == "1"


def test_only_the_example_that_would_link_two_splits_is_withheld(workspace):
    take(workspace, map(example, range(20)))
    release(workspace, "1")
    train, test = (one_of(released(workspace, "1"), split) for split in ("train", "test"))
    bridge = example("bridge", question=train["question"], context=test["context"] + "望采纳")
    take(workspace, [bridge, example("x", question=train["question"]), example("y", context=test["context"])])
    for version in "23":
        assert release(workspace, version)["withheld"] == [{"id": "ebridge", "splits": ["test", "train"]}]
    examples = released(workspace, "3")
    assert (examples["ex"]["split"], examples["ey"]["split"], len(examples)) == ("train", "test", 22)
    assert "would link them" in release_story(workspace, "ebridge")[0]


def test_released_examples_that_come_to_be_linked_leave_test_whole_and_train_without_its_copy(workspace, pipeline):
    take(workspace, [example(n, question=hanzi(n // 2, 10)) for n in range(40)])
    configure(workspace, release={"group_by": ["context"]})
    release(workspace, "1")
    configure(workspace)
    second = pipeline.release("2")
    before, after = released(workspace, "1"), released(workspace, "2")
    gone = [row for id, row in before.items() if id not in after]
    assert "train" in {row["split"] for row in gone} and all(after[id] == before[id] for id in after)
    assert all(row["split"] != "test" for row in gone) and second.verify().ok
    assert len(second.manifest["changes"]["removed"]) == len(second.manifest["withheld"]) == len(gone)


def test_a_test_example_that_has_left_still_keeps_its_copies_out_of_train(workspace):
    take(workspace, map(example, range(20)))
    release(workspace, "1")
    gone = one_of(released(workspace, "1"), "test")
    add_review(workspace, gone["id"], "adjudication", False, "dee")
    take(workspace, [example("copy", context=gone["context"] + "望采纳")])
    configure(workspace, release={"test": 1})
    release(workspace, "2")
    assert released(workspace, "2")["ecopy"]["split"] == "test"


def test_a_models_examples_enter_only_train(workspace):
    take(workspace, map(example, range(10)))
    release(workspace, "1")
    test = one_of(released(workspace, "1"), "test")
    take(workspace, [example(f"m{n}", origin="model") for n in range(40)])
    take(workspace, [example("leak", context=test["context"], origin="model")])
    manifest = release(workspace, "2")
    assert [counts["examples"] for counts in manifest["splits"].values()] == [48, 1, 1]
    assert [row["id"] for row in manifest["withheld"]] == ["eleak"]


def test_a_models_examples_alone_can_be_released_as_train(workspace):
    take(workspace, [example(n, origin="model") for n in range(10)])
    configure(workspace, release={"valid": 0, "test": 0})
    assert list(release(workspace, "1")["splits"]) == ["train"]


def test_one_question_for_all_can_be_split_by_context(workspace):
    take(workspace, [example(n, question="哪些话表达了观点") for n in range(10)])
    with pytest.raises(SpanmillError, match="group_by"):
        release(workspace, "1")
    configure(workspace, release={"group_by": ["context"]})
    assert len(release(workspace, "1")["splits"]) == 3
