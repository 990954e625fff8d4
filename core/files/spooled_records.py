"""Records from memory, as a file that every importer can read."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ..errors import BadRecord
from ..fields import json_data, refused
from ..records import SetAside
from .input_file import Content, InputFile
from .streams import Part, Spool

_LINES_AT_ONCE = 1000


class SpooledRecords(InputFile):
    """Records from memory, written to a temporary JSON Lines file. Messages call the file `name`."""

    def __init__(self, name: str, records: Iterable[Any]) -> None:
        self.faults: list[SetAside] = []
        """The records that could not be written. Each leaves an empty line."""
        part = Part(Spool(name))
        lines = (self._line(name, number, record) for number, record in enumerate(records, 1))
        while text := "".join(islice(lines, _LINES_AT_ONCE)):
            part.write(text.encode())
        super().__init__(name, content=Content(part.size, part.open))
        self.suffix = ".jsonl"

    def _line(self, source: str, number: int, record: Any) -> str:
        try:
            if not isinstance(record, SetAside):
                return json.dumps(json_data(record), ensure_ascii=False) + "\n"
            self.faults.append(record)
        except BadRecord as error:
            self.faults.append(refused(source, f"line {number}", error))
        return "\n"

    def sibling(self, name: str) -> None:
        return None

    def siblings(self) -> list[InputFile]:
        return []
