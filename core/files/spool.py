"""Nameless temporary files, for the members of archives that can be read only from their start."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any

from ..errors import BadFile


def no_space(archive: str, error: OSError) -> BadFile:
    return BadFile(
        f"{archive}: it cannot be unpacked in {tempfile.gettempdir()} ({error.strerror}). "
        "Set TMPDIR to a folder with more space."
    )


class Part:
    """A member as it is written."""

    def __init__(self, file: IO[bytes], name: str, archive: str) -> None:
        self.name, self.start, self.length = name, file.seek(0, io.SEEK_END), 0
        self._file, self._archive = file, archive

    def write(self, data: bytes) -> int:
        try:
            self._file.seek(self.start + self.length)
            self.length += self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise no_space(self._archive, error) from error
        return len(data)

    def read_at(self, position: int, size: int) -> bytes:
        self._file.seek(self.start + position)
        return self._file.read(max(0, min(size, self.length - position)))

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        """py7zr ends each member so."""


class Spool:
    """Members end to end. It serves py7zr as a `WriterFactory`, and vanishes with the last member that is in use."""

    def __init__(self, archive: str) -> None:
        self.archive = archive
        self.parts: list[Part] = []
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def create(self, name: str) -> Part:
        self.parts.append(Part(self.file, name, self.archive))
        return self.parts[-1]

    def open(self, part: Part) -> IO[bytes]:
        return reader(self, part.read_at, part.length)


class OnDemand:
    """One member, unpacked only as far as it is read.

    py7zr pushes a member's bytes and cannot pause. So it runs in a thread, whose writes wait until more is wanted.
    """

    def __init__(self, archive: str, size: int, extract: Callable[[Any], None]) -> None:
        self._archive, self._size, self._extract = archive, size, extract
        self._flow: _Flow | None = None

    def open(self) -> IO[bytes]:
        if self._flow is None:
            self._flow = _Flow(Spool(self._archive))
            threading.Thread(target=self._flow.run, args=[self._extract], daemon=True).start()
            weakref.finalize(self, self._flow.end, BadFile("nobody reads on"))
        return reader(self, self._flow.read_at, self._size)


class _Flow:
    def __init__(self, spool: Spool) -> None:
        self._spool, self._part = spool, spool.create("")
        self._changed = threading.Condition()
        self._wanted, self._has_ended = 0, False
        self._fault: BadFile | None = None

    def run(self, extract: Callable[[Any], None]) -> None:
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

    def create(self, name: str) -> "_Flow":
        return self

    def write(self, data: bytes) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or self._part.length <= self._wanted)
            if self._fault:
                raise self._fault
            self._changed.notify_all()
            return self._part.write(data)

    def read_at(self, position: int, size: int) -> bytes:
        """The last bytes wait for the end, since only then is the member's checksum known."""
        with self._changed:
            self._wanted = max(self._wanted, position + size)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._has_ended or self._part.length > position + size)
            if self._fault:
                raise self._fault
            return self._part.read_at(position, size)

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        """py7zr ends each member so."""


def reader(owner: object, read_at: Callable[[int, int], bytes], size: int) -> IO[bytes]:
    """A stream over `read_at(position, size)`. It keeps the `owner` of a temporary file alive."""
    return io.BufferedReader(_Reader(owner, read_at, size), 1 << 16)


class _Reader(io.RawIOBase):
    def __init__(self, owner: object, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._owner, self._read_at, self._size, self._position = owner, read_at, size, 0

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
