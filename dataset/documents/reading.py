"""Which files and rows of tables are documents, and reading one within the limits."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile, decode
from ...core.files.tables import named_rows
from ...core.records import SetAside, stable_id
from .blocks import Block, ParsedDocument
from .text_files import read_markdown, read_plain_text

MAX_FILE_BYTES = 200_000_000
MAX_TEXT_BYTES = 20_000_000
"""The limit for Markdown, text and HTML. Word and PDF files have the larger one."""

KINDS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "Markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ""), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    **dict.fromkeys((".docx", ".doc"), "Word"),
    ".pdf": "PDF",
}
OTHER_DOCUMENTS = (".odt", ".rtf", ".pages", ".wps", ".epub", ".chm", ".pptx", ".ppt")
_ASSETS = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|bmp|ico|css|js|map|woff2?|ttf|otf|eot|inv|mp4|webm)")
ROW_FIELDS = {
    "text": ("text", "body", "content", "page_content", "html", "正文", "内容"),
    "title": ("title", "标题"),
    "document": ("document", "id", "_id", "name", "path", "url"),
}
"""The fields of a table of documents, each with the column names that it may have."""
_HTML = re.compile(r"</(?:p|div|li|h\d|td)>")


class RawDocument(NamedTuple):
    """A document's content before it is parsed. It can be sent to a worker."""

    kind: str
    content: str | bytes
    title: str = ""
    """The title, if it is given apart from the content, as in a table's row."""


class RowFile(InputFile):
    """A table's row as a file of its own. Help desks export their articles as such tables."""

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
    wanted = [[mapping[ours].lower()] if ours in mapping else known for ours, known in ROW_FIELDS.items()]
    for row in named_rows(table, column=mapping.get("text")):
        if isinstance(row, SetAside):
            yield row
            continue
        cells = {str(name).lower(): str(cell or "") for name, cell in row[1].items()}
        text, title, name = (next((cells[key] for key in keys if key in cells), None) for keys in wanted)
        if text is None and not names:
            columns = ", ".join(list(row[1])[:20])
            raise BadFile(
                f"{table.name}: no column is known to hold text. Name one with --map text=NAME, also if a title "
                f"stands above the header. The first row has: {columns}."
            )
        name = re.sub(r"[\s/\\:]+", "-", name or title or stable_id(text or "")).strip("-.")[:200] or "untitled"
        names[name] += 1
        if not text or not text.strip():
            yield SetAside(table.name, row[0], "no_text", "its text is empty; fill it in, or leave the row out")
        else:
            yield RowFile(table, name if names[name] == 1 else f"{name}-{names[name]}", text, title or "")


def is_asset(file: InputFile) -> bool:
    """Whether the file is a picture, style sheet, script or font, such as come with an HTML manual."""
    return bool(_ASSETS.fullmatch(file.suffix))


def load(file: InputFile) -> RawDocument:
    """Read a file's content, within the limit for its kind. Raises `BadRecord` or `BadFile`."""
    with file.open() as stream:
        kind = "PDF" if stream.read(5) == b"%PDF-" else KINDS.get(file.suffix)
    if not kind:
        remedy = "save it as PDF or .docx" if file.suffix in OTHER_DOCUMENTS else "import it by itself, or leave it out"
        raise BadRecord("not_a_document", f"it is not Markdown, text, HTML, Word or PDF; {remedy}")
    limit = MAX_FILE_BYTES if kind in ("Word", "PDF") else MAX_TEXT_BYTES
    with file.open() as stream:
        if file.size > limit or len(data := stream.read(limit + 1)) > limit:
            raise BadRecord("too_large", f"it is larger than {limit // 10**6} MB, the limit for {kind}; split it")
    title = file.title if isinstance(file, RowFile) else ""
    if kind not in ("Markdown", "text"):
        return RawDocument(kind, decode(data, file.named_encoding)[0] if kind == "HTML" else data, title)
    if not data.strip():  # Not a fault of the file: its earlier text is gone.
        return RawDocument(kind, "")
    with file.open_text() as text:
        return RawDocument(kind, text.read(), title)


def parse(source: RawDocument) -> ParsedDocument:
    """Parse the content into blocks. Raises `BadRecord`."""
    document = _read_content(source)
    title = [Block("heading", 0, 0, 0, " ".join(source.title.split()))] if source.title else []
    return replace(document, blocks=[*title, *document.blocks])


def parse_all(sources: list[tuple[str, RawDocument]]) -> dict[str, ParsedDocument | BadRecord]:
    """Parse documents in a worker, by name. An error is returned and not raised, so the others are still read."""
    documents: dict[str, ParsedDocument | BadRecord] = {}
    for name, source in sources:
        try:
            documents[name] = parse(source)
        except BadRecord as error:
            documents[name] = error
    return documents


def _read_content(source: RawDocument) -> ParsedDocument:
    """Call the reader for the document's kind. Its library is imported only when a file needs it."""
    match source[:2]:
        case ("PDF", bytes(data)):
            from .pdf import read_pdf

            return read_pdf(data)
        case ("Word", bytes(data)):
            from .word import read_word

            return read_word(data)
        case ("HTML", str(html)):
            from .help_pages import read_help_page

            return read_help_page(html)
        case (kind, text):
            return (read_markdown if kind == "Markdown" else read_plain_text)(str(text))
