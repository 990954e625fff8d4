"""Compressed streams, told apart by their first bytes, and the limit that stops a bomb."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from functools import partial
from typing import IO, Any, cast

from ..errors import BadFile

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
MAX_RATIO = 500
"""Real dumps unpack to 3 to 100 times their size, and the plainest bomb to 1,000 times."""

_FREE_BYTES = 1 << 17  # Added to a file's size, so that anything may unpack to 64 MB.
_BUFFER_BYTES = 1 << 16


class Bomb(Exception):
    """The data unpacks to more than its allowance."""


class TooLarge(BadFile):
    """The refusal of a bomb."""


class Damaged(EOFError):
    """The packed data cannot be read on. The message names its format."""


def allowance(size: int) -> int:
    """The most bytes that a file of this size may unpack to, however many layers it has."""
    return MAX_RATIO * (size + _FREE_BYTES)


def refusal(name: str) -> TooLarge:
    return TooLarge(
        f"{name}: it unpacks to more than {MAX_RATIO} times its size, as a compression bomb does. "
        "If you trust it, unpack it yourself and import what it holds."
    )


def _open_zstd(packed: IO[bytes]) -> io.BufferedIOBase:
    from backports import zstd

    # Reddit's dumps are made with `zstd --long=31`, which the default window refuses.
    return zstd.ZstdFile(packed, options={zstd.DecompressionParameter.window_log_max: 31})


class _Streams(io.BufferedIOBase):
    """The streams of a bzip2 or xz file, one after another. Python's own readers end in silence at a damaged one."""

    def __init__(self, start: Callable[[], Any], packed: IO[bytes]) -> None:
        self._start, self._packed = start, packed
        self._decompressor = start()

    def read1(self, size: int = -1, /) -> bytes:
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
    "bzip2": (re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"), partial(_Streams, bz2.BZ2Decompressor)),
    "xz": (re.compile(rb"\xfd7zXZ\0"), partial(_Streams, lzma.LZMADecompressor)),
    "Zstandard": (re.compile(rb"\x28\xb5\x2f\xfd|P\x2a\x4d\x18"), _open_zstd),
}


def unpacked(packed: IO[bytes], size: int, allowance: int) -> IO[bytes]:
    """What a stream of `size` bytes holds: the stream itself, unless it is compressed."""
    start = cast(io.BufferedReader, packed).peek(10)
    for name, (magic, opener) in _FORMATS.items():
        if magic.match(start):
            # The allowance is earned as the packed bytes are read, so a large bomb is refused as soon as a small one.
            return guarded(opener(packed), name, lambda: allowance * min(1, (packed.tell() + _FREE_BYTES) / size))
    return packed


def guarded(stream: Any, name: str, limit: Callable[[], float] = lambda: float("inf")) -> IO[bytes]:
    """A decompressor's stream, which raises only `Damaged` and, beyond the limit, `Bomb`. It cannot seek."""
    return io.BufferedReader(_Guard(stream, name, limit), _BUFFER_BYTES)


class _Guard(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, name: str, limit: Callable[[], float]) -> None:
        self._stream, self._name, self._limit, self._position = stream, name, limit, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read1(len(buffer))
        except (Bomb, Damaged):
            raise
        except Exception as error:  # Each decompressor has errors of its own, with no common base.
            raise Damaged(self._name) from error
        self._position += len(data)
        if self._position > self._limit():
            raise Bomb
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()
