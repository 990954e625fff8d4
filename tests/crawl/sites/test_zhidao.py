import pytest
from small_pages import answers, canonical, parse, zhidao_answer, zhidao_question

URL = "http://127.0.0.1:8000/question/1234567890123456789.html"


def test_a_question_has_its_answers_likes_subject_and_key():
    path = (
        '<nav class="wgt-nav"><a href="/">百度知道</a><a href="/browse/80">生活</a><a href="/browse/9">家务</a></nav>'
    )
    masked = '<div class="wgt-answers-mask">展开全部</div>用白醋泡<br>或者用柠檬酸'
    follow_up = '<dl class="replyask"><dt>追问</dt><dd accuse="qRA">泡多久</dd></dl>'
    page = parse(path + zhidao_question(zhidao_answer(1, masked, 12, follow_up), zhidao_answer(2, "煮土豆皮")), url=URL)
    (thread,) = page.threads
    assert answers(page) == [("用白醋泡\n或者用柠檬酸", 12, False), ("煮土豆皮", 0, False)]
    assert (page.kind, thread.question, thread.subject, thread.site) == ("qa", "怎么去除水垢", "生活", "zhidao")
    assert (thread.key, [answer.key for answer in thread.answers]) == ("zhidao:1234567890123456789", ["1", "2"])


def test_only_the_askers_badge_is_acceptance():
    page = zhidao_question(
        f'<div class="wgt-best" id="best-answer-1"><span>网友采纳</span>{zhidao_answer(1, "甲")}</div>',
        f'<div class="wgt-best" id="best-answer-2"><span>提问者采纳</span>{zhidao_answer(2, "乙")}</div>',
        zhidao_answer(3, "丙", beside="<div>本回答被提问者采纳</div>"),
        zhidao_answer(4, "望提问者采纳"),
    )
    assert [accepted for *_, accepted in answers(parse(page))] == [False, True, True, False]


def test_likes_that_are_not_shown_are_unknown():
    assert answers(parse(zhidao_question('<pre accuse="aContent">用醋</pre>'))) == [("用醋", None, False)]


def test_likes_are_found_outside_the_answers_box():
    bodies = (f'<pre id="best-content-{number}" accuse="aContent">用醋</pre>' for number in (1, 2, 3))
    counters = '<span id="evaluate-3" data-evaluate="8"></span><span id="evaluate-1" data-evaluate="5"></span>'
    assert [likes for _, likes, _ in answers(parse(zhidao_question(*bodies, counters)))] == [5, None, 8]


def test_all_pages_of_a_question_are_one_thread_wherever_they_came_from():
    page = zhidao_question(zhidao_answer(1, "用醋"))
    threads = [
        parse(page, url="http://127.0.0.1:1/question/7.html?sort=11&pn=5").threads[0],
        parse(page, head=canonical("http://zhidao.baidu.com/question/7.html")).threads[0],
        parse(page, head="<!-- saved from url=(0040)https://zhidao.baidu.com/question/7.html -->").threads[0],
        parse(page, head="<script>init({cid: '80', qid: '7'})</script>").threads[0],
    ]
    assert len({thread.id for thread in threads}) == 1
    assert [threads[0].url, threads[3].url] == [
        "http://127.0.0.1:1/question/7.html",
        "https://zhidao.baidu.com/question/7.html",
    ]


def test_related_questions_and_the_next_page_are_followed():
    links = (
        '<div id="wgt-related"><a href="/question/8.html?qbl=relate_0&word=x">相关</a>'
        '<a href="/browse/1">分类</a></div>'
        '<a href="/question/9.html">活动</a><a class="related-link" href="/question/10.html">类似</a>'
        '<a class="pager-next" href="/question/7.html?rn=5&pn=5#wgt-answers">下一页</a>'
    )
    page = parse(zhidao_question(links), url="http://127.0.0.1:1/question/7.html")
    assert page.more == ("http://127.0.0.1:1/question/7.html?rn=5&pn=5",)
    assert page.links == (*page.more, "http://127.0.0.1:1/question/8.html", "http://127.0.0.1:1/question/10.html")


def test_search_results_are_a_listing():
    rows = '<div class="list"><dl><a href="http://zhidao.baidu.com/question/8.html?fr=iks&ie=gbk">水垢</a></dl></div>'
    pager = '<a class="pager-next" href="/search?word=%CB%AE&pn=10">下一页</a>'
    page = parse(rows + pager, "百度知道搜索_水")
    assert (page.kind, page.more) == ("listing", ("https://zhidao.baidu.com/search?word=%CB%AE&pn=10",))
    assert page.links[1:] == ("https://zhidao.baidu.com/question/8.html",)


@pytest.mark.parametrize(
    ("body", "title", "kind"),
    [
        ('<div id="wgt-none">该问题可能已经失效</div>', "百度知道 - 信息提示", "missing"),
        ('<div id="wgt-none">该问题可能已经失效</div>', "", "missing"),
        ("<div>网络不给力</div>", "百度安全验证", "blocked"),
        (zhidao_question(zhidao_answer(1, "换个网络"), question="百度安全验证"), "百度安全验证_百度知道", "qa"),
        (zhidao_question(question="验证码"), "验证码_百度知道", "qa"),
    ],
)
def test_deleted_questions_and_captchas_are_told_from_content(body, title, kind):
    assert parse(body, title).kind == kind


def test_characters_swapped_for_pictures_are_a_defect():
    page = parse(zhidao_question(zhidao_answer(1, '用白<img class="word-replace">泡'), zhidao_answer(2, "用<img>醋")))
    assert [answer.defect for answer in page.threads[0].answers] == ["characters_as_images", None]


def test_the_hexadecimal_watermark_goes_and_other_numbers_stay():
    mark = "copy知道133ab12".encode().hex()
    page = parse(zhidao_question(zhidao_answer(1, f"泡30{mark}分钟，订单号是62313339081726354")))
    assert answers(page)[0][0] == "泡30分钟，订单号是62313339081726354"


def test_the_mobile_layout_is_read():
    reply = '<div class="w-reply"><div class="full-content">用白醋</div><i class="enhance-sup"><b>1.2万</b></i></div>'
    page = parse(f'<div class="w-question-box"><h2>怎么去除水垢</h2></div>{reply}')
    assert (page.threads[0].question, answers(page)) == ("怎么去除水垢", [("用白醋", 12000, False)])


def test_the_questions_whole_body_and_each_author_are_kept():
    body = '<div class="q-content"><i class="conSamp">水壶...</i><i class="conReal">水壶里有水垢</i></div>'
    asked = f'<div id="wgt-ask">{zhidao_question()}{body}<pre class="q-supply-content">是电水壶</pre></div>'
    named = zhidao_answer(1, "用醋", beside='<a class="user-name" href="/usercenter?uid=3">小林</a>')
    (thread,) = parse(asked + named + zhidao_answer(2, "用柠檬"), url="http://127.0.0.1/question/7.html").threads
    assert thread.description == "水壶里有水垢\n是电水壶"
    assert [(answer.author, answer.author_url) for answer in thread.answers] == [
        ("小林", "http://127.0.0.1/usercenter?uid=3"),
        (None, None),
    ]
