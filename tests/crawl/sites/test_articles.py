import pytest
from small_pages import headlines, parse

from spanmill.crawl.parsing.articles.title import is_question

ZH = ["固定作息时间", "睡前远离屏幕", "卧室保持凉爽", "下午不喝咖啡"]
EN = ["Keep regular hours", "Put screens away", "Cool the bedroom", "Skip late coffee"]
ZH_BODY = "这样做能让身体慢慢形成稳定的节律，坚持两个星期以后，多数人都会觉得入睡比从前容易得多。"
EN_BODY = (
    "This lets the body settle into a rhythm. After two weeks most people fall asleep far more easily than before."
)
ZH_TITLE, EN_TITLE = "晚上睡不着怎么办？", "How can I fall asleep faster?"


def items(template, heads=ZH, numbers="1234"):
    body = ZH_BODY if heads is ZH else EN_BODY
    return "".join(template.format(n=n, head=head, body=body) for n, head in zip(numbers, heads, strict=False))


def article(content, title=ZH_TITLE, around="", head=""):
    intro = EN_BODY if title.isascii() else ZH_BODY
    page = f"<nav><a href='/'>Home</a></nav><h1>{title}</h1><div class='post'><p>{intro}</p>{content}</div>{around}"
    return parse(page, f"{title} - Pillow Talk", head)


@pytest.mark.parametrize(
    ("template", "numbers"),
    [
        ("<p>{n}、{head}</p><p>{body}</p>", "1234"),
        ("<p>　　{n}．{head}：</p><p>{body}</p>", "１２３４"),
        ("<p>{n}、{head}</p><p>{body}</p>", "一二三四"),
        ("<p>（{n}）{head}。{body}</p>", "一二三四"),
        ("<p>({n}){head}：{body}</p>", "1234"),
        ("<p>{n}{head}</p><p>{body}</p>", "①②③④"),
        ("<p>第{n}，{head}。{body}</p>", "一二三四"),
        ("<p>第{n}步{head}</p><p>{body}</p>", "一二三四"),
        ("<p>第{n}个方法：{head}</p><p>{body}</p>", "一二三四"),
        ("<p>方法{n}：{head}</p><p>{body}</p>", "一二三四"),
        ("<p>小妙招{n} {head}</p><p>{body}</p>", "1234"),
        ("<p>{n}是{head}。{body}</p>", "一二三四"),
        ("<p>{n}.{head} {body}</p>", "1234"),
        ("<p><strong>{n}.{head}</strong>{body}</p>", "1234"),
        ("<p>{n}. <b>{head}</b>{body}</p>", "1234"),
        ("<p><b>{n}.</b>{head}。{body}</p>", "1234"),
        ("<section><p>0{n}</p><p>{head}</p></section><p>{body}</p>", "1234"),
        ("{n}、{head}<br>{body}<br><br>", "1234"),
        ("<table><tr><td>{n}、{head}</td></tr><tr><td>{body}</td></tr></table>", "1234"),
        ("<p>{n}、{head}</p><p>{body}</p>", "1245"),
        ("<p>{n}、{head}</p><p>{body}</p>", "1224"),
        ("<h2>{head}</h2><p>{body}</p>", "1234"),
        ("<p><strong>{head}</strong></p><p>{body}</p>", "1234"),
        ("<p><strong>{head}：</strong>{body}</p>", "1234"),
        ("<p>● {head}</p><p>{body}</p>", "1234"),
        ("<p>【{head}】{body}</p>", "1234"),
    ],
)
def test_chinese_lists_give_their_headlines_without_numbers(template, numbers):
    page = article(items(template, ZH, numbers))
    assert (page.kind, page.site, page.threads[0].question) == ("list", "article", ZH_TITLE)
    assert headlines(page.threads[0]) == ZH


@pytest.mark.parametrize(
    "content",
    [
        items("<h2>Step {n}: {head}</h2><p>{body}</p>", EN),
        items("<h3>Tip #{n} – {head}</h3><p>{body}</p>", EN),
        items("<h2>Step {n}. {head}</h2><p>{body}</p>", EN, ["One", "Two", "Three", "Four"]),
        items("<h2>Method {n} of 4: {head}</h2><p>{body}</p>", EN),
        items("<h2>#{n} {head}</h2><p>{body}</p>", EN),
        items("<h2>{n}) {head}</h2><p>{body}</p>", EN, "4321"),
        items("<h2>{n}. <a href='/shop'>{head}</a></h2><p>{body}</p>", EN),
        items("<h2 id='share-a-tip'><a href='#h'>{head}</a></h2><p>{body}</p>", EN) + "<h2>Conclusion</h2><p>Rest.</p>",
        items("<p>{n}. {head} – {body}</p>", EN),
        items("<ol start='{n}'><li><b>{head}</b></li></ol><p>{body}</p>", EN),
        items("<ol><li><b>{head}</b></li></ol><p>{body}</p>", EN),
        items("<section><h2>{head}</h2><p>{body}</p><ol><li>Try it.</li><li>Note it.</li></ol></section>", EN),
        "<ol>" + items("<li><strong>{head}:</strong> {body}</li>", EN) + "</ol>",
        "<ol>" + items("<li><h3>{head}</h3><p>{body}</p></li>", EN) + "</ol>",
        "<ul>" + items("<li><p><b>{head}</b> {body}</p></li>", EN) + "</ul>",
        "<dl>" + items("<dt>{head}</dt><dd>{body}</dd>", EN) + "</dl>",
        f"<h2>Why sleep matters</h2><p>{EN_BODY}</p><h2>Remedies</h2>" + items("<h3>{n}. {head}</h3><p>{body}</p>", EN),
        items("<p><a href='#{n}'>{n}. {head}</a></p>", EN) + items("<h2>{n}. {head}</h2><p>{body}</p>", EN),
        items("<h2>{n}. {head}</h2><p>1. {body}</p><p>2. {body}</p>", EN),
    ],
    ids=lambda content: content[:30],
)
def test_english_lists_give_their_headlines_without_numbers(content):
    assert headlines(article(content, EN_TITLE).threads[0]) == EN


def test_instructions_are_not_taken_for_citations():
    steps = ["Press the button", "Press it again"]
    assert headlines(article(items("<h2>{n}. {head}</h2><p>{body}</p>", steps), EN_TITLE).threads[0]) == steps


def test_a_nested_list_that_counts_on_leaves_the_outer_one_whole():
    inner = "".join(f"<p>{n}、{ZH_BODY}</p>" for n in range(1, 6))
    assert headlines(article(items("<p>{n}、{head}</p>" + inner, ZH, "一二三四")).threads[0]) == ZH


def test_the_passage_leaves_out_frame_credits_and_references():
    tail = "<p>图片来源：枕边网</p><p>参考文献：</p><p>1. 睡眠手册</p><p>2. 夜间生理</p><p>责任编辑：小林</p>"
    comments = "".join(f"<p>{n}、我也试过。{ZH_BODY * 3}</p>" for n in range(1, 9))
    page = article(items("<p>{n}、{head}</p><p>{body}</p>") + tail, around=f"<div id='comments'>{comments}</div>")
    expected = [ZH_BODY, *(line for n, head in enumerate(ZH, 1) for line in (f"{n}、{head}", ZH_BODY))]
    assert page.threads[0].answers[0].text.split("\n") == expected


def test_a_wrapper_named_after_the_sidebar_is_not_the_sidebar():
    content = f"<form><div class='has-sidebar'>{items('<h2>{n}. {head}</h2><p>{body}</p>', EN)}</div></form>"
    assert headlines(parse(content, EN_TITLE).threads[0]) == EN


def test_two_questions_on_a_page_are_two_threads():
    first = items("<p>{n}.{head}</p><p>{body}</p>")
    second = f"<p>1.少量多次</p><p>{ZH_BODY}</p><p>2.避开睡前</p><p>{ZH_BODY}</p>"
    page = article(f"<p>问：{ZH_TITLE}</p>{first}<p>问：白天怎样喝水？</p>{second}")
    assert [(t.question, headlines(t)) for t in page.threads] == [
        (ZH_TITLE, ZH),
        ("白天怎样喝水？", ["少量多次", "避开睡前"]),
    ]
    assert "喝水" not in page.threads[0].answers[0].text


@pytest.mark.parametrize("heading", ["", "<h1>枕边网</h1>", "<h1><img src='logo.png'></h1>"])
@pytest.mark.parametrize("title", [f"{ZH_TITLE}_健康频道_枕边网", f"枕边网 - {ZH_TITLE}", f"{ZH_TITLE}-枕边网"])
def test_the_question_is_the_title_without_the_sites_name(heading, title):
    assert parse(heading + items("<p>{n}、{head}</p><p>{body}</p>"), title).threads[0].question == ZH_TITLE


def test_an_unusual_label_counts_for_more_if_the_question_asks_for_it():
    myths = items("<p>误区{n}：{head}</p><p>{body}</p>")
    assert headlines(article(myths, "睡眠有哪些误区？").threads[0]) == ZH
    assert not article(myths, "为什么睡不着？").threads


@pytest.mark.parametrize(
    "content",
    [
        f"<p>{EN_BODY}</p>" * 6,
        items("<p>{n}. Moreau, L. (2019). {head} and the sleeping brain. Night Studies, 4, pp. 1-20.</p>", EN),
        items("<p>[{n}] {head}. {body}</p>", EN),
        "<h2>References</h2><ol>" + items("<li>{head}. {body}</li>", EN) + "</ol>",
        "<ol>" + items("<li><a href='/{n}'>{head}: {body}</a></li>", EN) + "</ol>",
        "<ol>" + items("<li>{head}</li>", EN) + "</ol>",
        items("<h2><a href='/{n}'>{head}</a></h2><p>{body}</p>", EN),
        "<aside>" + items("<h3>{n}. {head}</h3><p>{body}</p>", EN) + "</aside>" + f"<p>{EN_BODY}</p>" * 6,
        f"<p><b>Host:</b> {EN_BODY}</p><p><b>Guest:</b> {EN_BODY}</p>" * 3,
        items("<h2>{head}?</h2><p>{body}</p>", EN),
        items("<p>{n}.5 million people agree. {body}</p>", EN),
        items("<p>{n} March 2024: {body}</p>", EN),
        items("<p>{n}:30 {head}. {body}</p>", EN),
        items("<div>{n}</div><p>{head}. {body}</p>", EN),
        "<h2>Story</h2>" + f"<p>{EN_BODY}</p>" * 12 + items("<h2>{head}</h2><p>More soon.</p>", EN),
        items("<p>Figure {n}: {head}</p><p>{body}</p>", EN),
        f"<p>{EN_BODY}</p>" * 30 + items("<p>{n}. {head} on Sundays too, if you can.</p>", EN),
    ],
    ids=lambda content: content[:30],
)
def test_prose_bibliographies_menus_and_interviews_are_no_answers(content):
    page = article(content, EN_TITLE)
    assert (page.kind, page.threads, page.reason) == ("other", (), "no_list")


def test_subheadings_in_news_are_no_answers():
    news = '<script type="application/ld+json">{"@type": "NewsArticle"}</script>'
    assert not article(items("<h2>{head}</h2><p>{body}</p>", EN), EN_TITLE, head=news).threads


def test_a_report_is_news_without_saying_so():
    report = items("<p><b>{head}</b></p><p>记者了解到，{body}</p>")
    assert not article(report, "失眠的人为何越来越多？").threads


def test_subheadings_do_not_answer_a_question_for_a_definition():
    assert not article(items("<h2>{head}</h2><p>{body}</p>", EN), "What is insomnia?").threads


def test_the_titles_count_picks_among_lists():
    harms = f"<p>1、白天犯困</p><p>{ZH_BODY}</p><p>2、记性变差</p><p>{ZH_BODY}</p>"
    page = article(harms + items("<p>{n}、{head}</p><p>{body}</p>"), "睡不着怎么办？试试这四个方法")
    assert headlines(page.threads[0]) == ZH


def test_a_list_needs_no_question_and_can_be_turned_off():
    content = items("<p>{n}、{head}</p><p>{body}</p>")
    assert headlines(article(content, "市卫健委发布睡眠指引").threads[0]) == ZH
    assert not parse(content, ZH_TITLE, articles=False).threads


@pytest.mark.parametrize(
    "title", ["水垢怎么去除", "養貓要準備什麼", "喝咖啡伤胃吗", "Sleep: why it matters", "¿Cómo dormir"]
)
def test_questions_are_recognised(title):
    assert is_question(title)


@pytest.mark.parametrize(
    "title", ["无论如何都要去", "这部电影不怎么好看", "The man who sold the moon", "WhatsApp adds polls"]
)
def test_statements_are_not_questions(title):
    assert not is_question(title)


def confidence(page):
    return page.threads[0].answers[0].confidence


@pytest.mark.parametrize(
    ("template", "title"),
    [
        ("<p>{head}</p><p>{body}</p>", "四个简单习惯 让你一觉到天亮"),
        ("<p>{head}</p><p>{body}</p>", "助眠的习惯有哪些？"),
        ("<p>{head}：</p><p>{body}</p>", "助眠的习惯有哪些？"),
        ("<p>{head}：{body}</p>", "助眠的习惯有哪些？"),
        ("<p>第{n}名：{head}</p><p>{body}</p>", "这4大习惯最助眠"),
        ("<p>▌{n}. {head}</p><p>{body}</p>", "这4大习惯最助眠"),
        ("<p>0{n}{head}</p><p>{body}</p>", "这4大习惯最助眠"),
    ],
)
def test_chinese_lists_need_no_markup_and_no_question(template, title):
    assert headlines(article(items(template), title).threads[0]) == ZH


def test_of_paired_bold_lines_the_one_that_the_text_takes_up_is_the_headline():
    slogans = ["准时最重要", "放下手机吧", "凉一点更好", "管住嘴"]
    content = items("<p><b>{n}</b></p><p><b>{head}</b></p><p>{head}，{body}</p>", ZH, slogans)
    assert headlines(article(content, "助眠的习惯有哪些？").threads[0]) == ZH


def test_items_may_follow_in_turn():
    content = items("<p>{n}，{head}。{body}</p>", ZH, ["首先", "其次", "再次", "最后"])
    assert headlines(article(content, "助眠的习惯有哪些？").threads[0]) == ZH


def test_a_short_ordered_list_is_an_answer():
    assert headlines(article(f"<ol>{items('<li>{head}，每天都做到</li>')}</ol>").threads[0])[0].startswith(ZH[0])


SECTIONS = items("<h2>{head}</h2><p>{body}</p>", EN)


def section(heading):
    return f"<h2>{heading}</h2><p>{EN_BODY}</p>"


@pytest.mark.parametrize(
    ("content", "title"),
    [
        (SECTIONS + section("Next Steps") + "<h2>Categories</h2>", EN_TITLE),
        (section("Why sleep matters") + SECTIONS + section("Which one is for you?"), EN_TITLE),
        (SECTIONS + section("Our pillows ship free"), "4 ways to sleep"),
        (SECTIONS + section("Our pillows ship free"), "Four ways to sleep"),
        (SECTIONS.replace("<h2>Put", section("Try our app") + "<h2>Put") + section("Try our app"), EN_TITLE),
        (SECTIONS + "<h2>FAQ</h2>" + section("Naps") + section("Pills"), EN_TITLE),
        (section("Before you start") + section("The routine") + items("<h3>Step {n}: {head}</h3><p>{body}</p>", EN)
         + section("A last word"), EN_TITLE),
        (items("<h2>{n}</h2><h3>{head}</h3><p>{body}</p>", EN), EN_TITLE),
        (items("<div>0{n} of 04</div><h2>{head}</h2><p>{body}</p>", EN), EN_TITLE),
        (items("<h2>Common Mistake #{n}: {head}</h2><p>{body}</p>", EN), EN_TITLE),
        (items("<div class='ranking-item'><h2>{head}</h2><p>{body}</p></div>", EN), EN_TITLE),
        (items("<h2><a href='/{n}'>{head}</a></h2>" + "<p>{body}</p>" * 5, EN), "The best habits for sleep"),
    ],
    ids=range(12),
)  # fmt: skip
def test_stray_headings_and_outer_sections_are_no_spans(content, title):
    assert headlines(article(content, title).threads[0]) == EN


@pytest.mark.parametrize("title", ["Why I left the city", "Pillow Pro", "A night in the sleep lab", "我为什么失眠"])
def test_an_essays_sections_are_no_list(title):
    assert not article(SECTIONS, title).threads


def test_numbers_and_a_count_in_the_title_raise_the_confidence():
    numbered = items("<h2>{n}. {head}</h2><p>{body}</p>", EN)
    pages = article(SECTIONS, EN_TITLE), article(numbered, EN_TITLE), article(numbered, "4 ways to sleep")
    low, middle, high = map(confidence, pages)
    assert 0.5 <= low < middle < high <= 1


def test_a_guide_of_several_parts_stays_whole_and_names_them():
    steps = "<p><b>{n}. {head}</b></p><p>{body}</p>"
    content = f"<h2>By day</h2>{items(steps, EN[:2])}<h2>At night</h2>{items(steps, EN[2:])}"
    (thread,) = article(content, EN_TITLE).threads
    assert (headlines(thread), tuple(span.part for span in thread.answers[0].spans if span.part)) == (
        EN,
        ("By day", "By day", "At night", "At night"),
    )


def test_teasers_for_other_articles_stay_out_of_the_passage():
    teasers = "<h2>From the blog</h2>" + items("<h3><a href='/{n}'>Story {n}</a></h3><p>More: {body}</p>", EN)
    (thread,) = article(items("<h2>{n}. {head}</h2><p>{body}</p>", EN) + teasers, EN_TITLE).threads
    assert thread.answers[0].text.endswith(f"4. {EN[3]}\n{EN_BODY}")


@pytest.mark.parametrize(
    ("around", "licence"),
    [
        ("<footer><a href='https://creativecommons.org/licenses/by-sa/4.0/'>CC</a></footer>", "cc-by-sa-4.0"),
        ("<a rel='license' href='//creativecommons.org/publicdomain/zero/1.0/'>CC0</a>", "cc0-1.0"),
        ("<figure><a rel='license' href='https://creativecommons.org/licenses/by/2.0/'>Photo</a></figure>", None),
    ],
)
def test_an_article_has_its_author_and_the_licence_that_the_page_states(around, licence):
    byline = "<a rel='author' href='http://127.0.0.1/ann'>Ann Lee</a>"
    (passage,) = article(SECTIONS, EN_TITLE, byline + around).threads[0].answers
    assert (passage.author, passage.author_url, passage.licence) == ("Ann Lee", "http://127.0.0.1/ann", licence)
