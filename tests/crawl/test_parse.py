import gzip
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_pages import answers, html, parse, zhidao_answer, zhidao_question

from spanmill.core.errors import SpanmillError
from spanmill.core.text import clean_text
from spanmill.crawl.fetching.sitemaps import sitemap_links
from spanmill.crawl.page import MAX_PAGE_BYTES
from spanmill.crawl.parsing.document import Document
from spanmill.crawl.parsing.parse import parse_page
from spanmill.crawl.parsing.text import clean_line, html_text, looks_like_html
from spanmill.crawl.urls import resolve
from spanmill.pipeline.parsing import parse_files

ADVICE = "把水壶里的水倒掉，加入半杯白醋，烧开以后静置一个小时，再用清水冲洗几遍就干净了。"
TRADITIONAL = "把水壺裡的水倒掉，加入半杯白醋，燒開以後靜置一個小時，再用清水沖洗幾遍就乾淨了。"


def question_page(text=ADVICE, declared=""):
    head = f'<meta charset="{declared}">' if declared else ""
    return html(zhidao_question(zhidao_answer(1, text), zhidao_answer(2, text), question="水垢"), head=head)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("one\n  two<br><br>three", "one two\nthree"),
        ("<p>a</p><ul><li>b<ul><li>c</li></ul></li></ul>d", "a\nb\nc\nd"),
        ("<pre>a\r\n  b</pre><span style='white-space: pre-wrap'>c\nd</span>", "a\nb\nc\nd"),
        ("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a b\nc"),
        ("a<b>b</b>\u200b&nbsp;c &amp;lt; e\u0301", "ab c &lt; é"),
        ("a<script>x</script><style>x{}</style><!-- x --><noscript>x</noscript><template>x</template>", "a"),
        ("a<i hidden>x</i><i style='DISPLAY: None'>x</i><p style='visibility:hidden'>x</p>", "a"),
        ("a<i style='font-size:0'>x</i><i style='left:-9999px'>x</i><i style='width:0;overflow:hidden'>x</i>", "a"),
        ("a<i class='sr-only'>x</i><i class='k'>x</i><style>.k{display:none}</style>", "a"),
        ("<i style='opacity:0.5'>a</i><i class='hidden md:block'>b</i><i aria-hidden='true'>c</i>", "abc"),
        ("<i class='k'>a</i><style>@media print{.k{display:none}}</style>", "a"),
        ("<i class='k on'>a</i><style>.k{display:none}.k.on{display:inline}</style>", "a"),
        ("<div style='opacity:0'><p>fades in</p></div>", "fades in"),
        ("10<sup>3</sup> 10<sup>-<i>2</i></sup> 2<sup>k</sup> e<sup>x+y</sup>", "10³ 10⁻² 2^k e^(x+y)"),
        ("1<sup>st</sup> Oxo<sup>TM</sup> H<sub>2</sub>O 101<sub>2</sub>", "1st OxoTM H2O 101₂"),
        ("Use <del>salt</del> <ins>sugar</ins>, <s>3 <b>cups</b></s> 2 cups<strike>!</strike>", "Use sugar, 2 cups"),
        ("a<span style='text-decoration: line-through'>x</span><span class='bbcode-s'>x</span>", "a"),
        ("<s class='icon'/>a<p>b</p>", "a\nb"),
        ("a<!-- <script> -->b<script>x</script>c", "abc"),
    ],
)
def test_text_is_what_a_reader_sees_in_a_page_and_in_a_field(markup, text):
    assert answers(parse(zhidao_question(zhidao_answer(1, markup))))[0][0] == html_text(markup) == text


def test_signs_in_plain_text_are_no_markup():
    assert not any(map(looks_like_html, ("a < b > c", "List<int>", "<s>A model's reply</s>")))
    assert all(map(looks_like_html, ("a<br>b", "<del>3</del> 2 cups")))


@given(st.text(" \t\n\xa0\u3000\u2028\u200b\u200d\x7f\u0301e字", max_size=8))
def test_the_short_cut_for_plain_lines_changes_no_line(raw):
    assert clean_line(raw) == clean_text(" ".join(raw.split()))


FRAGMENTS = [
    "<b>",
    "</b>",
    "<p>",
    "</p>",
    "<br>",
    "<pre>",
    "<td>",
    " ",
    "\r\n",
    "\u2028",
    "\u200b",
    "\u0301",
    "e",
    "字",
    "😀",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30))
def test_lines_add_up_to_the_clean_text_and_marks_stand_at_their_offsets(fragments):
    document = Document(f"<body>{''.join(fragments)}".encode())
    text, lines = document.text(document.tree.body), document.lines(document.tree.body, marked="b")
    assert "\n".join(line.text for line in lines) == text == clean_text(text)
    assert all(line.text[mark.start : mark.end] == mark.text for line in lines for mark in line.marks)


@pytest.mark.parametrize(
    ("text", "real", "declared", "named"),
    [
        (ADVICE, "utf-8", "gbk", None),
        (ADVICE, "utf-8", "", "gbk"),
        (ADVICE, "utf-8-sig", "gbk", None),
        (ADVICE, "utf-16", "gbk", None),
        (ADVICE, "gbk", "gbk", "no such\0encoding"),
        (ADVICE, "gbk", "utf-8", "base64"),
        (ADVICE, "gbk", "", None),
        (ADVICE + "镕😀", "gb18030", "gb2312", None),
        (TRADITIONAL, "big5", "big5", None),
        (TRADITIONAL, "big5", "gbk", "big5"),
    ],
)
def test_a_page_is_read_in_its_real_encoding(text, real, declared, named):
    assert answers(parse_page(question_page(text, declared).encode(real), encoding=named))[0][0] == text


@pytest.mark.parametrize(
    ("text", "real", "declared", "named"),
    [
        (ADVICE, "gbk", "gbk", None),
        (ADVICE, "gbk", "", "gbk"),
        (ADVICE, "utf-8", "utf-8", None),
        (ADVICE, "utf-8", "gbk", None),
        (TRADITIONAL, "big5", "big5", None),
        ("水に酢を入れて沸かす。", "shift_jis", "shift_jis", None),
    ],
)
def test_a_bad_byte_spoils_only_itself(text, real, declared, named):
    body = question_page(text, declared).encode(real).replace(b"</div>", b"\xff</div>", 1)
    first, second = parse_page(body, encoding=named).threads[0].answers
    assert (first.text[:-1], first.defect, second.text) == (text, None, text)


def test_gbk_has_the_euro_sign_that_browsers_give_it():
    body = question_page("200E现金", "gbk").encode("gbk").replace(b"200E", b"200\x80")
    assert answers(parse_page(body))[0][0] == "200€现金"


def test_an_answer_that_is_largely_damaged_has_a_defect():
    body = question_page(declared="utf-8").encode().replace("半杯白醋".encode(), b"\xff" * 4, 1)
    assert [answer.defect for answer in parse_page(body).threads[0].answers] == ["damaged_bytes", None]


@given(
    st.lists(st.sampled_from(["/", "a", ".", "..", "%7e", "?", "#", "-", "é", "http://127.0.0.1", ":80"]), max_size=8)
)
def test_the_short_cut_for_plain_links_changes_no_link(parts):
    href, base = "".join(parts), "http://127.0.0.1/x/y"
    assert Document(b"<p>", base).link(href) == (None if href.startswith("#") else resolve(base, href))


@pytest.mark.parametrize(("encoding", "declared"), [("utf-8", "gbk"), ("gbk", "gbk"), ("gbk", "")])
def test_a_cut_off_page_keeps_its_whole_answers_and_marks_the_cut_one(encoding, declared):
    body = question_page(declared=declared).encode(encoding)
    page = parse_page(body[: body.rindex("白醋".encode(encoding)) + 1])
    whole, cut = page.threads[0].answers
    assert (page.reason, whole.text, whole.defect, cut.defect) == ("cut_off", ADVICE, None, "cut_off")


BAD_PAGES = {
    "empty": (b"", "empty"),
    "blank": (b"\xef\xbb\xbf \r\n", "empty"),
    "binary": (bytes(range(256)) * 8 + b"<p>", "not_html"),
    "json": (b'{"question": "Why?"}', "not_html"),
    "large": (b"<p>" + b" " * MAX_PAGE_BYTES, "too_large"),
    "nested": (b"<div>" * 500_000, "too_deep"),
    "nested and closed": (b"<div>" * 3000 + b"</div>" * 3000, "too_deep"),
    "false end tags": (b"<span><div></span><!--</div>--><i title='</div>'></i>" * 50_000, "too_deep"),
    "attributes": (b"<p " + b" ".join(b"a%d='>'" % n for n in range(50_000)) + b">", "too_deep"),
    "unclosed formatting": (b"".join(b"<p><b id=%d></p>" % n for n in range(5000)), "too_deep"),
    "nested within JSON": (
        b'<script type="application/ld+json">{"@type": "Question", "name": "%s</p>"}</script>' % (b"<div>" * 5000),
        "too_deep",
    ),
    "answers within answers": (b"<div itemtype=Question><div itemprop=name>" * 500 + b"word " * 50_000, "too_deep"),
}


@pytest.mark.parametrize(("body", "reason"), BAD_PAGES.values(), ids=BAD_PAGES)
def test_a_bad_page_is_refused_with_its_reason(body, reason):
    page = parse_page(body)
    assert (page.kind, page.reason, page.refused) == ("other", reason, True)


@pytest.mark.parametrize(
    "markup",
    [
        "<span>" * 1900 + "deep",
        "<ul>" + "<li><font size=2>deep" * 3000 + "</ul>",
        "<p>deep<br>" * 3000,
        "<table>" + "<tr><td><b>deep<td>x" * 3000 + "</table>",
        "deep<svg>" + "<path d='M0'/>" * 3000 + "</svg><script>" + "'<div>'," * 3000 + "</script>",
    ],
    ids=["deep", "list", "paragraphs", "table", "svg and script"],
)
def test_deep_or_sloppy_markup_within_the_limits_is_read(markup):
    assert answers(parse(zhidao_question(zhidao_answer(1, markup))))[0][0].startswith("deep")


@given(st.binary(max_size=200), st.integers(0, 500))
def test_damage_never_raises_and_the_result_can_go_to_another_process(noise, place):
    body = question_page(declared="gbk").encode()
    page = parse_page(body[:place] + noise + body[place:], "http://[bad")
    assert page.reason != "parser_error"
    assert pickle.loads(pickle.dumps(page)) == page


@pytest.mark.parametrize(
    ("body", "title", "kind"),
    [
        ("<p>Enable JavaScript</p>", "Just a moment...", "blocked"),
        ("<form id='challenge-form'></form>", "example.org", "blocked"),
        ("<p>Gone</p>", "Page not found - Example", "missing"),
        (f"<p>{ADVICE * 9}</p><div class='g-recaptcha'></div>", "Contact us", "other"),
        (f"<p>{ADVICE * 50}</p>", "CAPTCHA - Encyclopedia", "other"),
    ],
)
def test_walls_are_recognised_on_any_site(body, title, kind):
    assert parse(body, title).kind == kind


def test_a_page_of_unknown_markup_offers_its_links_to_other_pages():
    hrefs = ["a?utm_source=x#top", "a", "javascript:go()", "mailto:a@b", "file:///etc", "#top", "b.PNG", "//[", "../c"]
    page = parse(
        "".join(f'<a href="{href}">x</a>' for href in hrefs), head='<base href="/x/y/">', url="http://127.0.0.1/"
    )
    assert page.links == ("http://127.0.0.1/x/y/a", "http://127.0.0.1/x/c")


def test_the_command_prints_a_line_for_each_file_in_order_and_goes_on_after_bad_ones(cli, tmp_path):
    good = question_page().encode()
    files = {
        "1.html": b"",
        "2.html.gz": gzip.compress(good),
        "3.html.gz": gzip.compress(good)[:60],
        "4.html.gz": gzip.compress(b" " * (1 << 20)) * 2000,
        "5.html": b"\x89PNG" + bytes(200),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    outcome = cli("parse", tmp_path, tmp_path / "6.html", fails=True)
    pages = [json.loads(line) for line in outcome.out.splitlines()]
    assert [page["file"] for page in pages] == [str(tmp_path / name) for name in (*files, "6.html")]
    assert [page["reason"] for page in pages] == [
        "empty",
        None,
        "unreadable_file",
        "too_large",
        "not_html",
        "unreadable_file",
    ]
    assert len(outcome.err.splitlines()) == 5
    assert {"text": ADVICE, "likes": 0, "accepted": False, "spans": []}.items() <= pages[1]["threads"][0]["answers"][
        0
    ].items()


def test_the_command_takes_a_url_and_an_encoding(cli, tmp_path):
    (page := tmp_path / "page.html").write_bytes(question_page(TRADITIONAL, "gbk").encode("big5"))
    (thread,) = cli("parse", page, "--encoding", "big5", "--url", "http://127.0.0.1/question/7.html").json()["threads"]
    assert (thread["key"], thread["answers"][0]["text"]) == ("zhidao:7", TRADITIONAL)
    assert "not a web address" in cli("parse", page, "--url", "question/7", fails=True).err
    assert "not a workspace" in cli("parse", page, "-w", tmp_path, fails=True).err
    with pytest.raises(SpanmillError, match="No encoding is called"):
        parse_files(page, encoding="chinese-ish")


HALF = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation>\\frac12</annotation></math>"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (f"1{HALF} cups, <math><msup><mn>10</mn><mn>4</mn></msup></math>", "1 1/2 cups, 10⁴"),
        (
            "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mi>b</mi></msqrt></mfrac></math>",
            "(a+1)/(√b)",
        ),
        (f'<span class="katex"><span>{HALF}</span><span class="katex-html">21</span></span> cup', "1/2 cup"),
        (f'<span class="MathJax">12<span>{HALF}</span></span><script type="math/tex">\\frac12</script>', "\\frac12"),
        ("<math><msub><mi>x</mi><mn>1</mn></msub><msubsup><mi>y</mi><mi>i</mi><mi>k</mi></msubsup></math>", "x₁y_i^k"),
        ("<math><mroot><mi>x</mi><mn>3</mn></mroot><mfenced><mi>a</mi><mi>b</mi></mfenced></math>", "x^(1/3)(a, b)"),
        ('是<img alt="\\pi r^2" eeimg="1">。', "是\\pi r^2。"),
        ("<p>So:</p><pre><code>if a:\n    <b>go</b>(1,  2)\n</code></pre>", "So:\nif a:\n    go(1, 2)"),
        ("<pre>  Plain\n  prose</pre>", "Plain\nprose"),
    ],
)
def test_formulas_and_code_keep_their_meaning(html, text):
    assert html_text(html) == text


def test_a_parser_can_have_the_page_as_soup():
    document = Document("<h1>问题</h1><p class=a>So</p>".encode())
    assert "soup" not in vars(document)
    assert (document.soup.h1.text, document.soup.find(class_="a").text) == ("问题", "So")


def test_a_bare_ampersand_in_a_sitemap_spoils_no_other_link():
    links = ("http://127.0.0.1/a?x=1&y=2", "http://127.0.0.1/c?x=1&amp;y=2", "<![CDATA[http://127.0.0.1/d?x=1&y=2]]>")
    body = "<urlset>" + "".join(f"<url><loc>{link}</loc></url>" for link in links) + "</urlset>"
    assert sitemap_links("http://127.0.0.1/s.xml", body.encode()) == tuple(
        f"http://127.0.0.1/{n}?x=1&y=2" for n in "acd"
    )
