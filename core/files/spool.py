"""One nameless temporary file that holds an archive's members end to end."""

import io
import tempfile
import weakref
from typing import IO, Any

from ..errors import BadFile


class Part:
    """A member as it is written."""

    def __init__(self, file: IO[bytes], name: str, archive: str) -> None:
        self.name, self.start, self.length = name, file.seek(0, io.SEEK_END), 0
        self._file, self._archive = file, archive

    def write(self, data: bytes) -> int:
        try:
            self.length += self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise BadFile(
                f"{self._archive}: it cannot be unpacked in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with more space."
            ) from error
        return len(data)

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        """py7zr ends each member so."""


class Spool:
    """It serves py7zr as a `WriterFactory`, and vanishes with the last member that is in use."""

    def __init__(self, archive: str) -> None:
        self.archive = archive
        self.parts: list[Part] = []
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def create(self, name: str) -> Part:
        self.parts.append(Part(self.file, name, self.archive))
        return self.parts[-1]

    def open(self, part: Part) -> IO[bytes]:
        return io.BufferedReader(_PartReader(self, part), 1 << 16)


class _PartReader(io.RawIOBase):
    def __init__(self, spool: Spool, part: Part) -> None:
        self._spool, self._part, self._position = spool, part, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._part.length)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._spool.file.seek(self._part.start + self._position)
        data = self._spool.file.read(max(0, min(len(buffer), self._part.length - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
