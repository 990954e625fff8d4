"""Each kind of document, from its bytes to its passages."""

import io
from itertools import pairwise

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from made_up_documents import PICTURE, empty_pdf, line, lines, locked_pdf, pdf

from spanmill.core.errors import BadRecord
from spanmill.dataset.documents import pdf as pdf_reader
from spanmill.dataset.documents.cutting import cut
from spanmill.dataset.documents.reading import RawDocument, parse


def passages(kind, content, size=2000, earlier=()):
    return list(cut("name", parse(RawDocument(kind, content)), size, earlier))


def cuts(kind, content, size=2000):
    return [((each.headings or "").replace("\n", " > "), each.text) for each in passages(kind, content, size)]


FILLER = "Some words fill this paragraph up to a length at which it is a passage of its own, and so it ends."


def test_markdown_is_cut_at_headings_without_front_matter_or_menus():
    text = (
        "---\r\ntitle: 'Kettle'\r\n---\r\n[Home](index.md) | [Next](b.md)\r\n\r\n"
        "## Contents\r\n\r\n- [Care](#care)\r\n\r\n"
        "## Care *and* `use` {#care}\r\n\r\n<!-- draft -->\r\n\r\nWipe it 😀.\r\n\r\n```\r\n# no heading\r\n```\r\n\r\n"
        "### Box contents\r\n\r\n![photo](a.png)\r\n\r\n- jug\r\n- lid\r\n"
    )
    assert cuts("Markdown", text) == [
        ("Kettle > Care and use", "Wipe it 😀.\r\n\r\n```\r\n# no heading\r\n```"),
        ("Kettle > Care and use > Box contents", "- jug\r\n- lid"),
    ]


@pytest.mark.parametrize(
    "whole",
    [
        "You need these.\n\n" + "\n".join(f"- a part with the number {n}" for n in range(12)),
        "The codes are:\n\n| Code | Cause |\n|---|---|\n" + "\n".join(f"| E{n} | some cause |" for n in range(12)),
        f"Do this:\n\n1. Open it.\n\n{FILLER}\n\n```\nrun\n```\n\n{FILLER}\n\n2. Close it.",
        f"Do this.\n\n### Step 1: open it\n\n{FILLER}\n\n### Step 2: close it\n\n{FILLER}",
    ],
)
def test_a_list_or_table_stays_whole_with_its_lead_in(whole):
    assert [text for _, text in cuts("Markdown", f"{FILLER}\n\n{whole}\n\n{FILLER}", 100)] == [FILLER, whole, FILLER]


def test_what_is_far_too_long_is_cut_at_sentences_or_rows():
    prose = cuts("Markdown", "这句话正好十个字。" * 100, 300)
    assert len(prose) > 5 and all(text.endswith("。") and len(text) <= 120 for _, text in prose)
    first, *later = cuts("Markdown", "# Parts\n\nAll parts:\n\n" + "- one more part\n" * 100, 100)
    assert first[1].startswith("All parts:") and {headings for headings, _ in later} == {"Parts > All parts:"}


def test_unchanged_passages_are_cut_as_before_when_text_is_put_in_front():
    paragraphs = [f"Paragraph {n} is of some length, as it says." for n in range(20)]
    before = [each.text for each in passages("text", "\n\n".join(paragraphs), 100)]
    changed = "\n\n".join(["A new first paragraph has come in here.", *paragraphs])
    assert not set(before) & {each.text for each in passages("text", changed, 100)}
    assert [each.text for each in passages("text", changed, 100, before)][1:] == before


PIECES = st.sampled_from(
    ["# T", "1. a", "- b", "c:", "字。" * 70, "w " * 150, "x" * 300, "\n", "\n\n", "\r\n", "===", "\0", "    "]
)


@given(st.sampled_from(["Markdown", "text"]), st.lists(PIECES, max_size=25).map("".join))
def test_passages_stand_in_the_files_own_text_in_order_and_apart(kind, text):
    found = passages(kind, text, 100)
    assert all(text.startswith(each.text, each.document_start) and each.text == each.text.strip() for each in found)
    assert all(one.document_start + len(one.text) <= other.document_start for one, other in pairwise(found))


def test_plain_text_has_headings_by_underline_or_number():
    text = (
        "Contents\n\n1.1 One\n1.2 Two\n1.3 Three\n\nKettle\n======\n\n1.1. Why does it\nnot boil?\n\n"
        "  Check:\n\n  * the plug\n"
        "  * the lid\n\n- 2 -\n\n第二章 保养\n请准备：\n一、软布\n二、白醋\n"
    )
    assert cuts("text", text) == [
        ("Kettle > 1.1. Why does it not boil?", "Check:\n\n  * the plug\n  * the lid"),
        ("Kettle > 第二章 保养", "请准备：\n一、软布\n二、白醋"),
    ]


def test_a_help_page_gives_its_content_without_its_frame():
    page = """<?xml version="1.0"?><title>Care - Help</title><body class="has-sidebar"><header>Acme</header>
        <div class="breadcrumbs">Home > Care</div><ul><li><a href="a">Setup</a><li><a href="b">Errors</a></ul>
        <div class="with-sidebar">
        <h1>Care<a class="headerlink" href="#">¶</a></h1><script>var a</script><p>Clean <b>these</b>
           parts:</p><ol start="2"><li><p>the jug</p><ul><li>its lid</li></ul></li>
        <li><a href="c">the tray</a></li></ol>
        <section id="navigation"><h2>导航</h2><p>按下
           按钮。</p><table><tr><th>Key<th>Does<tr><td>Up<td><p>goes</p><p>up</p></table>
        <div hidden><p>A folded answer.</p></div></section></div>
        <p>Next: <a href="d" rel="next">Errors</a>, Previous: <a href="a" rel="prev">Setup</a></p>
        <div id="footer">Acme 2024</div></body>"""
    assert cuts("HTML", page) == [
        ("Care", "Clean these parts:\n2. the jug\n  - its lid\n3. the tray"),
        ("Care > 导航", "按下按钮。\nKey | Does\nUp | goes up\nA folded answer."),
    ]


def test_a_word_file_reads_as_with_its_changes_accepted():
    document, saved = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "Running head"
    document.add_paragraph("Care ........ 3")
    document.add_heading("Care", 1)
    changed = document.add_paragraph("Clean ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>nothing</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>these:</w:t></w:r></w:ins>"))
    for text, style in (("the jug", "List Number"), ("the tray", "List Number"), ("the lid", "List Bullet")):
        document.add_paragraph(text, style)
    document.add_paragraph().add_run("错误代码").bold = True
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "代码"
    table.cell(1, 0).text, table.cell(1, 1).text = "E1", "缺水"
    document.save(saved)
    assert cuts("Word", saved.getvalue()) == [
        ("Care", "Clean these:\n1. the jug\n2. the tray\n- the lid"),
        ("Care > 错误代码", "代码\nE1 | 缺水"),
    ]


def word(body, numbering=""):
    document, saved = docx.Document(), io.BytesIO()
    document.element.body[:] = parse_xml(f"<w:body {nsdecls('w', 'm')}>{body}</w:body>")
    document.part.numbering_part.element[:] = parse_xml(f"<w:numbering {nsdecls('w')}>{numbering}</w:numbering>")
    document.save(saved)
    return saved.getvalue()


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


def paragraph(text, settings="", look="", more=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text, look)}{more}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{cell if '<' in cell else paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def entry(text, id, depth=0, settings="", more=""):
    numbered = f"<w:numPr><w:ilvl w:val='{depth}'/><w:numId w:val='{id}'/></w:numPr>"
    return paragraph(text, settings + numbered, more=more)


BOLD, HEADING = "<w:b/>", "<w:pStyle w:val='Heading1'/>"


def test_word_numbers_read_as_word_shows_them():
    def definition(id, *levels):
        rules = "".join(
            f"<w:lvl w:ilvl='{depth}'><w:numFmt w:val='{form}'/><w:lvlText w:val='{pattern}'/></w:lvl>"
            for depth, (form, pattern) in enumerate(levels)
        )
        return f"<w:abstractNum w:abstractNumId='{id}'>{rules}</w:abstractNum>"

    def use(id, definition, start=None):
        override = f"<w:lvlOverride w:ilvl='0'><w:startOverride w:val='{start}'/></w:lvlOverride>" if start else ""
        return f"<w:num w:numId='{id}'><w:abstractNumId w:val='{definition}'/>{override}</w:num>"

    numbering = definition(0, ("chineseCounting", "第%1章")) + use(1, 0, start=11)
    numbering += definition(1, ("decimal", "%1."), ("lowerLetter", "%1(%2)"), ("upperRoman", "%3)"))
    numbering += use(2, 1) + use(3, 1) + use(4, 1, start=1)
    link = f"<w:hyperlink w:anchor='rinsing'>{run('Rinsing')}</w:hyperlink>"
    body = (
        entry("", 9, more=link)
        + entry("保养", 1, settings=HEADING)
        + entry("Open", 2)
        + entry("lid", 2, 1)
        + entry("seal", 2, 2)
    )
    body += entry("", 3, more=link) + table([entry("", 4), "jug"], [entry("", 4), "tray"])
    assert cuts("Word", word(body, numbering)) == [
        ("第十一章 保养", "1. Open\n  1(a) lid\n    I) seal\n2. Rinsing\n1. | jug\n2. | tray")
    ]


def test_figures_keep_their_signs_and_powers():
    at_most = "<w:r><w:sym w:font='Symbol' w:char='F0A3'/></w:r>"
    power = run("10") + run("-3", "<w:vertAlign w:val='superscript'/>")
    micro = run(" \uf06d", "<w:rFonts w:ascii='Symbol'/>") + run("m, or ")
    half = (
        "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2+n</m:t></m:r></m:den></m:f></m:oMath>"
    )
    content = word(paragraph("Gap ", more=at_most + power + micro + half))
    assert cuts("Word", content) == [("", "Gap ≤10⁻³ μm, or 1/(2+n)")]
    assert cuts("HTML", "<p>10<sup>3</sup> on the 2<sup>nd</sup>") == [("", "10³ on the 2nd")]


def test_a_word_sentence_stays_whole_around_text_boxes_drop_caps_and_deleted_breaks():
    box = f"<w:r><w:pict><w:txbxContent>{paragraph('Hot!')}</w:txbxContent></w:pict></w:r>"
    body = paragraph("R", "<w:framePr w:dropCap='drop'/>") + paragraph("inse the ", "<w:rPr><w:del/></w:rPr>")
    assert cuts("Word", word(body + paragraph("jug ", more=box + run("daily.")))) == [
        ("", "Rinse the jug daily.\nHot!")
    ]


def test_struck_out_text_is_left_out():
    page = "<p>Descale <s>daily </s><del>weekly </del><b style='text-decoration:line-through'>yearly </b>monthly.</p>"
    runs = run("daily ", "<w:strike/>") + run("weekly ", "<w:dstrike/>") + run("monthly.", "<w:strike w:val='0'/>")
    assert cuts("HTML", page) == cuts("Word", word(paragraph("Descale ", more=runs))) == [("", "Descale monthly.")]


def test_a_word_table_keeps_its_lead_in_its_caption_and_its_columns():
    sizes = table(["", "Small", "Large"], ["Cups", "2", "8"])
    body = paragraph(FILLER) + paragraph("Table 1: Sizes", look=BOLD) + table([sizes + paragraph("")])
    assert cuts("Word", word(body), 100) == [("", f"{FILLER}\nTable 1: Sizes\n| Small | Large\nCups | 2 | 8")]


def test_word_headings_are_told_from_clauses_and_emphasis():
    body = (
        paragraph("第一章 总则", HEADING) + paragraph("保修期为两年。", HEADING) + paragraph("截止：8月10日", look=BOLD)
    )
    body += (
        paragraph("逾期无效。")
        + paragraph("第二章 维修")
        + paragraph("▲一、所需材料：", look=BOLD)
        + paragraph("发票。")
    )
    body += paragraph("可以邮寄吗？", look=BOLD) + paragraph("可以。")
    assert cuts("Word", word(body)) == [
        ("第一章 总则", "保修期为两年。\n截止：8月10日\n逾期无效。"),
        ("第二章 维修 > ▲一、所需材料：", "发票。"),
        ("第二章 维修 > ▲一、所需材料： > 可以邮寄吗？", "可以。"),
    ]


def test_a_chinese_heading_in_plain_text_may_wrap_and_exclaim():
    assert cuts("text", "1.3. 水壶为什么不\n加热？！\n\n  请插电。") == [("1.3. 水壶为什么不加热？！", "请插电。")]


def test_a_pdf_heading_may_wrap_before_i_or_be_a_name_in_code():
    content = pdf(
        [
            line(200, "1.1 Why does it leak, and how do", size=16),
            line(218, "I stop it?", size=16),
            line(245, "Tighten the lid of the jug, and then wipe the base with a dry cloth."),
            line(280, "1.2", size=16, face="bold"),
            line(280, "kettle.conf", x=100, size=9, face="fixed"),
            line(305, "It holds the settings of the kettle, one on each of its lines."),
        ]
    )
    assert [title for title, _ in cuts("PDF", content)] == [
        "1.1 Why does it leak, and how do I stop it?",
        "1.2 kettle.conf",
    ]


def test_a_pdf_loses_its_margins_and_its_broken_lines():
    def page(number, head, *body):
        return [line(40, head), *body, line(800, f"Page {number + 6} of 9", x=280)]

    full = "The kettle has a well-known heater that lies under the floor of the jug, where lime-"
    content = pdf(
        page(1, "Kettle manual", *lines(100, "Care . . . . . . . . . 2\nCodes . . . . . . . . . 3")),
        page(
            2,
            "Kettle manual",
            line(100, "1 Care", size=16),
            *lines(130, f"{full}\nscale cannot reach it. Even so, the kettle needs some care, for it is a very well-"),
            *lines(154, "known fact.\n\nClean:"),
            *lines(195, "• the jug, which you rinse with warm water and then leave to dry upside down", x=80),
            line(207, "overnight", x=87),
            line(219, "• the lid", x=80),
            line(740, "The last paragraph of this page is not over when the page is, so it goes on to"),
        ),
        page(
            3,
            "Chapter: Codes",
            line(100, "the next one."),
            line(130, "Error codes", face="bold"),
            line(150, "The display shows them."),
            *(
                line(170 + 12 * row, cell, x=72 + 100 * at)
                for row, cells in enumerate([("E1", "No water"), ("E2", "Too hot")])
                for at, cell in enumerate(cells)
            ),
        ),
    )
    care, codes = passages("PDF", content)
    assert (care.headings, care.document_page, codes.headings, codes.document_page) == (
        "1 Care",
        2,
        "1 Care\nError codes",
        3,
    )
    assert care.text.splitlines() == [
        "The kettle has a well-known heater that lies under the floor of the jug, where limescale cannot reach it. "
        "Even so, the kettle needs some care, for it is a very well-known fact.",
        "Clean:",
        "• the jug, which you rinse with warm water and then leave to dry upside down overnight",
        "• the lid",
        "The last paragraph of this page is not over when the page is, so it goes on to the next one.",
    ]
    assert codes.text == "The display shows them.\nE1 | No water\nE2 | Too hot"


def test_a_chinese_pdf_is_joined_without_spaces():
    body = "水壶用久以后内壁会结水垢，可以倒入白醋浸泡一个小\n"
    body += "时，再用清水冲洗干净，最后烧开一壶水并且把它倒掉\n即可。\n不要用钢丝球。"
    content = pdf([line(100, "第一章 保养", size=16), *lines(130, body), line(800, "第 1 页")])
    assert cuts("PDF", content) == [("第一章 保养", body.replace("\n", "", 2))]


def test_a_scanned_page_among_others_is_named():
    assert parse(RawDocument("PDF", pdf([line(300, "Text.")], [PICTURE]))).scanned_pages == (2,)


@pytest.mark.parametrize(
    ("kind", "content", "reason"),
    [
        ("PDF", pdf([PICTURE, line(800, "Scanned with a phone")]), "scan"),
        ("PDF", locked_pdf(), "password"),
        ("PDF", b"%PDF-1.4 and no more", "damaged"),
        ("PDF", empty_pdf(4), "too_large"),
        ("Word", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("Word", b"\xd0\xcf\x11\xe0", "old_format"),
        ("Word", b"PK\3\4", "damaged"),
    ],
)
def test_what_cannot_be_read_has_its_reason(kind, content, reason, monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 3)
    with pytest.raises(BadRecord) as raised:
        parse(RawDocument(kind, content))
    assert raised.value.reason == reason


def test_a_wide_space_after_a_sentence_in_a_pdf_makes_no_table():
    first = [line(100, "The kettle has a heater under the floor of its jug."), line(100, "It is safe from", x=308)]
    assert cuts("PDF", pdf([*first, line(112, "limescale there.")]))[0][1] == (
        "The kettle has a heater under the floor of its jug. It is safe from limescale there."
    )


def test_html_is_read_in_a_named_encoding_that_no_browser_knows(pipeline, write):
    page = write("manual/soin.html", f"<h1>Détartrage</h1><p>Rincez à côté de l'évier. {FILLER}</p>", "cp850")
    pipeline.import_files(page.parent)
    pipeline.import_files(page.parent, encoding="cp850")
    texts = [passage.text for passage in pipeline.documents.passages()]
    assert texts == [f"Rincez à côté de l'évier. {FILLER}"]
