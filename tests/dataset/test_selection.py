import pytest
from made_up_text import configure, example, hanzi, take, thread

from spanmill.core.executor import open_executor
from spanmill.core.recipe import Recipe
from spanmill.core.records import AnnotatedItem, Annotation, Answer, Item, Span, Thread, item_id
from spanmill.core.store.items import add_review, find_item
from spanmill.core.store.threads import add_threads
from spanmill.core.workspace import Workspace
from spanmill.dataset.selection import select as selecting
from spanmill.dataset.selection.filters import KeywordTest
from spanmill.dataset.selection.record import is_current
from spanmill.dataset.selection.record import selection_funnel as funnel
from spanmill.dataset.selection.samples import answer_story
from spanmill.dataset.selection.select import select

TEXT = hanzi("text", 80)
SIGNED = TEXT + "望采纳"


def selected(workspace):
    """Selects, checks that the funnel adds up, and gives the selected contexts and the drops."""
    select(workspace)
    steps = funnel(workspace)
    assert not any(step.unaccounted for step in steps)
    contexts = {row[0] for row in workspace.db.execute("SELECT context FROM items WHERE state = 'selected'")}
    return contexts, {reason: count for step in steps for reason, count in step.dropped.items()}


def annotate(workspace, question, context):
    item = Item(item_id(question, context), question, context)
    take(workspace, [AnnotatedItem(item, (Annotation("ann", (Span.cut(context, 0, 3),)),))])


@pytest.mark.parametrize(
    ("question", "passes"),
    [
        ("如何挑选西瓜", True),
        ("孩子发烧该怎么办", True),
        ("杭州有哪些景点", True),
        ("成都还有什么好吃的", True),
        ("請問這個要怎麼煮", True),
        ("臺灣的夜市有哪幾個", True),
        ("iPhone如何截屏", True),
        ("HOW  TO tie a tie", True),
        ("无论如何都要去吗", False),
        ("無論如何都要去嗎", False),
        ("无论如何都要去，如何订票", True),
        ("例如何首乌能吃吗", False),
        ("藥材例如何首烏能吃嗎", False),
        ("走马灯制作方法", True),
        ("走馬燈製作方法", True),
        ("地方法院在哪", False),
        ("最近不怎么想吃饭正常吗", False),
        ("Is the show today", False),
        ("Is it whichever I like", False),
        ("今天是星期几", False),
    ],
)
def test_keywords_count_only_as_words(question, passes):
    assert KeywordTest(Recipe.preset("clean").select).passes(question) is passes


@pytest.mark.parametrize(
    ("title", "passes"),
    [
        ("睡不着？试试泡脚", True),
        ("护眼的五个习惯", True),
        ("護眼的兩個習慣", True),
        ("秋天必备的8款外套", True),
        ("7 Ways to Save", True),
        ("12 Quiet Beaches Near Lisbon", True),
        ("Small Flats: Nine Clever Shelves", True),
        ("Top 10 of the Year", True),
        ("本市召开年度会议", False),
        ("Council meets on Monday", False),
    ],
)
def test_webqa_knows_a_question_for_a_title_by_patterns_too(title, passes):
    assert KeywordTest(Recipe.preset("webqa").select).passes(title) is passes


def test_keywords_and_patterns_of_either_script_match_both():
    settings = Recipe.preset(select={"keywords": ["訣竅"], "patterns": ["^請推薦", "排行榜单"]}).select
    assert all(map(KeywordTest(settings).passes, ["煮饭的诀窍", "煮飯的訣竅", "請推薦小說", "小說排行榜單"]))


def test_the_same_answer_in_both_scripts_is_a_copy_and_keeps_its_own_script(workspace):
    traditional = "先把鍋裡的水燒開，接著放入麵條，煮三分鐘後撈起來，最後淋上醬油和蔥花。"
    simplified = "先把锅里的水烧开，接着放入面条，煮三分钟后捞起来，最后淋上酱油和葱花。"
    take(workspace, [thread(1, Answer(traditional, 9)), thread(2, Answer(simplified, 5))])
    assert selected(workspace) == ({traditional}, {"exact_copy": 1})


def test_a_list_that_the_parser_doubts_can_be_dropped(workspace):
    configure(workspace, select={"min_confidence": 0.9})
    take(workspace, [thread(n, Answer(hanzi(n), 9, confidence=sure)) for n, sure in enumerate((0.6, 0.9, None))])
    assert selected(workspace) == ({hanzi(1), hanzi(2)}, {"low_confidence": 1})


@pytest.mark.parametrize("url", [None, "https://example.org/q"])
def test_a_corrected_text_beats_its_older_copy_unless_that_was_annotated(workspace, url):
    def edition(ending):
        return [Thread(thread(n).question, (Answer(hanzi(n) + ending, 9),), url and f"{url}/{n}") for n in range(20)]

    take(workspace, edition("错"))
    select(workspace)
    annotate(workspace, thread(0).question, hanzi(0) + "错")
    take(workspace, edition("对"))
    assert selected(workspace) == ({hanzi(0) + "错", *(hanzi(n) + "对" for n in range(1, 20))}, {"near_copy": 20})


def test_every_answer_is_kept_or_has_its_reason(workspace):
    take(
        workspace,
        [
            thread(1, Answer(hanzi(1), 4), Answer(hanzi(2), 3), Answer(hanzi(3)), "太短", hanzi(4, 3001)),
            thread(2, Answer(hanzi(5), 9, defect="cut_off"), "これはにほんごでかかれたこたえですからえらばれません"),
            thread(3, hanzi(6), question="今天是星期几"),
            thread(4, hanzi(7), question="如何"),
            thread(5, hanzi(8), question="如何" + hanzi(9, 200)),
            thread(6),
        ],
    )
    reasons = "few_likes unknown_likes short_answer long_answer cut_off other_language no_keyword short_question"
    assert selected(workspace) == ({hanzi(1)}, dict.fromkeys([*reasons.split(), "long_question", "no_answers"], 1))
    likes = next(step for step in funnel(workspace) if step.name == "likes")
    assert (likes.entered, likes.kept) == (10, 8)
    assert "fewer than 4 likes" in answer_story(workspace, 2)[0]


def test_a_lost_item_shows_in_the_funnel(workspace):
    take(workspace, [thread(1, TEXT), thread(2, hanzi(2))])
    select(workspace)
    workspace.db.execute("DELETE FROM items WHERE number = 1")
    assert funnel(workspace)[-1].unaccounted == 1


def test_answers_that_came_after_selection_wait(workspace):
    take(workspace, [thread(1, TEXT)])
    select(workspace)
    take(workspace, [thread(2, hanzi(2))])
    assert funnel(workspace)[1].waiting == {"select": 1}
    assert not any(step.unaccounted for step in funnel(workspace))
    assert "not judged yet" in answer_story(workspace, 2)[0]


def test_the_best_liked_copy_is_kept(workspace):
    take(workspace, [thread(1, Answer(TEXT, 5)), thread(2, Answer(SIGNED, 9)), thread(3, Answer(SIGNED + "！", 6))])
    assert selected(workspace) == ({SIGNED}, {"near_copy": 1, "exact_copy": 1})
    assert "https://example.org/q/2" in answer_story(workspace, 1)[1]


@pytest.mark.parametrize(("copies", "kept"), [("drop", 1), ("drop_within_question", 2), ("keep", 3)])
def test_the_recipe_says_which_copies_go(workspace, copies, kept):
    configure(workspace, select={"copies": copies})
    take(workspace, [thread(1, TEXT, TEXT, SIGNED), thread(2, TEXT + "。")])
    assert len(selected(workspace)[0]) == kept


def test_questions_that_differ_only_in_a_number_each_keep_their_answer(workspace):
    take(workspace, [thread(1, TEXT, question="2023年如何报税"), thread(2, SIGNED, question="2024年如何报税")])
    assert selected(workspace) == ({TEXT, SIGNED}, {})


def test_the_cap_spans_threads_that_ask_the_same(workspace):
    configure(workspace, select={"max_per_question": 2})
    asked = ["如何挑选西瓜", "请问如何挑选西瓜呢？", "如何挑选西瓜？"]
    take(workspace, [thread(n, Answer(hanzi(n), 5 + n), question=question) for n, question in enumerate(asked)])
    assert selected(workspace) == ({hanzi(1), hanzi(2)}, {"over_cap": 1})


@pytest.mark.slow
def test_order_batches_and_workers_change_nothing(tmp_path, monkeypatch):
    threads = [thread(n, hanzi(n % 25) + hanzi(n, n % 3), question=f"如何{hanzi(n % 4, 8)}") for n in range(60)]
    items = "SELECT id, url FROM items WHERE state = 'selected' ORDER BY id"
    with Workspace.create(tmp_path / "a", Recipe.preset()) as first:
        take(first, threads)
        select(first)
        expected = first.db.execute(items).fetchall()
    monkeypatch.setattr("spanmill.dataset.selection.select._CHARACTERS_PER_JOB", 1000)
    with Workspace.create(tmp_path / "b", Recipe.preset()) as second, open_executor(workers=2) as executor:
        for part in (threads[:29:-1], threads[29::-1]):
            take(second, part)
            select(second, executor)
        assert second.db.execute(items).fetchall() == expected
    assert 4 <= len(expected) <= 20


def test_selecting_again_does_nothing_until_something_changes(workspace):
    take(workspace, [thread(1, TEXT)])
    select(workspace)
    annotate(workspace, thread(1).question, TEXT)
    changes = workspace.db.total_changes
    select(workspace)
    assert workspace.db.total_changes == changes
    configure(workspace, select={"min_likes": 20})
    assert not is_current(workspace)


def test_a_stricter_recipe_retires_an_item_and_a_looser_one_brings_it_back(workspace):
    take(workspace, [thread(1, TEXT)])
    select(workspace)
    annotate(workspace, thread(1).question, TEXT)
    configure(workspace, select={"min_likes": 20})
    assert selected(workspace) == (set(), {"few_likes": 1})
    configure(workspace)
    assert selected(workspace) == ({TEXT}, {})
    assert workspace.count("SELECT count(*) FROM annotations") == 1


@pytest.mark.parametrize("work_comes_late", [False, True])
def test_an_annotated_item_wins_against_a_better_copy_and_the_cap(workspace, work_comes_late):
    configure(workspace, select={"max_per_question": 1})
    take(workspace, [thread(1, Answer(TEXT, 5))])
    select(workspace)
    take(workspace, [thread(1, Answer(SIGNED, 50), Answer(hanzi(2), 40))])
    if work_comes_late:
        assert selected(workspace)[0] == {SIGNED}
    annotate(workspace, thread(1).question, TEXT)
    assert selected(workspace) == ({TEXT}, {"near_copy": 1, "over_cap": 1})


def test_a_better_parse_replaces_a_text_unless_people_worked_on_it(workspace):
    add_threads(workspace, [thread(1, TEXT + "分享"), thread(2, hanzi(2) + "分享")], page="page")
    select(workspace)
    annotate(workspace, thread(1).question, TEXT + "分享")
    add_threads(workspace, [thread(1, TEXT), thread(2, hanzi(2))], page="page")
    assert selected(workspace) == ({TEXT + "分享", hanzi(2)}, {"superseded": 1, "near_copy": 1})


def test_an_imported_item_and_the_same_answer_are_one_item(workspace):
    annotate(workspace, thread(1).question, TEXT)
    take(workspace, [thread(1, TEXT)])
    assert selected(workspace) == (set(), {})
    assert workspace.db.execute("SELECT state, url FROM items").fetchall() == [("imported", thread(1).url)]


def test_imported_and_gold_items_are_left_alone(workspace):
    take(workspace, [example(1), thread(1, TEXT)])
    take(workspace, [example(2)], gold=True)
    select(workspace)
    assert [row[0] for row in workspace.db.execute("SELECT state FROM items ORDER BY number")] == [
        "imported",
        "gold",
        "selected",
    ]


def test_structure_gives_labels_and_a_reviewed_page_keeps_the_spans_that_were_judged(workspace):
    def page(*starts):
        return [thread(n, Answer(hanzi(n), spans=tuple(Span.cut(hanzi(n), s, s + 2) for s in starts))) for n in (1, 2)]

    configure(workspace, "wikihow")
    take(workspace, [*page(0, 10), thread(3, Answer(TEXT, spans=(Span.cut(TEXT, 0, 2),)))])
    assert selected(workspace) == ({hanzi(1), hanzi(2)}, {"few_spans": 1})
    add_review(workspace, item_id(thread(1).question, hanzi(1)), "page", True, "ann")
    take(workspace, page(0, 20))
    select(workspace)
    newest = dict(workspace.db.execute("SELECT item, spans FROM labels ORDER BY number"))
    spans = {find_item(workspace, item).context: spans for item, spans in newest.items()}
    assert spans == {hanzi(1): "[[0,2],[10,12]]", hanzi(2): "[[0,2],[20,22]]"}


def test_a_stopped_selection_leaves_the_last_one_standing(workspace, monkeypatch):
    take(workspace, [thread(1, TEXT)])
    select(workspace)
    take(workspace, [thread(2, Answer(SIGNED, 99))])
    before = funnel(workspace)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(selecting, "undecided_count", lambda *_: 1 / 0)
        select(workspace)
    assert funnel(workspace) == before
    assert selected(workspace)[0] == {SIGNED}


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("patterns = ['(']", "no regular expression"), ("keywords = ['']", "blank"), ("max_context = 5", "below")],
)
def test_a_senseless_setting_is_refused(cli, tmp_path, setting, cause):
    (tmp_path / "spanmill.toml").write_text(f"[select]\n{setting}\n")
    assert cause in cli("select", "-w", tmp_path, fails=True).err


def test_the_command_shows_the_funnel_and_the_next_step(cli, workspace):
    take(workspace, [thread(1, TEXT, Answer(hanzi(2), 0))])
    workspace.close()
    outcome = cli("select", "-w", workspace.root)
    assert "few_likes" in outcome.out
    assert "annotate push" in outcome.err
    assert cli("select", "-w", workspace.root, "--json").json()["items"] == 1
