"""Records that are in no file yet, as a temporary JSON Lines file."""

import json
import secrets
from collections.abc import Iterable
from typing import IO, Any

from ..errors import BadRecord
from ..executor import batched
from ..fields import json_data, refused
from ..records import SetAside
from .input_file import InputFile
from .spool import Part, Spool

_LINES_AT_ONCE = 1000


class SpooledRecords(InputFile):
    """It goes by `name` in messages, and has a line for each record."""

    def __init__(self, name: str, records: Iterable[Any], *, is_new: bool = False) -> None:
        """With `is_new`, it stands for records that cannot be compared with any that came before."""
        super().__init__(name)
        self.suffix, self._is_new = ".jsonl", is_new
        self.faults: list[SetAside] = []
        """The records that could not be written."""
        self._part = Part(Spool(name))
        for batch in batched(enumerate(records, 1), _LINES_AT_ONCE):
            self._part.write("".join([self._line(*numbered) for numbered in batch]).encode())

    def _line(self, number: int, record: Any) -> str:
        try:
            if not isinstance(record, SetAside):
                return json.dumps(json_data(record), ensure_ascii=False) + "\n"
            self.faults.append(record)
        except BadRecord as error:
            self.faults.append(refused(self.name, f"line {number}", error))
        return "\n"

    @property
    def size(self) -> int:
        return self._part.size

    def open_packed(self) -> IO[bytes]:
        return self._part.open()

    def digest(self) -> str:
        return secrets.token_hex(20) if self._is_new else super().digest()

    def sibling(self, name: str) -> None:
        return None

    def siblings(self) -> list[InputFile]:
        return []
