"""Listing the files in folders and in zip, tar, 7z and WACZ archives.

A zip's members are read in place. tar and 7z can only be read from the start, so their members are copied into
anonymous temporary files, which vanish with the process. No member's name is ever used as a path on disk.
"""

import posixpath
import re
import shutil
import struct
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, takewhile
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any, cast

from ..errors import BadFile
from .encodings import find_encoding
from .input_file import WORKBOOK_SUFFIXES, Content, InputFile, expand, is_clutter
from .streams import CompressionBomb, Damaged, OnDemand, Part, Spool, guarded, reader

MAX_DEPTH = 3

_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
_NAME_IS_UTF8, _HAS_PASSWORD = 0x800, 0x1
_UNICODE_NAME = 0x7075
_VOLUME = re.compile(r"(.+\.(?:7z|zip))\.(\d{3})", re.IGNORECASE)
_MOST_ON_DEMAND = 10

_Listing = Iterator[tuple[str, Content]]
"""The name and the content of each member of an archive."""


def input_files(paths: Iterable[Path | str], encoding: str | None = None) -> Iterator[InputFile]:
    """Yield the given files, the files in the given folders, and the members of any archive, in a fixed order.

    This never raises. An archive that cannot be opened is yielded as a file that raises `BadFile` when it is read.
    """
    for path in dict.fromkeys(map(_first_volume, expand(map(Path, paths)))):
        yield from members(InputFile(path, encoding))


def _first_volume(path: Path) -> Path:
    return first if _VOLUME.fullmatch(path.name) and (first := path.with_suffix(".001")).is_file() else path


def _joined_volumes(first: InputFile) -> InputFile:
    """The volumes of a split archive, `NAME.7z.001`, `NAME.7z.002` and so on, as one file."""
    paths = takewhile(Path.is_file, (first.path.with_suffix(f".{number:03}") for number in count(1)))
    sizes = {path: path.stat().st_size for path in paths}

    def read_at(position: int, size: int) -> bytes:
        for path, length in sizes.items():
            if position < length:
                with path.open("rb") as volume:
                    volume.seek(position)
                    return volume.read(size)
            position -= length
        return b""

    total = sum(sizes.values())
    file = InputFile(first.path, first.named_encoding, Content(total, partial(reader, read_at, total)))
    file.stem, file.suffix = Path(first.stem).stem, Path(first.stem).suffix.lower()
    return file


def members(file: InputFile, _depth: int = 0) -> Iterator[InputFile]:
    """Yield the files in an archive, and in the archives inside it. A file that is no archive is yielded itself."""
    if file.archive is None and file.suffix == ".001" and _VOLUME.fullmatch(file.path.name):
        file = _joined_volumes(file)
    if (lister := _lister(file)) is None:
        yield file
        return
    contents: dict[PurePosixPath, Content] = {}
    fault = None
    try:
        if _depth == MAX_DEPTH:
            raise BadFile(f"{file.name}: archives may nest {MAX_DEPTH} deep. Unpack it, and import what it holds.")
        for name, content in lister(file):
            if (path := _inner_path(name)).parts and not any(map(is_clutter, path.parts)):
                while path in contents:  # An archive may hold one name twice.
                    path = path.parent / f"again-{len(contents)}" / path.name
                contents[path] = content
    except _IsDocument:
        yield file
        return
    except BadFile as error:  # The members before the damage are kept.
        fault = error
    allowance_per_byte = file.allowance / max(1, sum(content.size for content in contents.values()))
    for path in sorted(contents):
        yield from members(_Member(file, contents, path, allowance_per_byte), _depth + 1)
    if fault or not contents:
        fault = fault or BadFile(f"{file.name}: the archive holds no files. Pack or copy it again.")
        damaged = InputFile(file.path, content=_unreadable(fault, file.size))
        damaged.archive = file.archive
        yield damaged


def _inner_path(name: str) -> PurePosixPath:
    return PurePosixPath(*(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")))


def _unreadable(fault: BadFile, size: int = 0) -> Content:
    def refuse() -> IO[bytes]:
        raise fault

    return Content(size, refuse)


class _Member(InputFile):
    def __init__(
        self, archive: InputFile, contents: dict[PurePosixPath, Content], path: PurePosixPath, allowance_per_byte: float
    ) -> None:
        super().__init__(archive.path / path, archive.named_encoding, contents[path])
        self.archive, self._contents, self._inner, self._per_byte = archive, contents, path, allowance_per_byte
        self._member = partial(_Member, archive, contents, allowance_per_byte=allowance_per_byte)

    def sibling(self, name: str) -> InputFile | None:
        path = PurePosixPath(posixpath.normpath(self._inner.parent / name))
        return self._member(path) if path in self._contents else None

    def siblings(self) -> list[InputFile]:
        paths = sorted(path for path in self._contents if path.parent == self._inner.parent)
        return [self._member(path) for path in paths if path != self._inner]

    @property
    def allowance(self) -> int:
        """The member's share of the archive's allowance, by size."""
        return int(self._per_byte * self.size)


class _IsDocument(Exception):
    """The zip file is a workbook or another document, and must not be unpacked as an archive."""


def _lister(file: InputFile) -> Callable[[InputFile], _Listing] | None:
    if file.suffix == ".xml":  # Reading even the start of a dump's unwanted XML file would unpack it.
        return None
    try:
        with file.open() as stream:
            start = stream.read(262)
    except BadFile:  # The error is raised again when the file is read.
        return None
    if start.startswith((b"PK\3\4", b"PK\5\6")) and file.suffix not in WORKBOOK_SUFFIXES:
        return _zip_entries
    if start.startswith(b"7z\xbc\xaf\x27\x1c"):
        return _7z_entries
    return _tar_entries if start[257:] == b"ustar" and b"\0" in start else None


def _zip_entries(file: InputFile) -> _Listing:
    import zipfile

    stream = file.open_seekable()
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        stream.close()
        raise _damaged(file, "zip") from error
    weakref.finalize(archive, stream.close)
    infos = [info for info in archive.infolist() if not info.is_dir()]
    names = {info.filename for info in infos}
    if names & _OFFICE_MEMBERS:
        raise _IsDocument
    _check_size(file, sum(info.file_size for info in infos))
    if any(info.flag_bits & _HAS_PASSWORD for info in infos):
        raise _cannot_unpack(file, "has a password")
    if file.suffix == ".wacz" or {"datapackage.json", "pages/pages.jsonl"} <= names:
        infos = [info for info in infos if info.filename.startswith("archive/")]  # The rest are indexes.

    def open_member(info: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return guarded(archive.open(info), "zip")
        except NotImplementedError as error:
            raise _cannot_unpack(file, "is packed by a method that Python lacks, such as Deflate64") from error
        except (zipfile.BadZipFile, ValueError, OSError) as error:
            raise Damaged("zip") from error

    # Windows and macOS write names in their own encodings, and do not say so.
    unmarked = {info: info.orig_filename.encode("cp437") for info in infos if not info.flag_bits & _NAME_IS_UTF8}
    encoding = find_encoding(b"\n".join(unmarked.values()), file.named_encoding)
    for info in infos:
        name = info.filename
        if raw := unmarked.get(info):
            name = _unicode_name(info.extra, raw) or raw.decode(encoding, "replace")
        yield name, Content(info.file_size, partial(open_member, info))


def _unicode_name(extra: bytes, raw: bytes) -> str | None:
    """WinRAR repeats a name in UTF-8, in an extra field that only Python 3.12 and later read themselves."""
    while len(extra) >= 4:
        kind, size = struct.unpack("<HH", extra[:4])
        data, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_NAME and data[:5] == struct.pack("<BL", 1, zlib.crc32(raw)):
            return data[5:].decode(errors="replace")
    return None


def _tar_entries(file: InputFile) -> _Listing:
    import tarfile

    class Header(tarfile.TarInfo):
        """Raises on a damaged or missing header, which tarfile would take for the end of the archive."""

        has_ended = False

        @classmethod
        def fromtarfile(cls, tarfile: Any) -> Any:
            try:
                info = super().fromtarfile(tarfile)
            except header_error as error:
                kind = type(error).__name__
                if kind != "EOFHeaderError" and not (cls.has_ended and kind == "EmptyHeaderError"):
                    raise _damaged(file, "tar") from error
                cls.has_ended = True
                raise
            cls.has_ended = False
            return info

    header_error = tarfile.HeaderError
    spool, total = Spool(file.name), 0
    contents: dict[PurePosixPath, Content] = {}
    links: dict[str, str] = {}
    # With `ignore_zeros`, archives that were joined by `cat` are read too.
    options = {"errors": "backslashreplace", "tarinfo": Header, "ignore_zeros": True}
    with file.open() as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", **options) as archive:
                for info in archive:
                    if info.isfile():
                        _check_size(file, total := total + info.size)
                        shutil.copyfileobj(cast(IO[bytes], archive.extractfile(info)), part := Part(spool))
                        content = contents[_inner_path(info.name)] = Content(part.size, part.open)
                        yield info.name, content
                    elif info.islnk() or info.issym():
                        folder = posixpath.dirname(info.name) if info.issym() else ""
                        links[info.name] = posixpath.normpath(posixpath.join(folder, info.linkname))
        except (tarfile.TarError, ValueError) as error:
            raise _damaged(file, "tar") from error
    for name, target in links.items():
        if target.startswith(("/", "../")) or not (content := contents.get(_inner_path(target))):
            cause = f"it is a link to {target}, which is no file of the archive. Pack it with `tar -h`."
            content = _unreadable(BadFile(f"{file.name}/{name}: {cause}"))
        _check_size(file, total := total + content.size)
        yield name, content


def _7z_entries(file: InputFile) -> _Listing:
    """XML members are unpacked only when they are read, since most of a dump's huge XML files are not needed."""
    with _opened_7z(file) as archive:
        sizes = {info.filename: info.uncompressed for info in archive.list() if not info.is_directory}
        _check_size(file, sum(sizes.values()))
        on_demand = [name for name in sizes if name.lower().endswith(".xml")]
        on_demand = on_demand if len(on_demand) <= _MOST_ON_DEMAND else []
        spool, parts = Spool(file.name), list[tuple[str, Part]]()

        def create(name: str) -> Part:
            parts.append((name, Part(spool)))
            return parts[-1][1]

        if others := sizes.keys() - on_demand:
            archive.extract(targets=others, factory=SimpleNamespace(create=create))
    yield from ((name, Content(part.size, part.open)) for name, part in parts)
    for name in on_demand:
        yield name, Content(sizes[name], OnDemand(file.name, sizes[name], partial(_extract_7z, file, name)).open)


def _extract_7z(file: InputFile, name: str, part: Part) -> None:
    with _opened_7z(file) as archive:
        archive.extract(targets=[name], factory=SimpleNamespace(create=lambda name: part))


@contextmanager
def _opened_7z(file: InputFile) -> Iterator[Any]:
    import py7zr

    try:
        with file.open_seekable() as stream, py7zr.SevenZipFile(stream) as archive:
            if archive.needs_password():
                raise py7zr.PasswordRequired
            yield archive
    except BadFile:
        raise
    except py7zr.PasswordRequired as error:
        raise _cannot_unpack(file, "has a password") from error
    except py7zr.UnsupportedCompressionMethodError as error:
        raise _cannot_unpack(file, "is packed by a method that py7zr lacks") from error
    except Exception as error:  # py7zr passes on the errors of each of its decompressors.
        raise _damaged(file, "7z") from error


def _check_size(file: InputFile, unpacked: int) -> None:
    if unpacked > file.allowance:
        raise CompressionBomb(file.name)


def _damaged(file: InputFile, kind: str) -> BadFile:
    what = "all its parts" if file.path.suffix == ".001" else "the file"
    return BadFile(f"{file.name}: the {kind} archive is cut off or damaged. Copy {what} again.")


def _cannot_unpack(file: InputFile, cause: str) -> BadFile:
    return BadFile(f"{file.name}: the archive {cause}. Unpack it yourself, and import what it holds.")
