import bz2
import gzip
import json
import lzma
import os

import pyarrow
import pytest

from spanmill.core.errors import BadFile
from spanmill.core.files import InputFile, expand, input_file, json_records
from spanmill.core.records import SetAside

SIMPLIFIED = "如何煮饭,先淘米——再加水·慢慢煮\n怎么养花,上午浇水\n"
TRADITIONAL = "請問如何申請護照,先準備照片與身分證，再到窗口辦理\n"
WESTERN = "How do I make a café latte?,Steam the milk – don’t boil it\nWhat’s a résumé?,“A summary” of £5 jobs\n" * 4
RECORDS = [{"问": "如何煮饭", "n": number} for number in range(3)]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="input.txt", encoding=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return InputFile(tmp_path / name, encoding)

    return save


def text_of(file):
    with file.open_text() as stream:
        return stream.read()


def entries(file):
    return [(one.record, one.reason) if isinstance(one, SetAside) else one[1] for one in file.json_entries()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, name) for name in ("utf-8", "utf-8-sig", "utf-16", "gbk")),
        (SIMPLIFIED + "朱镕基😀,瞭解\n", "gb18030"),
        (TRADITIONAL * 3, "gbk"),
        (TRADITIONAL, "big5"),
        (WESTERN, "cp1252"),
        ("q,中文", "gbk"),
        ("Wie backe ich Brot?,Die Größe ist egal für süße Brötchen\n", "cp1252"),
        ('{"context": "We visited 北京 and then Paris."}', "gbk"),
        (SIMPLIFIED + '<meta charset="big5">', "gbk"),
        ("q,a\nWhat?,Größe\n", "cp1252"),
        pytest.param("How do I boil rice?,Rinse it and cover it with water\n" * 1000 + WESTERN, "cp1252", id="late"),
        ("Как сварить рис?,Промыть и залить водой\n", "cp1251"),
        ("질문,답변\n김치 만드는 법,배추를 절입니다\n", "euc_kr"),
    ],
)
def test_text_is_read_in_the_encoding_it_was_saved_in(saved, text, encoding):
    assert text_of(saved(text.encode(encoding))) == text
    assert text_of(saved(gzip.compress(text.encode(encoding)))) == text


@pytest.mark.parametrize(
    "pack", [bz2.compress, lzma.compress, lambda data: pyarrow.compress(data, "zstd", asbytes=True)]
)
def test_every_compression_is_read_in_one_piece_or_several_and_a_cut_is_named(saved, pack):
    packed = pack(SIMPLIFIED.encode())
    assert text_of(saved(packed + packed)) == SIMPLIFIED * 2
    with pytest.raises(BadFile, match="cut off or damaged"):
        text_of(saved(packed[:-5]))
    with pytest.raises(BadFile, match="cut off or damaged"):
        text_of(saved(packed + bytes([packed[0] ^ 255]) + packed[1:]))


def test_padding_between_xz_streams_hides_nothing(saved):
    assert text_of(saved(bytes(4).join([lzma.compress(SIMPLIFIED.encode())] * 3) + bytes(8))) == SIMPLIFIED * 3


def test_a_files_kind_is_named_before_its_compression():
    assert [(file.stem, file.suffix) for file in map(InputFile, ("A.b.JSONL.zst", "c.gz"))] == [
        ("A.b", ".jsonl"),
        ("c", ""),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("q,a\nWho?,Ask 王 in the office\n", "gbk"),
        (WESTERN, "mac-roman"),
        ("Jak ugotować ryż?,Wypłucz i zalej wodą\n", "cp1250"),
        ("q,a\nHow hot?,It is about 90°C in the pot\n", "mac-roman"),
        ("Wie backe ich Brot?,Die Größe ist egal für süße Brötchen\n", "cp850"),
        ("q,a\nHow hot?,About 93 ± 2 degrees\n", "cp1252"),
    ],
)
def test_bytes_that_fit_two_encodings_need_their_encoding_named(saved, text, encoding):
    with pytest.raises(BadFile, match=r"uncertain.*--encoding gb18030.*--encoding cp1252.*--encoding mac-roman"):
        text_of(saved(text.encode(encoding)))
    assert text_of(saved(text.encode(encoding), encoding=encoding)) == text


@pytest.mark.parametrize(("text", "encoding"), [(SIMPLIFIED, "utf-16-le"), ("Größe,café\n", "cp850")])
def test_an_encoding_that_cannot_be_guessed_can_be_named(saved, text, encoding):
    assert text_of(saved(text.encode(encoding), encoding=encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_wide_text_that_no_browser_knows_stops_until_it_is_named(saved, encoding):
    content = "question,answer\nHow,So\n"
    with pytest.raises(BadFile, match=f"--encoding.*{encoding}"):
        text_of(saved(content.encode(encoding)))
    assert text_of(saved(content.encode(encoding), encoding=encoding)) == content


@pytest.mark.parametrize(("encoding", "named"), [("utf-8", None), ("utf-8", "gbk"), ("gbk", "gbk")])
def test_a_bad_byte_costs_one_line_of_a_file(saved, encoding, named):
    content = SIMPLIFIED.encode(encoding) + b"\xff\n" + SIMPLIFIED.encode(encoding)
    lines = list(saved(content, encoding=named).lines())
    assert lines.pop(2).reason == "not_text"
    assert "".join(lines) == SIMPLIFIED * 2


def test_a_named_encoding_leaves_utf8_files_alone(saved):
    assert text_of(saved(SIMPLIFIED, encoding="gb18030")) == SIMPLIFIED


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("size", [200, 201, 202, 203])
def test_the_encoding_is_found_wherever_the_head_ends(saved, monkeypatch, encoding, size):
    monkeypatch.setattr(input_file, "HEAD_BYTES", size)
    for text in (SIMPLIFIED * 20, "plain,ascii\n" * 50 + SIMPLIFIED * 20):
        assert text_of(saved(text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (bytes(range(1, 256)) * 4, "binary"),
        (gzip.compress(b"abc" * 100)[:-9], "cut off"),
        (SIMPLIFIED.encode()[:-2], "cut off"),
    ],
)
def test_a_file_that_is_not_whole_text_is_named_with_the_cause(saved, content, cause):
    with pytest.raises(BadFile, match=f"input.txt: .*{cause}"):
        text_of(saved(content))


def test_a_pipe_and_a_missing_file_are_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("pipe", "a pipe"), ("absent", "Check the path")):
        with pytest.raises(BadFile, match=cause):
            text_of(InputFile(tmp_path / name))


@pytest.mark.parametrize("name", ["a.json", "a.JSONL", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\r\n\r\n".join(["", *LINES, ""]),
        "\r".join(LINES),
        "".join(f"\ufeff{line},\n" for line in LINES),
        json.dumps(RECORDS),
        json.dumps({"version": "1", "data": RECORDS}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
@pytest.mark.parametrize("large", [70, 1000])
def test_json_is_read_in_any_layout_under_any_name(saved, monkeypatch, name, content, large):
    monkeypatch.setattr(input_file, "HEAD_BYTES", large)
    assert entries(saved(content, name)) == saved(content, name).sample() == RECORDS


def test_a_damaged_line_is_set_aside_and_the_rest_is_read(saved):
    content = f"{LINES[0]}\n{{oops\n{'[' * 100_000}\n{LINES[1]}\n".encode() + LINES[2].encode()[:4]
    assert entries(saved(content, "a.jsonl")) == [
        RECORDS[0],
        ("line 2", "not_json"),
        ("line 3", "not_json"),
        RECORDS[1],
        ("line 5", "not_text"),
    ]


def test_a_damaged_document_is_named_with_its_line(saved):
    with pytest.raises(BadFile, match=r"line 4: not valid JSON"):
        entries(saved('[\n{"a": 1},\n{"a": 2}\n{"a": 3}]', "a.json"))


@pytest.mark.parametrize("size", range(5, 30, 3))
def test_a_large_list_is_streamed_up_to_any_damage(saved, monkeypatch, size):
    monkeypatch.setattr(input_file, "HEAD_BYTES", 40)
    monkeypatch.setattr(json_records, "_BLOCK", size)
    values = [*RECORDS, 123456789, "]", *RECORDS]
    assert entries(saved(json.dumps(values, indent=1), "a.json")) == values
    wrapped = saved(json.dumps({"version": 1, "data": values, "note": ["]"]}), "a.json")
    assert entries(wrapped) == values and "document" not in vars(wrapped)
    for damaged in (json.dumps(values)[:-1], json.dumps(values).replace("9,", "9")):
        assert saved(damaged, "a.json").sample(3) == RECORDS
        with pytest.raises(BadFile, match="not valid JSON"):
            entries(saved(damaged, "a.json"))


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(input_file, "_BLOCK_BYTES", 10)
    with pytest.raises(BadFile, match="line 2: a line may hold"):
        list(saved("a\n" + "b" * 200).lines())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("block", [1, 2, 5, 1000])
def test_lines_end_at_lf_crlf_and_cr_wherever_a_block_ends(saved, monkeypatch, encoding, block):
    monkeypatch.setattr(input_file, "_BLOCK_BYTES", block)
    lines = ["甲\r\n", "\r\n", "乙\u2028丙\x0c\r", "丁\n", "\r", "戊"]
    assert list(saved("".join(lines).encode(encoding), encoding=encoding).lines()) == lines


def test_a_title_in_brackets_is_not_json(saved):
    assert not saved("[转]问答汇总\n问题,回答\n", "a.csv").is_json


def test_folders_are_walked_in_order_without_clutter_or_loops(tmp_path):
    for name in ("b.csv", "a/c.csv", ".hidden", "~$b.xlsx", "Thumbs.db", "__MACOSX/b.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert list(expand([tmp_path])) == [tmp_path / "a" / "c.csv", tmp_path / "b.csv"]
