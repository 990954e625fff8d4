import json
from html import escape

import pytest
from small_pages import answers, canonical, headlines, parse

SITE = "http://127.0.0.1:8000"
DISCOURSE = '<meta name="generator" content="Discourse 3.4">' + canonical("https://forum.example/t/rust/41")
REPLY = '<aside class="quote">You said so</aside><p>Use vinegar.</p><aside class="onebox">A shop</aside>'


def test_zhihu_answers_come_without_cards_and_captions():
    item = (
        '<div class="AnswerItem" name="55"><div class="RichText">作者简介</div>'
        '<meta itemprop="upvoteCount" content="41">'
        '<span class="RichText" itemprop="text"><p>先用醋泡</p><div class="MCNLinkCard">去购买</div>'
        "<figure><figcaption>配图</figcaption></figure><p>再冲洗</p></span></div>"
    )
    top = '<div class="QuestionTopic">家务</div><h1 class="QuestionHeader-title">怎么除锈？</h1>'
    page = parse(top + item + '<a href="/question/8">相关</a>', url=f"{SITE}/question/7/answer/55")
    (thread,) = page.threads
    assert answers(page) == [("先用醋泡\n再冲洗", 41, False)]
    assert (thread.key, thread.url, thread.subject) == ("zhihu:7", f"{SITE}/question/7", "家务")
    assert (thread.answers[0].key, page.links) == ("55", (f"{SITE}/question/8",))


def test_stack_exchange_has_negative_votes_acceptance_and_answer_pages():
    page = parse(
        '<div id="question-header"><h1><a>How do I remove rust? [closed]</a></h1></div>'
        '<div id="question" data-questionid="7"><div class="js-vote-count">9</div>'
        '<div class="js-post-body">Help</div></div>'
        '<div class="answer accepted-answer" id="answer-8"><div class="js-vote-count" data-value="1204">1.2k</div>'
        '<div class="js-post-body"><p>Soak:</p><pre>one\ntwo</pre></div><div class="comments">Thanks</div></div>'
        '<div class="answer"><div class="js-vote-count"> -2 </div><div class="js-post-body">Paint it.</div></div>'
        '<a rel="next" href="/questions/7/rust?page=2">Next</a>'
        '<div class="related"><a href="/questions/9/x?rq=1">x</a></div>',
        url=f"{SITE}/questions/7/rust",
    )
    assert page.threads[0].question == "How do I remove rust?"
    assert answers(page) == [("Soak:\none\ntwo", 1204, True), ("Paint it.", -2, False)]
    assert (page.more, page.links[1:]) == ((f"{SITE}/questions/7/rust?page=2",), (f"{SITE}/questions/9/x",))


def test_a_stack_exchange_list_of_questions_is_a_listing():
    page = parse('<h3 class="s-post-summary--content-title"><a href="/questions/9/x">x</a></h3>', url=SITE)
    assert (page.kind, page.links) == ("listing", (f"{SITE}/questions/9/x",))


def printed_topic(*posts):
    return '<div id="topic-title"><h1>How do I remove rust?</h1></div>' + "".join(
        f'<div class="crawler-post" id="post_{number}"><span class="creator">'
        '<a href="/u/ann"><span itemprop="name">ann</span></a>'
        f'{action}</span><div class="post">{text}</div><span class="post-likes">{likes}</span></div>'
        for number, text, likes, action in posts
    )


def test_both_views_of_a_discourse_topic_give_the_same_thread():
    posts = [
        {"post_number": 1, "cooked": "Help"},
        {"post_number": 2, "cooked": REPLY, "actions_summary": [{"id": 2, "count": 5}], "accepted_answer": True},
        {"post_number": 3, "cooked": "Thanks", "actions_summary": []},
        {"post_number": 4, "cooked": "Closed for good.", "post_type": 3},
    ]
    posts = [post | {"username": "ann"} for post in posts]
    topic = {"id": 41, "title": "How do I remove rust?", "post_stream": {"posts": posts}}
    store = escape(json.dumps({"topic_41": json.dumps(topic)}))
    preloaded = parse(f'<div id="data-preloaded" data-preloaded="{store}"></div>', head=DISCOURSE)
    solved = '<script type="application/ld+json">{"acceptedAnswer": {"url": "/t/rust/41/2"}}</script>'
    view = printed_topic(
        (1, "Help", "", ""), (2, REPLY, "5 Likes", ""), (3, "Thanks", "", ""), (4, "Bye", "", "Closed")
    )
    assert answers(preloaded) == [("Use vinegar.", 5, True), ("Thanks", 0, False)]
    assert parse(f"<noscript>{view}</noscript>", head=DISCOURSE + solved).threads == preloaded.threads
    (thread,) = preloaded.threads
    assert (thread.description, thread.answers[0].author_url) == ("Help", "https://forum.example/u/ann")


def test_a_later_discourse_page_keeps_its_first_post():
    page = parse(printed_topic((21, "Or lemon.", "1 Like", "")), head=DISCOURSE + '<link rel="next" href="?page=3">')
    assert (answers(page), page.more) == ([("Or lemon.", 1, False)], ("https://forum.example/t/rust/41?page=3",))
    assert page.threads[0].key == "discourse:forum.example:41"


def test_a_discourse_shell_says_that_it_needs_a_script():
    assert parse('<div id="data-preloaded"></div>', head=DISCOURSE).reason == "needs_script"


def test_jingyan_steps_open_with_their_spans():
    steps = "".join(
        f'<li class="exp-content-list"><div class="list-icon">1</div><div class="content-list-text">{text}</div></li>'
        for text in ("<p>倒入白醋。静置一晚。</p>", "<p><b>冲洗</b>三遍即可</p>")
    )
    page = parse(f'<h1>怎么除锈</h1><ol class="exp-conent-orderlist">{steps}</ol>', url=f"{SITE}/article/0af3.html")
    assert (page.kind, page.threads[0].key, headlines(page.threads[0])) == (
        "list",
        "jingyan:0af3",
        ["倒入白醋", "冲洗"],
    )


def test_sogou_likes_stay_with_their_own_answer():
    posts = '<div><div><pre class="replay-info-txt">用醋</pre></div></div>'
    posts += '<div><pre class="replay-info-txt">用砂纸</pre><i class="txt-num">6</i></div>'
    page = parse(f"<h1>怎么除锈</h1>{posts}", url=f"{SITE}/z/q7.htm")
    assert (page.threads[0].key, answers(page)) == ("sogou:7", [("用醋", None, False), ("用砂纸", 6, False)])


@pytest.mark.parametrize(("title", "url"), [("怎么除锈_360问答", None), ("", f"{SITE}/q/7")])
def test_360_junk_hidden_by_a_style_sheet_is_left_out(title, url):
    body = '<div class="question-content">怎么除锈</div><div class="answer-content">用白<q class="x9">乱码</q>醋</div>'
    page = parse(body, title, "<style>.x8, .x9 { display: none }</style>", url)
    assert (page.site, page.threads[0].question, answers(page)) == ("360", "怎么除锈", [("用白醋", None, False)])


def test_an_article_about_360_wenda_is_not_one_of_its_listings():
    ways = "".join(f"<h2>{n}、第{n}种回答的写法</h2><p>{'先读懂问题，再分点写清楚。' * 4}</p>" for n in (1, 2, 3))
    page = parse(f"<h1>360问答涨粉的3个方法</h1>{ways}", "360问答涨粉的3个方法")
    assert (page.site, len(page.threads[0].answers[0].spans)) == ("article", 3)


def test_a_stack_exchange_answer_is_credited_to_its_author_and_not_its_editor():
    signature = '<div class="post-signature"><div class="user-details"><a href="/users/{0}">{1}</a> 33k</div></div>'
    page = parse(
        '<div id="question-header"><h1>Rust?</h1></div><div id="question"><div class="js-post-body">Help</div></div>'
        '<div class="answer"><div class="js-post-body">Soak it.</div>'
        '<a data-se-share-sheet-license-url="https%3a%2f%2fcreativecommons.org%2flicenses%2fby-sa%2f3.0%2f">Share</a>'
        f"{signature.format(1, 'Editor')}{signature.format(2, 'Bo')}</div>",
        url=f"{SITE}/questions/7/rust",
    )
    (answer,) = page.threads[0].answers
    assert page.threads[0].description == "Help"
    assert (answer.author, answer.author_url, answer.licence) == ("Bo", f"{SITE}/users/2", "cc-by-sa-3.0")


def test_a_zhihu_answer_has_its_author():
    author = (
        '<div class="AuthorInfo"><meta itemprop="name" content="小林"><meta itemprop="url" content="/people/lin"></div>'
    )
    top = '<h1 class="QuestionHeader-title">怎么除锈？</h1>'
    top += '<div class="QuestionRichText">铁锅<button>显示全部</button></div>'
    (thread,) = parse(f'{top}<div class="AnswerItem">{author}</div>', url=f"{SITE}/question/7").threads
    assert thread.description == "铁锅"
    assert (thread.answers[0].author, thread.answers[0].author_url) == ("小林", f"{SITE}/people/lin")


def test_a_thread_without_a_title_says_why_it_gave_nothing():
    page = parse('<div class="crawler-post" id="post_2"><div class="post">Soak it.</div></div>')
    assert (page.threads, page.reason) == ((), "no_question")
