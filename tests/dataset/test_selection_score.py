"""The recipe `lists`: the score, the budget, the judge, the refit, and looking at what they did."""

import shutil
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_text import configure, hanzi, take, thread
from playwright.sync_api import sync_playwright

from spanmill import Pipeline
from spanmill.core.errors import SpanmillError
from spanmill.core.progress import SILENT
from spanmill.core.recipe import Recipe
from spanmill.core.records import AnnotatedItem, Annotation, Answer, Item, Span, Thread, item_id
from spanmill.core.store.answers import StoredAnswer
from spanmill.core.store.decisions import item_scores
from spanmill.dataset.selection.funnel import answer_story, selection_funnel
from spanmill.dataset.selection.score.features import scores
from spanmill.dataset.selection.score.question_cues import read_question
from spanmill.dataset.selection.score.weights import BUILT_IN
from spanmill.dataset.selection.select import select
from spanmill.dataset.selection.wording import how_chosen

PACKING = "去露营要带帐篷、睡袋、防潮垫和头灯。另外，夜里很冷，还要带一件厚外套，最后别忘了驱蚊水和垃圾袋。"
PROSE = "我去年秋天去露营的时候天气一直很好所以整个周末都过得非常愉快，回来以后心情也跟着好了很长一段日子。"
GEAR = "For camping you need a tent, a sleeping bag, a stove and a torch. Also pack a warm coat, such as a fleece."


@pytest.fixture
def lists(tmp_path):
    with Pipeline.create(tmp_path / "lists", "lists", progress=SILENT) as pipeline:
        yield pipeline


def score(question, text, **fields):
    return scores([StoredAnswer(0, "", question, text, **fields)], BUILT_IN)[0]


def listing(name, question, members=6):
    """An answer that is about the question and lists some things, in words that no other answer has."""
    return Answer(question[:4] + hanzi(name, 40) + "、".join(hanzi(f"{name}-{n}", 3) for n in range(members)))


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
        ("advice", ["男朋友生日送什么", "洗衣机什么牌子好", "有没有好听的英文歌", "what should i pack?"]),
        ("way", ["红烧肉的做法", "北京三日游攻略", "how do i descale a kettle?"]),
        ("aspects", ["辛亥革命的意义", "difference between stock and broth"]),
        ("cause", ["电脑蓝屏是什么原因", "why is the sky blue?"]),
        ("makers", ["who sang under pressure"]),
        ("members", ["适合夏天听的歌", "rivers of france"]),
        ("double", ["门票多少钱?坐几路车?", "who built it and when did it open?"]),
        ("opinion", ["这所学校怎么样", "is a juicer worth it?"]),
        ("yes_no", ["无论如何都要去吗", "套餐包括早饭吗", "can i freeze beans?"]),
        ("meaning", ["彘怎么读", "what is a roux?"]),
        ("single", ["黄山属于哪个省", "which team scored first?"]),
        ("name", ["围城的作者是谁", "what is the name of the man who sells hats?"]),
    ],
)
def test_a_question_has_the_kind_of_what_it_asks_for(kind, questions):
    assert [read_question(question).kind for question in questions] == [kind] * len(questions)


def test_both_the_question_and_the_answer_count():
    assert score("露营要带什么", PACKING) > 0.8
    assert score("What do I need for camping?", GEAR) > 0.8
    assert score("露营要带帐篷吗", PACKING) < 0.5
    assert score("Do I need a tent for camping?", GEAR) < 0.5
    assert score("如何露营", PROSE) < 0.5 < score("如何露营", PACKING)


@pytest.mark.parametrize(
    "points",
    ["1. {}\n2. {}\n3. {}", "（1）{}（2）{}（3）{}", "①{}②{}③{}", "第一，{}。第二，{}。第三，{}。", "- {}\n- {}\n- {}"],
)
def test_numbered_points_count_however_they_are_written(points):
    steps = [f"露营{hanzi(n, 40)}。" for n in range(3)]
    assert score("如何露营", points.format(*steps)) > score("如何露营", "".join(steps)) + 0.3


def test_decimals_and_wrapped_lines_are_no_list():
    plain = "露营的帐篷重约1.5公斤而睡袋2.25公斤并且3.5元一天，" * 3
    assert score("如何露营", plain.replace("，", "，\n")) < 0.5


def test_off_topic_spam_and_votes_move_the_score():
    plain = score("露营要带什么", PACKING)
    assert score("考研要买什么", PACKING) < plain
    assert score("露营要带什么", PACKING + "加微信免费领取") < plain
    assert score("露营要带什么", PACKING, likes=-3) < plain < score("露营要带什么", PACKING, likes=30)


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
    together = scores(answers, BUILT_IN).tolist()
    assert together == [scores([answer], BUILT_IN)[0] for answer in answers]
    assert all(0 <= value <= 1 for value in together)


def test_lists_needs_no_likes_and_explains_itself(lists):
    take(lists.workspace, [Thread("露营要带什么", (Answer(PACKING),)), Thread("露营好玩吗", (Answer(PROSE),))])
    selection = lists.select()
    assert selection.items == 1
    assert {step.name: step.dropped for step in selection.funnel}["score"] == {"low_score": 1}
    story = "\n".join(answer_story(lists.workspace, 2))
    assert "below 0.5" in story
    assert "-2.6 the question asks for a yes or no" in story
    assert item_scores(lists.workspace) == {item_id("露营要带什么", PACKING): score("露营要带什么", PACKING)}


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


def test_the_budget_is_spread_over_questions_and_subjects(lists):
    crowded = [asking(n, 9, answers=3, subject="big") for n in range(10)]
    take(lists.workspace, [*crowded, *(asking(f"s{n}", 4, subject=f"small {n % 2}") for n in range(10))])
    lists.select(best=9)
    assert len({sample.question for sample in kept(lists)}) == 9
    assert min(Counter(sample.subject for sample in kept(lists)).values()) >= 2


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
    threads = {frame: [asking(f"{frame}{n}", frame=frame) for n in range(150)] for frame in ("有哪些", "怎么办")}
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
    assert "refitted on 240 annotated items" in " ".join(how_chosen(lists.workspace))

    annotate(lists, [(asking("one more"), 2)])
    assert lists.select().refit == selection.refit
    configure(lists.workspace, "lists", select={"best": 260, "learn": False})
    assert Counter(sample.question[6:] for sample in kept(lists) if sample.question in waiting) == {"有哪些": 20}


def test_a_refit_that_is_no_better_is_not_used(lists):
    campaign(lists, lambda frame, n: 1 + n % 2)
    selection = lists.select()
    assert (selection.refit.weights, selection.items) == (None, 300)
    assert "built-in score stays" in selection.notes[0]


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
    odd = replace(asking("odd"), answers=(Answer(f"{markup}电话13912345678{hanzi(1)}"),))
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
        page.fill("#search", "")
        page.click("[data-reason=low_score]")
        assert page.inner_text("#found") == "2 of 2"
