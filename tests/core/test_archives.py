import gzip
import io
import lzma
import tarfile
import zipfile

import py7zr
import pytest

from spanmill.core.errors import BadFile
from spanmill.core.files import compression, input_files

MEMBERS = {"数据/b.txt": b"second", "数据/a.ann.gz": gzip.compress(b"first"), "__MACOSX/._a": b"\0", "c.csv": b"third"}


def as_zip(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def as_tar(members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def as_7z(members, **options):
    with py7zr.SevenZipFile(data := io.BytesIO(), "w", **options) as archive:
        for name, content in members.items():
            archive.writestr(content, name)
    return data.getvalue()


def content_of(file):
    try:
        with file.open() as stream:
            return stream.read()
    except BadFile as error:
        return str(error)


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def open_(content, name="dump"):
        (tmp_path / name).write_bytes(content)
        return {file.name: file for file in input_files([name])}

    return open_


PACKERS = {
    "zip": as_zip,
    "tar": as_tar,
    "7z": as_7z,
    "tar.gz": lambda members: gzip.compress(as_tar(members)),
    "zip.xz": lambda members: lzma.compress(as_zip(members), preset=0),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_members_are_files_that_know_their_neighbours(opened, kind):
    files = opened(PACKERS[kind](MEMBERS))
    assert [(name, content_of(file)) for name, file in files.items()] == [
        ("dump/c.csv", b"third"),
        ("dump/数据/a.ann.gz", b"first"),
        ("dump/数据/b.txt", b"second"),
    ]
    first = files["dump/数据/a.ann.gz"]
    assert (first.suffix, first.archive.name, first.sibling("c.csv")) == (".ann", "dump", None)
    assert [content_of(file) for file in (first.sibling("b.txt"), *first.siblings())] == [b"second"] * 2


def test_archives_nest_up_to_a_limit(opened):
    nested = as_tar({"b.zip": as_zip({"c.7z": as_7z({"d.txt": b"deep"})})})
    assert content_of(opened(nested)["dump/b.zip/c.7z/d.txt"]) == b"deep"
    [file] = opened(as_zip({"a.tar": nested})).values()
    assert "nest 3 deep" in content_of(file)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_no_name_leads_out_of_the_archive_and_none_is_lost(opened, tmp_path, kind):
    files = opened(PACKERS[kind]({"../a.txt": b"1", "/a.txt": b"2", "b\\c.txt": b"3"}))
    assert sorted(map(content_of, files.values())) == [b"1", b"2", b"3"]
    assert all(name.startswith("dump/") and ".." not in name for name in files)
    assert [path.name for path in tmp_path.iterdir()] == ["dump"] and not (tmp_path.parent / "a.txt").exists()


def test_names_from_chinese_windows_are_read(opened):
    name = "问答数据/如何煮饭.csv"
    stand_in = "x" * len(name.encode("gbk"))
    assert list(opened(as_zip({stand_in: b"1"}).replace(stand_in.encode(), name.encode("gbk")))) == [f"dump/{name}"]


def test_a_wacz_file_gives_only_its_warc_files_and_a_workbook_stays_whole(opened):
    wacz = {"datapackage.json": b"{}", "pages/pages.jsonl": b"{}", "archive/data.warc.gz": b"", "indexes/i.cdx": b""}
    assert list(opened(as_zip(wacz))) == ["dump/archive/data.warc.gz"]
    assert list(opened(as_zip({"[Content_Types].xml": b"", "xl/workbook.xml": b""}))) == ["dump"]


@pytest.mark.parametrize("kind", ["zip", "7z", "tar.gz", "gz", "gz in zip"])
def test_a_bomb_is_refused(opened, monkeypatch, kind):
    monkeypatch.setattr(compression, "_FREE_BYTES", 100)
    bomb = {"a.txt": bytes(2 << 20)}
    other = {"gz": gzip.compress(bomb["a.txt"]), "gz in zip": as_zip({"a.gz": gzip.compress(bomb["a.txt"])})}
    [file] = opened(other.get(kind) or PACKERS[kind](bomb)).values()
    assert "more than 500 times its size" in content_of(file)


def test_a_bomb_of_sound_rows_is_refused_before_any_is_read(opened):
    [file] = opened(gzip.compress(b"a,b\n" * (1 << 20)) * 250).values()
    with pytest.raises(BadFile, match="bomb"):
        next(file.lines())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_zip(MEMBERS)[:-30], "zip archive is cut off"),
        (as_zip({"a": b"abc" * 99}).replace(b"KLJ", b"KLL"), "zip data is cut off or damaged"),
        (as_7z(MEMBERS)[:-30], "7z archive is cut off"),
        (as_7z(MEMBERS, password="secret"), "has a password"),
        (as_zip({}), "holds no files"),
    ],
)
def test_an_archive_that_cannot_be_read_says_why(opened, content, cause):
    [file] = opened(content).values()
    assert cause in content_of(file)


def test_the_members_before_a_tear_are_read(opened):
    whole, torn = opened(as_tar({"a.txt": b"first", "b.txt": b"x" * 5000})[:3000]).values()
    assert content_of(whole) == b"first" and "tar archive is cut off" in content_of(torn)
