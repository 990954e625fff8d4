"""Which files are documents, and reading one within the limits."""

import re
from dataclasses import replace
from typing import NamedTuple

from ...core.errors import BadRecord
from ...core.files import InputFile, decode
from .blocks import Block, Document
from .rows import RowFile

MAX_FILE_BYTES = 200_000_000
MAX_TEXT_BYTES = 20_000_000
"""For Markdown, text and HTML."""

KINDS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "Markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ""), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    **dict.fromkeys((".docx", ".doc"), "Word"),
    ".pdf": "PDF",
}
_TEXT_KINDS = ("Markdown", "text")
OTHER_DOCUMENTS = (".odt", ".rtf", ".pages", ".wps", ".epub", ".chm", ".pptx", ".ppt")
_ASSETS = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|bmp|ico|css|js|map|woff2?|ttf|otf|eot|inv|mp4|webm)")


class Source(NamedTuple):
    """A document's file, in a form that can travel to a worker."""

    kind: str
    content: str | bytes
    title: str = ""
    """If it has one apart from its content."""


def is_asset(file: InputFile) -> bool:
    """Whether it is a picture, style or script, as stand beside the pages of a manual."""
    return bool(_ASSETS.fullmatch(file.suffix))


def load(file: InputFile) -> Source:
    """Raises `BadRecord` or `BadFile`."""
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
    if kind in _TEXT_KINDS and not data.strip():  # Not a fault of the file: its earlier text is gone.
        return Source(kind, "")
    if kind in _TEXT_KINDS:
        with file.open_text() as text:
            return Source(kind, text.read(), title)
    return Source(kind, decode(data, file.named_encoding)[0] if kind == "HTML" else data, title)


def read_document(source: Source) -> Document:
    """Raises `BadRecord`."""
    document = _read_content(source)
    title = [Block("heading", 0, 0, 0, " ".join(source.title.split()))] if source.title else []
    return replace(document, blocks=[*title, *document.blocks])


def _read_content(source: Source) -> Document:
    """Each library is imported only when a file needs it."""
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
        case _:
            from .text_files import read_markdown, read_plain_text

            return (read_markdown if source.kind == "Markdown" else read_plain_text)(str(source.content))
