"""The files in folders and in zip, tar, 7z and WACZ archives.

A zip's members are read where they lie. tar and 7z can be read only from their start, so their members are copied
into one temporary file, which has no name and vanishes with the process. No member's name ever reaches a disk.
"""

import io
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from ..errors import BadFile
from . import compression
from .encodings import decode
from .input_file import InputFile, expand, is_clutter
from .spool import Part, Spool

MAX_DEPTH = 3

_OFFICE_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
_NAME_IS_UTF8, _HAS_PASSWORD = 0x800, 0x1


def input_files(paths: Iterable[Path | str], encoding: str | None = None) -> Iterator[InputFile]:
    """These files, those in these folders, and the members of any archive among them, in a fixed order.

    Nothing is raised here: an archive that cannot be opened comes as a file that raises `BadFile` when it is read.
    """
    for path in expand(map(Path, paths)):
        yield from members(InputFile(path, encoding))


def members(file: InputFile, _depth: int = 0) -> Iterator[InputFile]:
    """What an archive holds. Any other file stands for itself."""
    lister = _lister(file)
    if lister is None:
        yield file
        return
    entries: list[_Entry] = []
    fault = None
    try:
        if _depth == MAX_DEPTH:
            raise BadFile(f"{file.name}: archives may nest {MAX_DEPTH} deep. Unpack it, and import what it holds.")
        for entry in lister(file):
            entries.append(entry)  # One by one, so that those before a tear are kept.
    except _IsDocument:
        yield file
        return
    except BadFile as error:
        fault = error
    archive = _Archive(file, entries)
    for path in sorted(archive.entries):
        yield from members(_Member(archive, path), _depth + 1)
    if fault or not archive.entries:
        yield _Unreadable(file, fault or BadFile(f"{file.name}: the archive holds no files. Pack or copy it again."))


class _Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]]


class _Archive:
    def __init__(self, file: InputFile, entries: list[_Entry]) -> None:
        self.file = file
        self.allowance_per_byte = file.allowance / max(1, sum(entry.size for entry in entries))
        self.entries: dict[PurePosixPath, _Entry] = {}
        for entry in entries:
            parts = [part for part in entry.name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
            path = PurePosixPath(*parts)
            while path in self.entries:  # An archive may hold one name twice.
                path = path.parent / f"again-{len(self.entries)}" / path.name
            if parts and not any(map(is_clutter, parts)):
                self.entries[path] = entry


class _Member(InputFile):
    def __init__(self, archive: _Archive, path: PurePosixPath) -> None:
        super().__init__(archive.file.path / path, archive.file.named_encoding)
        self.archive = archive.file
        self._archive, self._inner = archive, path

    def sibling(self, name: str) -> InputFile | None:
        path = self._inner.parent / name
        return _Member(self._archive, path) if path in self._archive.entries else None

    def siblings(self) -> list[InputFile]:
        paths = sorted(path for path in self._archive.entries if path.parent == self._inner.parent)
        return [_Member(self._archive, path) for path in paths if path != self._inner]

    @property
    def size(self) -> int:
        return self._archive.entries[self._inner].size

    @property
    def allowance(self) -> int:
        return int(self._archive.allowance_per_byte * self.size)

    def open_packed(self) -> IO[bytes]:
        return self._archive.entries[self._inner].open()


class _Unreadable(InputFile):
    def __init__(self, file: InputFile, fault: BadFile) -> None:
        super().__init__(file.path)
        self.archive, self._fault = file.archive, fault

    def open_packed(self) -> IO[bytes]:
        raise self._fault


class _IsDocument(Exception):
    """The zip file is a workbook or another document, whose parts mean nothing alone."""


def _lister(file: InputFile) -> Callable[[InputFile], Iterator[_Entry]] | None:
    try:
        with file.open() as stream:
            start = stream.read(262)
    except BadFile:  # Whoever reads the file will hear of it.
        return None
    if start.startswith((b"PK\3\4", b"PK\5\6")) and file.suffix not in _OFFICE_SUFFIXES:
        return _zip_entries
    if start.startswith(b"7z\xbc\xaf\x27\x1c"):
        return _7z_entries
    return _tar_entries if start[257:] == b"ustar" and b"\0" in start else None


def _zip_entries(file: InputFile) -> Iterator[_Entry]:
    import zipfile

    stream = _seekable(file)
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
            return compression.guarded(archive.open(info), "zip")
        except NotImplementedError as error:
            raise _cannot_unpack(file, "is packed by a method that Python lacks, such as Deflate64") from error
        except (zipfile.BadZipFile, ValueError, OSError) as error:
            raise compression.Damaged("zip") from error

    # Windows and macOS write names in their own encodings, and do not say so.
    unmarked = {info: info.filename.encode("cp437", "replace") for info in infos if not info.flag_bits & _NAME_IS_UTF8}
    encoding = decode(b"\n".join(unmarked.values()), file.named_encoding)[1]
    for info in infos:
        name = unmarked[info].decode(encoding, "replace") if info in unmarked else info.filename
        yield _Entry(name, info.file_size, partial(open_member, info))


def _tar_entries(file: InputFile) -> Iterator[_Entry]:
    import tarfile

    spool, total = Spool(file.name), 0
    with file.open() as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", errors="backslashreplace") as archive:
                for info in archive:
                    if info.isfile():
                        _check_size(file, total := total + info.size)
                        shutil.copyfileobj(cast(IO[bytes], archive.extractfile(info)), spool.create(info.name))
                        yield _spooled(spool, spool.parts[-1])
            while stream.read(1 << 20):  # A compressed stream's checksum stands at its end.
                pass
        except tarfile.TarError as error:
            raise _damaged(file, "tar") from error


def _7z_entries(file: InputFile) -> Iterator[_Entry]:
    import py7zr

    spool = Spool(file.name)
    try:
        with _seekable(file) as stream, py7zr.SevenZipFile(stream) as archive:
            if archive.needs_password():
                raise py7zr.PasswordRequired
            _check_size(file, sum(info.uncompressed for info in archive.list()))
            archive.extractall(factory=cast(Any, spool))
    except BadFile:
        raise
    except py7zr.PasswordRequired as error:
        raise _cannot_unpack(file, "has a password") from error
    except py7zr.UnsupportedCompressionMethodError as error:
        raise _cannot_unpack(file, "is packed by a method that py7zr lacks") from error
    except Exception as error:  # py7zr passes on the errors of each of its decompressors.
        raise _damaged(file, "7z") from error
    yield from (_spooled(spool, part) for part in spool.parts)


def _spooled(spool: Spool, part: Part) -> _Entry:
    return _Entry(part.name, part.length, partial(spool.open, part))


def _seekable(file: InputFile) -> IO[bytes]:
    """The archive's bytes, where going back in them costs nothing."""
    with file.open() as stream:
        if isinstance(getattr(stream, "raw", None), io.FileIO):
            return file.open_packed()
        spool = Spool(file.name)
        shutil.copyfileobj(stream, part := spool.create(file.name))
    return spool.open(part)


def _check_size(file: InputFile, unpacked: int) -> None:
    if unpacked > file.allowance:
        raise compression.refusal(file.name)


def _damaged(file: InputFile, kind: str) -> BadFile:
    return BadFile(f"{file.name}: the {kind} archive is cut off or damaged. Copy the file again.")


def _cannot_unpack(file: InputFile, cause: str) -> BadFile:
    return BadFile(f"{file.name}: the archive {cause}. Unpack it yourself, and import what it holds.")
