"""Documents that come as the rows of a table, as a help desk exports its articles."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from ...core.errors import BadFile
from ...core.files import InputFile
from ...core.files.named_rows import named_rows
from ...core.records import SetAside, stable_id

FIELDS = {
    "text": ("text", "body", "content", "page_content", "html", "正文", "内容"),
    "title": ("title", "标题"),
    "document": ("document", "id", "_id", "name", "path", "url"),
}
"""Each with the names that a table may have for it."""
_HTML = re.compile(r"</(?:p|div|li|h\d|td)>")


class RowFile(InputFile):
    def __init__(self, table: InputFile, name: str, text: str, title: str) -> None:
        super().__init__(table.path / name)
        self.title = title
        self._data = text.encode(errors="replace")
        self.suffix = ".html" if _HTML.search(text) else ".md"

    @property
    def size(self) -> int:
        return len(self._data)

    def open_packed(self) -> IO[bytes]:
        return io.BufferedReader(io.BytesIO(self._data))


def documents_in(table: InputFile, mapping: Mapping[str, str]) -> Iterator[InputFile | SetAside]:
    """Each row as a file of Markdown or HTML. Its name comes from its id, or else its title, or else its text."""
    names = Counter[str]()
    for row in named_rows(table):
        if isinstance(row, SetAside):
            yield row
            continue
        text, title, name = (_value(row[1], [mapping[ours]] if ours in mapping else FIELDS[ours]) for ours in FIELDS)
        if text is None and not names:
            columns = ", ".join(list(row[1])[:20])
            raise BadFile(f"{table.name}: no column is known to hold text. Name one of {columns} with --map text=NAME.")
        name = re.sub(r"[\s/\\:]+", "-", name or title or stable_id(text or "")).strip("-.")[:200] or "untitled"
        names[name] += 1
        if not text or not text.strip():
            yield SetAside(table.name, row[0], "no_text", "its text is empty; fill it in, or leave the row out")
        else:
            yield RowFile(table, name if names[name] == 1 else f"{name}-{names[name]}", text, title or "")


def _value(row: Mapping[str, Any], names: Iterable[str]) -> str | None:
    cells = {str(name).lower(): cell for name, cell in row.items()}
    return next((str(cells[name.lower()] or "") for name in names if name.lower() in cells), None)
