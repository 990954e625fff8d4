import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import py7zr
import pytest

from spanmill.core.errors import BadFile
from spanmill.core.files import input_files, streams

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
    monkeypatch.setattr(streams, "_FREE_BYTES", 100)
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


def tar_of(*members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content, *kind in members:
            info = tarfile.TarInfo(name)
            if kind:
                info.type, info.linkname = kind[0], content
            else:
                info.size = len(content)
            archive.addfile(info, None if kind else io.BytesIO(content))
    return data.getvalue()


def members_of(path, content=None):
    """Each member's bytes, or its fault."""
    if content is not None:
        path.write_bytes(content)
    found = {}
    for file in input_files([path]):
        try:
            with file.open() as stream:
                found[file.path.name] = stream.read()
        except BadFile as error:
            found[file.path.name] = str(error)
    return found


WHOLE_TAR = tar_of(("a", b"1"), ("b", b"2"))


@pytest.mark.parametrize(
    "damaged", [WHOLE_TAR[:1024], WHOLE_TAR[:1200], WHOLE_TAR[:1027] + b"!" + WHOLE_TAR[1028:]], ids=range(3)
)
def test_a_tar_file_whose_header_is_missing_or_damaged_is_called_so(tmp_path, damaged):
    found = members_of(tmp_path / "x.tar", damaged)
    assert found["a"] == b"1" and "cut off or damaged" in found["x.tar"]


def test_links_in_a_tar_file_are_followed_or_named_and_joined_archives_are_read_whole(tmp_path):
    links = ("hard", "d/a", tarfile.LNKTYPE), ("d/soft", "a", tarfile.SYMTYPE), ("out", "/etc/x", tarfile.SYMTYPE)
    found = members_of(tmp_path / "x.tar", tar_of(("d/a", b"1"), *links) + tar_of(("b", b"2")))
    assert "is a link to /etc/x" in found.pop("out")
    assert found == {"a": b"1", "hard": b"1", "soft": b"1", "b": b"2"}


def test_a_name_that_winrar_repeats_in_utf8_is_taken_from_there(tmp_path):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        info = zipfile.ZipInfo("XX")
        name = struct.pack("<BL", 1, zlib.crc32("王".encode("gbk"))) + "王".encode()
        info.extra = struct.pack("<HH", 0x7075, len(name)) + name
        archive.writestr(info, b"1")
    assert members_of(tmp_path / "x.zip", data.getvalue().replace(b"XX", "王".encode("gbk"))) == {"王": b"1"}


def test_a_dumps_files_are_unpacked_only_when_read_also_from_volumes(tmp_path, monkeypatch):
    with py7zr.SevenZipFile(data := io.BytesIO(), "w") as archive:
        for name in ("PostHistory.xml", "Posts.xml"):
            archive.writestr(name * 9000, name)
    packed, written = data.getvalue(), []
    for number, start in enumerate(range(0, len(packed), 100), 1):
        (tmp_path / f"x.7z.{number:03}").write_bytes(packed[start : start + 100])
    write = streams.Part.write
    monkeypatch.setattr(streams.Part, "write", lambda part, data: written.append(len(data)) or write(part, data))
    _, posts = input_files([tmp_path])
    assert (posts.head, sum(written)) == (b"Posts.xml" * 9000, 81_000)
    (tmp_path / "x.7z.002").unlink()
    assert "Copy all its parts again" in members_of(tmp_path / "x.7z.001")["x.7z.001"]
