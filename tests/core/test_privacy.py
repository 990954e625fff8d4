import hashlib
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanmill.core.privacy import hidden_ids, mask, masked_ranges, public, public_id
from spanmill.core.records import AnnotatedItem, Annotation, Example, Item, Span

# What is masked stands between « and ».
DETAILS = [
    "Mail «first\\_last@example.org», «li\\@example.org» or «li&#64;example.org»",
    "打«13800138000»找我",
    "«138 0013 8000»，或«138-0013-8000»、«138.0013.8000»、«138-00138000»",
    "«1 3 8 0 0 1 3 8 0 0 0»",
    "«１３８００１３８０００»",
    "«１３８－００１３－８０００»",
    "«+86 138 0013 8000»和«008613800138000»和«（+86）13800138000»",
    "1.«13800138000» 2.«13900139000»/«13700137000»",
    "**«13800138000»**",
    "😀Tel«13800138000»万先生",
    "«010-00000000»，«(021) 5555 0100»，«（0571）5550100»，«02155550100»",
    "«0755—55550100转801»",
    "«010-55550100/55550101»",
    "電話«02-5555-0100»，手機«0900-000-000»",
    "«400-555-0100»",
    "电话：«55550100»。",
    "call «555-0100» or «(202) 555-0100» or «1-202-555-0100».",
    "«+44 20 7946 0000» and «+1 (202) 555-0100».",
    "call «1(202)555-0100», «1.202.555.0100», «(202)-555-0100» or «202 555 0100».",
    "«+1.202.555.0100», «+44 (0)20 7946 0000», «0044 20 7946 0000», «+49 30/901820», «+33.1.99.00.12.34»",
    "London «020 7946 0000», «07700 900123» or «07700900123»; Paris «01 99 00 12 34» or «06.39.98.12.34».",
    "Berlin «030/23125000», Tokyo «03-5555-0100», Seoul «010-5555-0100», Sydney «(02) 5550 0100».",
    "Madrid «612 34 56 78», Delhi «81234 56789», São Paulo «(11) 96123-4567», Moscow «8 (912) 345-67-89».",
    "WhatsApp me on «5123 4567». Тел. «555-01-00». Teléfono: «612 345 678».",
    "电话 1.«13800138000»",
    "http://«bob:secret»@intranet/q/1",
    "写信到«li.lei+qa@mail.example.org»。",
    "Write to «a_b@example.org».",
    "«ｌｉ＠ｅｘａｍｐｌｅ．ｏｒｇ»",
    "«li(at)example.org» «li @ example.org»",
    "QQ：«10001234»",
    "加我扣扣 «10001234»，ＱＱ群号«１０００１２３４５»",
    "qq«10001»",
    "交流群(«100012345»)",
    "加Q«10001234»",
    "微信：«example»",
    "微信号是«example_01»，vx «abc12345»，加V«abc-123»",
    "加我微信«examplename»详聊",
    "My WeChat ID is «li_lei88».",
    "«wxid_a1b2c3d4e5»",
    "«11010519491231002X»，«110105 19491231 002x»",
    "身份证号码：«110105491231002»",
    "身分證字號«A123456789»",
    "手机/vx/«13812345678»，zhang/«13812345678»",
    "王先生 «13812345678» 元旦前有效，电话«13812345678».5点后打",
    "«138/1234/5678»，«138--1234--5678»，«138 - 1234 - 5678»，«1\u200b38\u200b1234\u200b5678»",
    "Appelez le «+33\u202f6\u202f39\u202f98\u202f12\u202f34»",
    "电话：«87654321/87654322»，«400 555 0100»",
    "https://wa.me/«8613812345678» https://example.org/u?email=«li%40example.org»&phone=«13812345678»",
    "«110105 1990 0307 1234»，身份证：«110105 1990 03 07 1234»",
    "QQ“«123456789»”，QQ；«123456789»，**QQ**: «123456789»",
    "微信号：「«zhangsan88»」，微信：«_zhangsan88»",
    "«josé.garcía@example.org» or «info@müller.example» or «o'brien@example.org» or «иван@пример.рф»",
    "«张三@example.org»，«li@例子.中国»",
    "«li [at] example.org», «li[at]example[dot]org», «li at example dot org»",
    "http://«bob:se#cret»@intranet/q/1 and ftp://«bob:a/b»@example.org/",
    "Mine is «4111 1111 1111 1111», or «5555-5555-5555-4444», or «378282246310005».",
    "卡号：«6222 0000 0000 0000 123»",
    "Pay to «GB82 WEST 1234 5698 7654 32». SSN: «078-05-1120»",
]
HARMLESS = [
    "y = W@x.reshape(3, 1) + X @ layer.weight",
    "售价1999元，原价¥13800138000，预算15000000000元",
    "手机1500-2000的有哪些",
    "2024-01-15 10:30，2019-2020学年，20240115，1949年10月1日",
    "电话2024-01-15就停机了",
    "坐302路、1路或K1234次，转110 120 119路",
    "打110、12306或10086",
    "ISBN 978-7-02-000220-7，9787020002207，0-306-40615-2",
    "π是3.14159265358，约0.13800138000，1+12345678=12345679",
    "-71.031250884412, 44.13856201977, 7.13856201977, 13800138000.125, +3.14159265358, mobile 12.3456789",
    "01.02.2024 10:30, 2024/01/15 0830, 1 234 567 890, 1.234.567.890, 120000-150000, (1998) 1234-1256",
    "03 11 19 24 31, 0101 1100 0011, 10.200.30.140, 3.5 4.25 6.75 8.10",
    "192.168.100.1000，版本10.0.19041.1348",
    "邮编100080，订单号202401151234567890123",
    "https://zhidao.example.org/question/13800138000.html?id=13900139000",
    "1368-1644 1644-1912",
    "400-500-600，4000000000",
    "QQ2013版，奇瑞QQ 30000元，FAQ 12345",
    "微信Android版和微信iPhone12，WeChat account, wxPython3, 微信：https://example.org",
    "@某人 logo@2x.png 3@5 follow @li.lei",
    "138****8000",
    "血压在90-140/60-90之间, id 4000000000000000006",
    "git clone git@example.org:team/tool.git, ssh://git@example.org/a.git, scp a root@example.org:/tmp",
    "ssh -p 22 pi@host.example, getty@tty1.service, npm i react@18.0.0-rc.next, 回复@li.lei",
    "dd8608c1bdbaa4a072857774471f9c9339639f34 123e4567-e89b-12d3-a456-013800138000 0x13800138000abcde",
    "4111 1111 1111 1112，订单号4111111111111111，http://example.org:8080/a/b",
    "",
]


@pytest.mark.parametrize("marked", DETAILS + HARMLESS)
def test_details_are_masked_and_nothing_else_is(marked):
    pieces = marked.replace("»", "«").split("«")
    expected = "".join("*" * len(piece) if index % 2 else piece for index, piece in enumerate(pieces))
    assert mask("".join(pieces)) == expected


@given(st.floats(-180, 180), st.integers(6, 14))
def test_decimals_are_left_alone(number, places):
    text = f"It lies at {number:.{places}f} on the map."
    assert mask(text) == text


@given(st.binary(max_size=4))
def test_checksums_and_uuids_are_left_alone(seed):
    digest = hashlib.sha256(seed).hexdigest()
    for number in ("13800138000", "02155550100"):
        code = f"{digest[:8]}a{number}f{digest[21:]}"
        text = f"See {code}, {code[:40]} and {uuid.UUID(code[:32])}."
        assert mask(text) == text


def test_every_text_of_a_record_is_masked_and_its_spans_stay_in_place():
    texts = dict.fromkeys(("site", "subject", "description", "author", "answer_type"), "li@example.org")
    spans, links = (
        (Span(1, 4, "138", part="li@example.org"),),
        {"url": "https://a:b#c@host/", "author_url": "file:///home/li"},
    )
    example = Example(
        "li@example.org#1", "q", "打13800138000", spans, meta={"to": ["li@example.org"]}, **links, **texts
    )
    shown = public(example)
    assert "li" not in repr(shown).replace("licence", "").replace("split", "")
    assert (shown.url, shown.spans[0].text) == ("https://host/", "***")
    assert public(shown) is shown and public(example.item) == shown.item
    assert hidden_ids([example.id, "13800138000", "q1"]) == {shown.id: example.id}
    assert public(example, masked=False).context == example.context


def test_annotations_are_cut_from_the_masked_context():
    marked = AnnotatedItem(Item("a", "q", "打13800138000"), (Annotation("ann", (Span(0, 3, "打13"),)),))
    assert public(marked).annotations[0].spans[0].text == "打**"


def test_a_key_announces_its_value():
    given = {"home_phone": 55550100, "views": 13800138000, "wechat": "example", "id": "a@example.org", "to": ["a@b.cn"]}
    shown = {"home_phone": "*" * 8, "wechat": "*" * 7, "id": public_id("a@example.org"), "to": ["*" * 6]}
    assert public(given) == given | shown


def test_a_telephone_number_is_masked_as_a_float_and_in_a_list():
    given = {"phone": 13800138000.0, "phones": [13800138000, 7], "contact": 13800138000, "hotel": 4.5}
    assert public(given) == {"phone": "*" * 11, "phones": ["*" * 11, 7], "contact": "*" * 11, "hotel": 4.5}
    assert len({public({"annotator": name})["annotator"] for name in ("13800138000", "13900139000")}) == 2
    assert "13800138000" not in str(public({"annotator": "13800138000"}))


def test_ranges_count_code_points():
    assert masked_ranges("😀打13800138000或a@example.org") == [(2, 13), (14, 27)]


FRAGMENTS = ["13800138000", "010-", "5555", "0100", "+86", "QQ", "微信", "号", "a@example.org", "@", "abc_123", "１"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*FRAGMENTS, *" -.:*()/x元\n😀"]), max_size=12).map("".join))
def test_masking_moves_nothing_and_is_idempotent(text):
    masked, ranges = mask(text), masked_ranges(text)
    covered = {index for start, end in ranges for index in range(start, end)}
    assert masked == "".join("*" if index in covered else character for index, character in enumerate(text))
    assert mask(masked) == masked
    assert ranges == sorted(ranges)


@pytest.mark.parametrize(
    "unit", ["1", "1 ", "a", "a.", "a@", "微信", "qq", "a@a.bc", "(021)55550100", "01 ", "(1)", "1.", "://", "a'", "%"]
)
@pytest.mark.slow
def test_a_long_run_of_near_details_is_got_through(unit):
    """A pattern that backtracks would not end here."""
    assert mask(unit * (30_000 // len(unit)) + "，13800138000").endswith("*" * 11)
