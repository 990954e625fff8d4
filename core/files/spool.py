"""Nameless temporary files, for the members of archives that can be read only from their start."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from ..errors import BadFile


class Spool:
    """A temporary file that holds parts end to end, and vanishes with the last of them."""

    def __init__(self, archive: str) -> None:
        self.archive = archive
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


class Part:
    """One member in a spool. It also has the methods that py7zr asks of what it writes to."""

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
    """One member, unpacked only as far as it is read.

    py7zr pushes a member's bytes and cannot pause. So it runs in a thread, whose writes wait until more is wanted.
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
        with self._turn(lambda: self.size <= self._wanted):
            return super().write(data)

    def read_at(self, position: int, size: int) -> bytes:
        """The last bytes wait for the end, since only then is the member's checksum known."""
        self._wanted = max(self._wanted, position + size)
        with self._turn(lambda: self.size > position + size):
            return super().read_at(position, size)

    @contextmanager
    def _turn(self, is_ready: Callable[[], bool]) -> Iterator[None]:
        with self._changed:
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._has_ended or is_ready())
            if self._fault:
                raise self._fault
            yield
            self._changed.notify_all()


def reader(read_at: Callable[[int, int], bytes], size: int) -> IO[bytes]:
    """A stream over `read_at(position, size)`."""
    return io.BufferedReader(_Reader(read_at, size), 1 << 16)


class _Reader(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self._size, self._position = read_at, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
