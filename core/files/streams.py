"""Byte streams over packed data: decompression with a limit on size, and temporary files for archives' members."""

import bz2
import gzip
import io
import lzma
import math
import re
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, Any, cast

from ..errors import BadFile

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
MAX_RATIO = 500
"""Real dumps unpack to 3 to 100 times their size, and the simplest compression bomb to 1,000 times."""

_FREE_BYTES = 1 << 17  # Added to a file's size, so that anything may unpack to 64 MB.
_BUFFER_BYTES = 1 << 16


class CompressionBomb(BadFile):
    def __init__(self, source: str) -> None:
        super().__init__(
            f"{source}: it unpacks to more than {MAX_RATIO} times its size, as a compression bomb does. "
            "If you trust it, unpack it yourself and import what it holds."
        )


class Damaged(EOFError):
    """The compressed data is cut off or corrupt. The message is the name of its format."""


def allowance(size: int) -> int:
    """The most bytes that a file of this size may unpack to, through all its layers of compression and archives."""
    return MAX_RATIO * (size + _FREE_BYTES)


class _Reader(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int | None) -> None:
        self._read_at, self._size, self._position = read_at, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size or 0)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def reader(read_at: Callable[[int, int], bytes], size: int | None = None) -> IO[bytes]:
    """A stream that gets its bytes from `read_at(position, count)`. It is seekable if its `size` is given."""
    return io.BufferedReader(_Reader(read_at, size), _BUFFER_BYTES)


def _open_zstd(packed: IO[bytes]) -> io.BufferedIOBase:
    from backports import zstd

    # Reddit's dumps are made with `zstd --long=31`, which the default window refuses.
    return zstd.ZstdFile(packed, options={zstd.DecompressionParameter.window_log_max: 31})


class _MultiStream:
    """Reads a bzip2 or xz file of several streams. Python's own readers stop silently at a damaged later stream."""

    def __init__(self, start: Callable[[], Any], packed: IO[bytes]) -> None:
        self._start, self._packed, self._decompressor = start, packed, start()

    def read1(self, size: int) -> bytes:
        while True:
            block = b""
            if self._decompressor.eof:
                block = self._decompressor.unused_data.lstrip(b"\0")  # xz allows padding between streams.
                while not block and (padded := self._packed.read(_BUFFER_BYTES)):
                    block = padded.lstrip(b"\0")
                if not block:
                    return b""
                self._decompressor = self._start()
            elif self._decompressor.needs_input and not (block := self._packed.read(_BUFFER_BYTES)):
                raise EOFError
            if data := self._decompressor.decompress(block, size):
                return data


_FORMATS: dict[str, tuple[re.Pattern[bytes], Callable[[IO[bytes]], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"), partial(_MultiStream, bz2.BZ2Decompressor)),
    "xz": (re.compile(rb"\xfd7zXZ\0"), partial(_MultiStream, lzma.LZMADecompressor)),
    "Zstandard": (re.compile(rb"\x28\xb5\x2f\xfd|P\x2a\x4d\x18"), _open_zstd),
}


def unpacked(packed: IO[bytes], size: int = 1, allowance: float = math.inf, source: str = "") -> IO[bytes]:
    """Decompress a stream of `size` bytes if its first bytes show that it is compressed. Otherwise return it."""

    def check(unpacked: int) -> None:
        # The limit grows with the compressed bytes read so far, so a large bomb is refused as soon as a small one.
        if unpacked > allowance * min(1, (packed.tell() + _FREE_BYTES) / size):
            raise CompressionBomb(source)

    start = cast(io.BufferedReader, packed).peek(10)
    for name, (magic, opener) in _FORMATS.items():
        if magic.match(start):
            return guarded(opener(packed), name, check)
    return packed


def guarded(stream: Any, format: str, check: Callable[[int], None] = lambda unpacked: None) -> IO[bytes]:
    """Wrap a decompressor's stream so that its errors become `Damaged`. `check` gets the bytes read so far."""

    def read_at(position: int, size: int) -> bytes:
        try:
            data = stream.read1(size)
        except (CompressionBomb, Damaged):
            raise
        except Exception as error:  # Each decompressor has errors of its own, with no common base.
            raise Damaged(format) from error
        check(position + len(data))
        return data

    return reader(read_at)


class Spool:
    """An anonymous temporary file that holds `Part`s one after another. It is deleted with the last of them."""

    def __init__(self, archive: str) -> None:
        self.archive = archive
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class Part:
    """One member's bytes in a `Spool`. py7zr writes to it, and needs `seekable` and `close` for that."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._start, self.size = spool, spool.file.seek(0, io.SEEK_END), 0

    def write(self, data: bytes) -> int:
        file = self._spool.file
        try:
            file.seek(self._start + self.size)
            self.size += file.write(data)
            file.flush()
        except OSError as error:
            raise BadFile(
                f"{self._spool.archive}: it cannot be unpacked in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with more space."
            ) from error
        return len(data)

    def read_at(self, position: int, size: int) -> bytes:
        self._spool.file.seek(self._start + position)
        return self._spool.file.read(max(0, min(size, self.size - position)))

    def open(self) -> IO[bytes]:
        return reader(self.read_at, self.size)

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        pass


class OnDemand:
    """A member of a 7z archive that is unpacked only as far as it is read.

    py7zr writes out a member's bytes and cannot pause. So it runs in a thread, whose writes block until more is read.
    """

    def __init__(self, archive: str, size: int, extract: Callable[[Part], None]) -> None:
        self._archive, self._size, self._extract = archive, size, extract

    @cached_property
    def _part(self) -> "_GrowingPart":
        part = _GrowingPart(Spool(self._archive))
        threading.Thread(target=part.fill, args=[self._extract], daemon=True).start()
        weakref.finalize(self, part.end, BadFile("no longer read"))
        return part

    def open(self) -> IO[bytes]:
        return reader(lambda position, size: self._part.read_at(position, size), self._size)


class _GrowingPart(Part):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._changed = threading.Condition()
        self._wanted, self._has_ended = 0, False
        self._fault: BadFile | None = None

    def fill(self, extract: Callable[[Part], None]) -> None:
        try:
            extract(self)
        except BadFile as error:
            self.end(error)
        finally:
            self.end(None)

    def end(self, fault: BadFile | None) -> None:
        with self._changed:
            self._fault, self._has_ended = self._fault or fault, True
            self._changed.notify_all()

    def write(self, data: bytes) -> int:
        with self._waiting_until(lambda: self.size <= self._wanted):
            return super().write(data)

    def read_at(self, position: int, size: int) -> bytes:
        """Wait until the bytes are unpacked. The last ones also wait for the check of the member's checksum."""
        self._wanted = max(self._wanted, position + size)
        with self._waiting_until(lambda: self.size > position + size):
            return super().read_at(position, size)

    @contextmanager
    def _waiting_until(self, is_ready: Callable[[], bool]) -> Iterator[None]:
        with self._changed:
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._has_ended or is_ready())
            if self._fault:
                raise self._fault
            yield
            self._changed.notify_all()
