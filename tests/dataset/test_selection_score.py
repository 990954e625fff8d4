"""The recipe `lists`: the score, the budget, the judge, checks, learning, and looking at what they did."""

import io
import json
import math
import random
import shutil
import sqlite3
from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import EntryPoint

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_text import configure, hanzi, take, thread
from playwright.sync_api import sync_playwright

from spanmill import Pipeline
from spanmill.core import plug_ins, schema
from spanmill.core.errors import SpanmillError
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.records import AnnotatedItem, Annotation, Answer, Item, Span, Thread, item_id
from spanmill.core.store.answers import StoredAnswer
from spanmill.core.store.decisions import item_scores
from spanmill.dataset.selection import own_functions
from spanmill.dataset.selection.record import Refit, StoredSelection, selection_funnel
from spanmill.dataset.selection.samples import answer_story
from spanmill.dataset.selection.score import CUES, LANGUAGES, built_in_weights
from spanmill.dataset.selection.score.corpus import Corpus
from spanmill.dataset.selection.score.cues import find_cues, probability
from spanmill.dataset.selection.score.questions import classify_question
from spanmill.dataset.selection.select import select
from spanmill.dataset.selection.wording import how_chosen

PACKING = "去露营要带帐篷、睡袋、防潮垫和头灯。另外，夜里很冷，还要带一件厚外套，最后别忘了驱蚊水和垃圾袋。"
PROSE = "我去年秋天去露营的时候天气一直很好所以整个周末都过得非常愉快，回来以后心情也跟着好了很长一段日子。"
GEAR = "For camping you need a tent, a sleeping bag, a stove and a torch. Also pack a warm coat, such as a fleece."


@pytest.fixture
def lists(tmp_path):
    with Pipeline.create(tmp_path / "lists", "lists", progress=SILENT) as pipeline:
        yield pipeline


NO_CORPUS = Corpus.of([], [])


def scores(answers, corpus=NO_CORPUS):
    return probability(find_cues(answers, corpus).log_odds(built_in_weights())).tolist()


def score(question, text, corpus=NO_CORPUS, **fields):
    return scores([StoredAnswer(0, "", question, text, **fields)], corpus)[0]


def listing(name, question, members=6):
    """An answer that is about the question and lists some things, in words that no other answer has."""
    return Answer(f"{question[:6]}{hanzi(name, 70)}。" + "、".join(hanzi(f"{name}-{n}", 3) for n in range(members)))


def asking(name, members=6, answers=1, subject=None, frame="有哪些"):
    question = hanzi(f"q{name}", 6) + frame
    return Thread(question, tuple(listing(f"{name}/{n}", question, members) for n in range(answers)), subject=subject)


def annotate(pipeline, marked, kind="person"):
    """Three annotators agree on this many spans in each thread's first answer."""
    records = []
    for asked, count in marked:
        text = asked.answers[0].text
        spans = tuple(Span.cut(text, 6 * n, 6 * n + 3) for n in range(count))
        annotations = tuple(Annotation(f"{kind} {name}", spans, kind=kind) for name in "abc")
        records.append(AnnotatedItem(Item(item_id(asked.question, text), asked.question, text), annotations))
    take(pipeline.workspace, records)


def kept(pipeline):
    assert not any(step.unaccounted for step in selection_funnel(pipeline.workspace))
    return pipeline.sample_answers(10_000, reason="kept")


@pytest.mark.parametrize(
    ("kind", "questions"),
    [
        ("several", ["杭州有哪些景点", "谁能介绍几本书", "which countries border peru?", "what are the planets"]),
        ("what", ["求问流感的病原体是什么", "请问流感的病原体是什么"]),
        ("advice", ["男朋友生日送什么", "洗衣机什么牌子好", "有没有好听的英文歌", "what should i pack?"]),
        ("way", ["红烧肉的做法", "北京三日游攻略", "how do i descale a kettle?"]),
        ("aspects", ["辛亥革命的意义", "side effects of aspirin"]),
        ("difference", ["猫和狗有何区别", "difference between stock and broth"]),
        ("cause", ["电脑蓝屏是什么原因", "why is the sky blue?"]),
        ("makers", ["who sang under pressure"]),
        ("members", ["适合夏天听的歌", "rivers of france"]),
        ("double", ["门票多少钱?坐几路车?", "who built it and when did it open?"]),
        ("opinion", ["这所学校怎么样", "is a juicer worth it?"]),
        ("yes_no", ["无论如何都要去吗", "套餐包括早饭吗", "can i freeze beans?"]),
        ("meaning", ["彘怎么读", "what is a roux?"]),
        ("single", ["黄山属于哪个省", "which team scored first?"]),
        ("name", ["围城的作者是谁", "他后来被称为什么", "what is the name of the man who sells hats?"]),
    ],
)
def test_a_question_has_the_kind_of_what_it_asks_for(kind, questions):
    assert [classify_question(question).kind for question in questions] == [kind] * len(questions)


def test_every_cue_has_a_weight_of_its_sign():
    weights = built_in_weights()
    assert list(weights) == [f"{language}.{cue}" for language in LANGUAGES for cue in CUES]
    assert all(weight * CUES[name[3:]].sign >= 0 for name, weight in weights.items())


def test_both_the_question_and_the_answer_count():
    assert score("露营要带什么", PACKING) > 0.6
    assert score("What do I need for camping?", GEAR) > 0.5
    assert score("露营要带帐篷吗", PACKING) < 0.3
    assert score("Do I need a tent for camping?", GEAR) < 0.5
    assert score("如何露营", PROSE) < 0.5 < score("如何露营", PACKING)


def test_a_list_that_answers_another_question_is_dropped():
    assert score("考研要买哪些书", PACKING) < 0.5 < score("露营要带哪些东西", PACKING)
    assert score("Which rivers cross Peru?", GEAR) < 0.5 < score("Which things are needed for camping?", GEAR)


def test_a_word_that_every_answer_has_does_not_make_one_relevant():
    corpus = Corpus.of([hanzi(n, 8) for n in range(200)], [f"露营{hanzi(n, 50)}" for n in range(200)])
    assert score("露营要买哪些保险", PACKING, corpus) < 0.5 < score("露营要带哪些帐篷", PACKING, corpus)
    assert score("露营要买哪些保险", PACKING) > 0.5


@pytest.mark.parametrize(
    "points",
    ["1. {}\n2. {}\n3. {}", "（1）{}（2）{}（3）{}", "①{}②{}③{}", "第一，{}。第二，{}。第三，{}。", "- {}\n- {}\n- {}"],
)
def test_numbered_points_count_however_they_are_written(points):
    steps = [f"露营{hanzi(n, 40)}。" for n in range(3)]
    assert score("如何露营", points.format(*steps)) > 0.5 > score("如何露营", "".join(steps))


def test_decimals_and_wrapped_lines_are_no_list():
    plain = "露营的帐篷重约1.5公斤而睡袋2.25公斤并且3.5元一天，" * 3
    assert score("如何露营", plain.replace("，", "，\n")) < 0.5


def test_advertising_lowers_the_score():
    assert score("露营要带什么", PACKING + "加微信免费领取") < 0.5


@pytest.mark.parametrize(
    ("frame", "advice"),
    [
        ("{}怎么办", "平时多吃苹果、香蕉、橙子、白菜、萝卜等，另外不要熬夜，避免劳累，还要保持好心情。"),
        ("What should I do about {}?", " Also try rest, fresh air, water and sleep, such as a nap, or keep a diary."),
    ],
)
def test_a_list_in_a_sentence_that_recurs_counts_for_nothing(frame, advice):
    def own(n):
        words = [f"{'abcdefgh'[n]}{letter}word" for letter in "bcdfghklmnpqrstv"]
        return (hanzi(n, 90) + "。") if "怎" in frame else " ".join(words * 3) + "."

    questions, texts = [frame.format(own(n)[:6]) for n in range(8)], [own(n) + advice for n in range(8)]
    corpus = Corpus.of(questions, texts)
    assert score(questions[0], texts[0], corpus) <= score(questions[0], own(0), corpus) < 0.5
    assert score(questions[0], texts[0], Corpus.of(questions[:2], texts[:2])) > 0.5


def test_copies_of_one_answer_do_not_make_it_boilerplate(lists):
    take(
        lists.workspace,
        [Thread(f"露营要带什么{ending}", (Answer(PACKING),)) for ending in ("", "装备", "东西", "物品")],
    )
    assert lists.select().items == 1


@pytest.mark.parametrize("language", ["zh", "en"])
def test_an_answer_that_was_spun_with_synonyms_is_a_copy(lists, language):
    chance, joint = random.Random(0), "" if language == "zh" else " "

    def word():
        return hanzi(chance.random(), 2) if language == "zh" else "".join(chance.choices("bcdfghklmnprtaeiou", k=5))

    words = [word() for _ in range(80)]
    spun = [word() if place % 4 == 1 else same for place, same in enumerate(words)]
    other_number = [*(word() if place % 4 == 3 else same for place, same in enumerate(words)), "365"]
    texts = [joint.join(text) for text in (words, spun, other_number, [*words[:36], *(word() for _ in range(44))])]
    take(lists.workspace, [thread(n, text) for n, text in enumerate(texts)])
    configure(lists.workspace, "lists", select={"min_score": 0})
    assert {step.name: step.dropped for step in lists.select().funnel}["copies"] == {"spun_copy": 1}
    configure(lists.workspace, "clean")
    assert lists.select().items == 4


def test_traditional_chinese_scores_as_simplified():
    traditional = "去露營要帶帳篷、睡袋、防潮墊和頭燈。另外，夜裡很冷，還要帶一件厚外套，最後別忘了驅蚊水和垃圾袋。"
    assert score("露營要帶什麼", traditional) == score("露营要带什么", PACKING)


def test_the_description_speaks_only_for_a_vague_title():
    body = "It is my first trip, which is next week. What things do I need for camping?"
    assert score("Help!", GEAR) < 0.5 < score("Help!", GEAR, description=body)
    assert score("Is camping gear heavy?", GEAR, description=body) == score("Is camping gear heavy?", GEAR)


@given(st.lists(st.tuples(st.text(), st.text(), st.none() | st.integers(-(2**63), 2**63 - 1)), max_size=4))
def test_any_text_has_a_score_that_its_batch_does_not_change(rows):
    answers = [StoredAnswer(0, "", question, text, likes=likes) for question, text, likes in rows]
    together = scores(answers)
    assert together == [scores([answer])[0] for answer in answers]
    assert all(0 <= value <= 1 for value in together)


def test_lists_needs_no_likes_and_explains_itself(lists):
    take(lists.workspace, [Thread("露营要带什么", (Answer(PACKING),)), Thread("露营好玩吗", (Answer(PROSE),))])
    selection = lists.select()
    assert selection.items == 1
    assert {step.name: step.dropped for step in selection.funnel}["score"] == {"low_score": 1}
    story = "\n".join(answer_story(lists.workspace, 2))
    assert "below 0.5" in story
    assert "the question asks for a yes or no" in story
    assert list(item_scores(lists.workspace)) == [item_id("露营要带什么", PACKING)]


def test_the_cues_add_up_to_the_score_and_never_contradict_each_other(lists):
    texts = (PACKING, PROSE, GEAR, PROSE + "甲、乙。", "1. 帐篷\n2. 睡袋\n3. 头灯，如果下雨就带伞或雨衣")
    questions = ("露营要带什么", "露营好玩吗", "考研买哪些书", "Who goes camping?", "What should I pack for camping?")
    take(lists.workspace, [Thread(question, tuple(map(Answer, texts))) for question in questions])
    samples = lists.sample_answers(25)
    assert len(samples) == 25
    for sample in samples:
        total, said = sum(float(cue.split()[0]) for cue in sample.cues), " ".join(sample.cues)
        assert 1 / (1 + math.exp(-total)) == pytest.approx(sample.score, abs=0.01)
        assert sample.cues[-1].endswith("the starting weight")
        assert not ("says little" in said and ("series" in said or "numbered" in said))
        assert not ("too few of" in said and "has the question's rarer" in said)


def test_the_budget_takes_the_likeliest_and_later_steps_keep_to_it(lists):
    threads = [asking(n, members) for n, members in enumerate((2, 9, 3, 7))]
    take(lists.workspace, threads)
    assert lists.select(best=2).funnel[-1].dropped == {"over_budget": 2}
    assert {sample.question for sample in kept(lists)} == {threads[1].question, threads[3].question}
    take(lists.workspace, [asking(4)])
    with Pipeline.open(lists.workspace.root) as again:
        assert len(kept(again)) == 2
        assert "best 2" in " ".join(how_chosen(again.workspace))
        assert "Fewer than the best 9" in again.select(best=9).notes[0]
        assert again.select(best=0).items == 5
        with pytest.raises(SpanmillError, match="--best -1"):
            again.select(best=-1)


def test_the_budget_is_spread_over_questions_and_subjects_and_says_so(lists):
    crowded = [asking(n, 9, answers=2, subject="big") for n in range(10)]
    take(lists.workspace, [*crowded, *(asking(f"s{n}", 4, subject=f"small {n % 3}") for n in range(12))])
    assert lists.select(best=8).funnel[-1].dropped == {"subject_full": 8, "same_question": 10, "over_budget": 6}
    assert list(Counter(sample.subject for sample in kept(lists)).values()) == [2, 2, 2, 2]
    assert "subject_share" in lists.explain(lists.sample_answers(1, reason="subject_full")[0].id)[2]
    assert lists.select(best=22).items == 22  # The cap gives way where the other subjects run out.
    configure(lists.workspace, "lists", select={"subject_share": 1})
    assert lists.select(best=12).funnel[-1].dropped == {"same_question": 10, "over_budget": 10}


def test_answers_without_a_subject_are_not_capped(lists):
    take(lists.workspace, [*(asking(n, 9) for n in range(4)), *(asking(f"s{n}", 4, subject=f"{n}") for n in range(4))])
    lists.select(best=4)
    assert {sample.subject for sample in kept(lists)} == {None}


def test_a_budget_is_saved_in_a_recipe_as_its_owner_wrote_it(cli, tmp_path):
    (tmp_path / "spanmill.toml").write_text('# 我的设置\r\nrecipe = "clean"\r\n', "utf-8-sig", newline="")
    assert "Saved best = 7" in cli("select", "-w", tmp_path, "--best", 7).err
    assert "# 我的设置" in (tmp_path / "spanmill.toml").read_text("utf-8")
    with Pipeline.open(tmp_path) as pipeline:
        assert pipeline.workspace.recipe.select == Recipe.preset("clean", select={"best": 7}).select


@pytest.mark.parametrize(("kind", "stays"), [("person", True), ("model", False)])
def test_neither_the_bar_nor_the_budget_drops_what_people_annotated(lists, kind, stays):
    weak, strong = asking("weak", 2), asking("strong", 9)
    take(lists.workspace, [weak, strong])
    lists.select()
    annotate(lists, [(weak, 2)], kind)
    for settings in ({"best": 1}, {"min_score": 0.999}):
        configure(lists.workspace, "lists", select=settings)
        assert (weak.question in {sample.question for sample in kept(lists)}) is stays


def test_the_judge_reads_only_as_far_as_the_budget_needs(workspace, pipeline):
    threads = [asking(n, 9 - n) for n in range(6)]
    take(workspace, [*threads, Thread("露营好玩吗", (Answer(PROSE),))])
    configure(workspace, "lists", select={"best": 3, "judge": True})
    verdicts, asked = dict(zip((t.question for t in threads), (True, False, None, True), strict=False)), []

    def judge(pairs):
        asked.extend(question for question, _ in pairs)
        return [verdicts[question] for question, _ in pairs]

    select(workspace, judge=judge)
    assert asked == [t.question for t in threads[:4]]
    assert {sample.question for sample in kept(pipeline)} == {threads[n].question for n in (0, 2, 3)}
    assert [step.dropped for step in selection_funnel(workspace)[-2:]] == [{"judged_no": 1}, {"over_budget": 2}]
    assert "dropped 1 as having no answer of several parts, and could not tell for 1" in " ".join(how_chosen(workspace))


def campaign(lists, spans_of):
    """120 questions of each of two kinds are annotated, and 30 of each wait."""
    threads = {frame: [asking(f"{frame}{n}", 9, frame=frame) for n in range(150)] for frame in ("有哪些", "怎么办")}
    take(lists.workspace, [*threads["有哪些"], *threads["怎么办"], *(asking(n, frame="吗") for n in range(50))])
    assert lists.select().items == 300
    annotate(lists, [(asked, spans_of(frame, n)) for frame in threads for n, asked in enumerate(threads[frame][:120])])
    return {asked.question for frame in threads for asked in threads[frame][120:]}


def test_the_score_learns_what_gave_several_spans(lists):
    waiting = campaign(lists, lambda frame, n: 3 if (frame == "怎么办") == (n % 10 > 0) else n // 10 % 2)
    selection = lists.select(best=260)
    assert selection.refit.outcomes == {"several": 120, "one": 60, "none": 60}
    assert selection.refit.refitted_loss < selection.refit.built_in_loss
    assert Counter(sample.question[6:] for sample in kept(lists) if sample.question in waiting) == {"怎么办": 20}
    assert "learned from 240 checked or annotated items" in " ".join(how_chosen(lists.workspace))

    annotate(lists, [(asking("one more"), 2)])
    assert lists.select().refit == selection.refit
    configure(lists.workspace, "lists", select={"best": 260, "learn": False})
    assert Counter(sample.question[6:] for sample in kept(lists) if sample.question in waiting) == {"有哪些": 20}


def test_a_refit_that_is_no_better_is_not_used(lists):
    campaign(lists, lambda frame, n: 1 + n % 2)
    selection = lists.select()
    assert selection.refit.weights is None
    assert "calibrated on 240" in selection.notes[0]
    scored = list(item_scores(lists.workspace).values())
    assert sum(scored) / len(scored) == pytest.approx(0.5, abs=0.03)


def test_what_an_earlier_version_stored_still_opens(lists):
    settings = Recipe.preset("lists").select.model_dump(mode="json", exclude={"spun_copies", "own_filters"})
    account = {"newest_answer": 1, "superseded": 0, "steps": {"score": {"low_score": 1}}, "learned_from": None}
    old = {
        "select.account": account | {"judge": False},
        "select.basis": [2, 1, settings, "annotators", 0, {"a": 1}, None],
    }
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE facts (key, value)")
    db.executemany("INSERT INTO facts VALUES (?, ?)", [(key, json.dumps(value)) for key, value in old.items()])
    db.executescript((schema.MIGRATIONS / "v3/selection.sql").read_text())
    record = StoredSelection.model_validate_json(dict(db.execute("SELECT * FROM facts"))["selection"])
    db.close()
    assert (record.steps, record.basis.settings.min_score) == (account["steps"], 0.5)

    take(lists.workspace, [asking(1)])
    lists.workspace.set_fact("select.refit", asdict(Refit({"one": 200}, 0.5, 0.4, {"base": -9, "joined": 1})))
    assert (lists.select().items, lists.select().refit) == (1, None)


def test_a_check_gives_the_share_of_good_items_and_the_score_learns_from_it(lists):
    take(lists.workspace, [asking(n, 3 + n % 7) for n in range(100)])
    sample = lists.items_to_check(40)
    before = sum(item_scores(lists.workspace).values()) / 100
    check = lists.check_selection({item.id: place % 5 < 2 for place, item in enumerate(sample)})
    assert (check.checked, check.good, check.share) == (40, 16, 0.4)
    assert check.interval == pytest.approx((0.2635, 0.5540), abs=1e-4)
    assert check.thresholds[0].expected_share < before - 0.1
    assert [row.items for row in check.thresholds] == sorted((row.items for row in check.thresholds), reverse=True)
    assert (check.table().checked[0], check.table().good[0]) == (40, 16)
    now = {item.id for item in kept(lists)}
    assert [item.id in now for item in sample] == [place % 5 < 2 for place in range(40)]
    assert not {item.id for item in sample} & {item.id for item in lists.items_to_check(100)}

    undone = lists.check_selection(dict.fromkeys(item.id for item in sample))
    assert (undone.checked, undone.items, lists.select().refit) == (0, 100, None)


def test_no_copy_takes_the_place_of_an_item_that_was_checked_as_bad(lists):
    first = asking(1)
    take(lists.workspace, [replace(first, answers=(*first.answers, Answer(first.answers[0].text + "望采纳")))])
    assert lists.check_selection({lists.items_to_check()[0].id: False}).items == 0
    for answers, cause in (({"nobody": True}, "another workspace"), ({lists.items().index[0]: "no"}, "true for good")):
        with pytest.raises(SpanmillError, match=cause):
            lists.check_selection(answers)


def test_the_command_asks_in_the_terminal(lists, cli, monkeypatch, tmp_path):
    take(lists.workspace, [asking(n) for n in range(6)])
    monkeypatch.setattr("sys.stdin", io.StringIO("n\nb\nY\nwhat\ns\n是\nno\n"))
    outcome = cli("select", "-w", lists.workspace.root, "--check", 6)
    assert "2 of 3 are good: 67% (95% interval: 21% to 94%)" in outcome.out
    assert "Selected 5 items" in outcome.err
    waiting = cli("select", "-w", lists.workspace.root, "--check", 6, "--json").json()["to_check"]
    (path := tmp_path / "checked.json").write_text(json.dumps({item["id"]: True for item in waiting}))
    assert cli("select", "-w", lists.workspace.root, "--checked", path, "--json").json()["check"]["good"] == 5
    path.write_text("[1]")
    assert "holds no answers" in cli("select", "-w", lists.workspace.root, "--checked", path, fails=True).err


def no_drafts(candidate):
    """Drafts are not wanted."""
    return "a draft" if candidate.meta.get("draft") else None


def test_own_filters_and_scores_show_in_the_funnel_and_hold_for_later_commands(lists, cli):
    threads = [asking(n, subject="old" if n == 1 else None) for n in range(5)]
    drafts = [replace(one, answers=(replace(one.answers[0], meta={"draft": True}),)) for one in threads[3:]]
    take(lists.workspace, [*threads[:3], *drafts])
    lists.select()
    annotate(lists, [(threads[4], 2)])
    selection = lists.select(filters=[no_drafts], scores={"age": lambda candidate: -4 * (candidate.subject == "old")})
    rows = {step.name: step.dropped for step in selection.funnel}
    assert (rows["no_drafts"], rows["age"], rows["score"], selection.items) == ({"a_draft": 1}, {"low_age": 1}, {}, 3)
    assert "your filter no_drafts said so: Drafts are not wanted" in answer_story(lists.workspace, 4)[0]
    assert "  -4.00 your score age" in answer_story(lists.workspace, 2)

    take(lists.workspace, [asking("new")])
    outcome = cli("select", "-w", lists.workspace.root)
    assert "no_drafts has not read 1 newer answers" in outcome.err
    assert "Selected 3 items" in outcome.err
    assert lists.select(filters=[no_drafts], scores=[]).items == 5
    assert lists.select(filters={"no_drafts": lambda candidate: None}).items == 6


def test_an_entry_point_runs_once_the_recipe_names_it(lists, monkeypatch):
    entry = EntryPoint("tidy", f"{__name__}:no_drafts", "spanmill.filters")
    for module in (plug_ins, own_functions):
        monkeypatch.setattr(module, "entry_points", lambda group, name="tidy": [entry] * (name == "tidy"))
    draft = replace(asking(1).answers[0], meta={"draft": True})
    take(lists.workspace, [asking(0)])
    assert lists.select(filters=["tidy"]).items == 1
    take(lists.workspace, [replace(asking(1), answers=(draft,))])
    assert [sample.reason for sample in lists.sample_answers()] == ["kept", "a_draft"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"filters": [lambda candidate: None]}, "name of its own"),
        ({"filters": {"odd": lambda candidate: True}}, "short reason or None"),
        ({"filters": {"odd": lambda candidate: "kept"}}, "spanmill's own"),
        ({"filters": {"odd": lambda candidate: 1 / 0}}, "ZeroDivisionError"),
        ({"filters": {"score": no_drafts}}, "Two rows"),
        ({"scores": {"odd": lambda candidate: math.nan}}, "must give a number"),
        ({"scores": ["missing"]}, "No score is called"),
    ],
)
def test_a_faulty_function_is_named_and_changes_nothing(lists, options, cause):
    take(lists.workspace, [asking(0)])
    with pytest.raises(SpanmillError, match=cause):
        lists.select(**options)
    assert lists.select().items == 1


def test_samples_are_masked(lists):
    take(lists.workspace, [Thread("电话13912345678是谁的", (Answer(PROSE + "写信给ann@example.org"),))])
    shown = str(lists.sample_answers())
    assert PROSE in shown
    assert "13912345678" not in shown
    assert "ann@" not in shown


def test_samples_come_by_reason_and_by_search(workspace, pipeline, cli):
    take(workspace, [thread(n, hanzi(n), Answer(hanzi(f"{n}b"), 1)) for n in range(8)])
    table = pipeline.selection_samples(3)
    assert table.reason.value_counts().to_dict() == {"kept": 3, "few_likes": 3}
    assert table.equals(pipeline.selection_samples(3))
    assert pipeline.selection_samples(search=hanzi(5)[9:20]).answer.tolist() == [hanzi(5)]
    assert pipeline.selection_samples(reason="over_cap").columns.equals(table.columns)
    with pytest.raises(SpanmillError, match="kept, few_likes"):
        pipeline.selection_samples(reason="few")
    workspace.close()
    assert cli("select", "-w", workspace.root, "--sample", 2, "--reason", "few_likes").out.count("[few_likes]") == 2
    assert len(cli("select", "-w", workspace.root, "--sample", 2, "--json").json()["samples"]) == 4


def test_the_card_names_each_recipes_bias(workspace):
    assert how_chosen(workspace) == []
    take(workspace, [thread(1, hanzi(1))])
    select(workspace)
    assert "at least 4 likes" in how_chosen(workspace)[0]
    assert "favours popular answers" in how_chosen(workspace)[-1]


@pytest.mark.slow
def test_the_report_shows_both_sides_of_the_cut_and_keeps_text_as_text(lists, tmp_path, lacking):
    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not on PATH")
    markup = "</script><img src=x onerror=alert(1)>露營"
    odd = replace(asking("odd"), answers=(Answer(f"{markup}电话13912345678{hanzi(1, 2000)}结尾的话"),))
    take(lists.workspace, [*(asking(n) for n in range(25)), Thread("露营好玩吗", (Answer(PROSE),)), odd])
    path = lists.selection_report(tmp_path / "selection.html")
    assert "13912345678" not in path.read_text("utf-8")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(offline=True)
        page.goto(path.as_uri())
        assert page.locator("#above article").count() == 5
        assert PROSE in page.inner_text("#below")
        assert page.inner_text("#found") == "20 of 27"
        page.fill("#search", "露营 onerror")
        assert markup in page.inner_text("#all")
        assert not page.locator("img").count()
        page.fill("#search", "结尾的话")
        assert page.inner_text("#found") == "1 of 1"
        page.click("[data-reason=low_score]")
        assert page.inner_text("#found") == "2 of 2"
        assert "Why: its score is below 0.5" in page.inner_text("#all")
        assert page.locator("#thresholds tbody tr").count() == 9

        page.click("summary")
        for place, choice in enumerate(("good", "good", "bad", "bad")):
            page.locator(f"#to-check .{choice}").nth(place).click()
        page.locator("#to-check .bad").nth(3).click()
        page.reload()
        assert page.text_content("#share").startswith("2 of 3 are good: 67% (95% interval: 21% to 94%)")
        page.click("summary")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "checked.json")
    check = lists.check_selection(tmp_path / "checked.json")
    assert (check.checked, check.good, check.items) == (3, 2, 24)


def test_a_check_shows_the_questions_description_masked(lists, cli, monkeypatch):
    take(lists.workspace, [replace(asking(1), description="下周出发，请写信到 ann@example.org")])
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    shown = cli("select", "-w", lists.workspace.root, "--check", 1).out
    assert "(下周出发，请写信到 " in shown
    assert "ann@example.org" not in shown


def test_a_score_cannot_take_the_name_of_a_built_in_reason(lists):
    with pytest.raises(SpanmillError, match="'low_confidence'"):
        lists.select(scores={"confidence": lambda _: -9})
