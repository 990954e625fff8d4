"""A page's bytes as they were received, and WARC records: ours, and those of wget, Common Crawl and others."""

import gzip
import hashlib
import re
import string
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from io import BufferedReader, BytesIO
from itertools import count
from typing import IO, Any
from urllib.parse import quote

from frostwork.encoding import resolve_label
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from .. import __version__
from ..core.errors import BadRecord
from ..core.files import streams
from ..core.records import SetAside
from .page import MAX_PAGE_BYTES, REASONS
from .urls import resolve

ARCHIVE_FORMAT = 1
MAX_HEADER_BYTES = 1 << 20
_NO_URL = "urn:spanmill:page:"
_UNDONE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")  # They describe the packed body.
_COMPRESSION = 3  # Higher levels cost more time than parsing does, and save little.
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Capture:
    """A response, or a saved file. The body is unpacked, but not decoded to text."""

    body: bytes
    url: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    captured_at: str = field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    file: str | None = None
    """The file that it is imported from, and its `place` there."""
    place: str = "the page"
    encoding: str | None = None
    """The encoding that the user named for that file."""

    @property
    def id(self) -> str:
        """A hash of the address and the bytes, so a page has one id whichever file or crawl brought it."""
        return hashlib.sha256(f"{self.url or ''}\n".encode() + self.body).hexdigest()[:20]

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def charset(self) -> str | None:
        match = _CHARSET.search(self.header("content-type"))
        return match[1] if match and resolve_label(match[1]) else None  # A browser ignores any other name.

    @property
    def is_html(self) -> bool:
        return "html" in self.header("content-type").lower() or starts_like_html(self.body)


def starts_like_html(body: bytes) -> bool:
    start = body[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()  # UTF-16 and BOMs too
    return start.startswith(b"<") and bool(re.search(rb"<(!doctype html|html|head|body|meta|div|h1)[\s>]", start))


def unpack(body: bytes, codings: str, limit: int = MAX_PAGE_BYTES) -> bytes:
    """Undo the Content-Encoding. A decompression bomb is refused before more than `limit` bytes are made."""
    for coding in reversed(codings.lower().replace(",", " ").split()):
        if body and coding in _CODINGS:
            body, whole = _CODINGS[coding](body, limit + 1)
            if len(body) > limit:
                raise BadRecord("compression_bomb", f"unpacks to more than {limit >> 20} MiB; leave it out")
            if not whole:
                raise BadRecord("damaged", f"its {coding} data is cut off or damaged; fetch it again")
    if len(body) > limit:
        raise BadRecord("too_large", REASONS["too_large"])
    return body


def _inflate(body: bytes, size: int) -> tuple[bytes, bool]:
    for window in (32 + zlib.MAX_WBITS, -zlib.MAX_WBITS):  # With a gzip or zlib header, or with none.
        inflater = zlib.decompressobj(window)
        try:
            return inflater.decompress(body, size), inflater.eof
        except zlib.error:
            continue
    return b"", False


def _unbrotli(body: bytes, size: int) -> tuple[bytes, bool]:
    import brotli

    inflater = brotli.Decompressor()
    try:
        return inflater.process(body, output_buffer_limit=size), inflater.is_finished()
    except brotli.error:
        return b"", False


def _unpack_stream(body: bytes, size: int) -> tuple[bytes, bool]:
    """Decompress zstd, bzip2 or xz, as for files. The first bytes tell the format."""
    packed = BufferedReader(BytesIO(body))
    try:
        stream = streams.unpacked(packed)
        return stream.read(size), stream is not packed
    except streams.Damaged:
        return b"", False


_CODINGS = (
    dict.fromkeys(("gzip", "x-gzip", "deflate"), _inflate)
    | dict.fromkeys(("zstd", "bzip2", "x-bzip2", "bz2", "xz", "x-xz"), _unpack_stream)
    | {"br": _unbrotli}
)


def opening_record(file_name: str) -> bytes:
    writer = BufferWARCWriter(gzip=True)
    fields = {
        "software": f"spanmill/{__version__}",
        "format": "WARC File Format 1.0",
        "spanmill-format": ARCHIVE_FORMAT,
    }
    writer.write_record(writer.create_warcinfo_record(file_name, fields))
    return writer.get_contents()


def page_record(capture: Capture) -> bytes:
    """The page's gzipped WARC record: a `response` if it came with HTTP headers, or else a `resource`."""
    kept = (pair for pair in capture.headers if pair[0].lower() not in _UNDONE_HEADERS)
    headers = [(_ascii(name), _ascii(value)) for name, value in kept]
    headers.append(("Content-Length", str(len(capture.body))))
    is_response = bool(capture.url and capture.headers)
    writer = BufferWARCWriter(gzip=False)
    record = writer.create_warc_record(
        capture.url or _NO_URL + capture.id,
        "response" if is_response else "resource",
        BytesIO(capture.body),
        len(capture.body),
        warc_content_type="" if is_response else "text/html",
        warc_headers_dict={"WARC-Date": capture.captured_at},
        http_headers=StatusAndHeaders("200 OK", headers, "HTTP/1.1") if is_response else None,
    )
    writer.write_record(record)
    return gzip.compress(writer.get_contents(), _COMPRESSION, mtime=0)


def _ascii(header: str) -> str:
    """The header with percent escapes, since warcio writes only ASCII."""
    return quote(header, safe=string.printable, errors="replace")


class _RecordSource:
    """The stream, with a limit on a record's header lines, which warcio would read without end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._room = MAX_HEADER_BYTES
        self.read, self.tell = stream.read, stream.tell

    def readline(self, size: int | None = None) -> bytes:
        line = self._stream.readline(self._room if size is None else min(size, self._room))
        self._room -= len(line)
        if not self._room:
            raise ArchiveLoadFailed("endless headers")
        return line


def read_warc(stream: IO[bytes], file: str = "") -> Iterator[Capture | SetAside]:
    """The pages in an uncompressed WARC file, and those that are set aside. If it is cut off, the last one says so.

    warcio's own iterator does not notice that a file is cut off, so the records are walked here.
    """
    loader = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
    for number in count(1):
        source = _RecordSource(stream)
        try:
            if not (first_line := next((line for line in iter(source.readline, b"") if line.strip()), None)):
                return
            record = loader.parse_record_stream(source, first_line, "warc")
            page = _page_in(record, file, number)
            while record.raw_stream.read(1 << 20):
                pass
            if record.length is None or record.raw_stream.limit:
                raise EOFError
        except (ArchiveLoadFailed, EOFError):
            message = "the WARC file is cut off or damaged from here on; copy it again to get the rest"
            yield SetAside(file, f"record {number}", "torn_archive", message)
            return
        if page:
            yield page


def _page_in(record: Any, file: str, number: int) -> Capture | SetAside | None:
    """The record's page; None if it is not one, such as a request, an image or a 404."""
    warc_header, http = record.rec_headers.get_header, record.http_headers
    is_response = record.rec_type == "response" and http and http.get_statuscode() == "200"
    if not (is_response or (record.rec_type == "resource" and "html" in (record.content_type or ""))):
        return None
    target = warc_header("WARC-Target-URI", "")
    capture = Capture(b"", resolve(None, target), tuple(http.headers) if is_response else ())
    if not any(word in (capture.header("content-type") or "html").lower() for word in ("html", "text/plain")):
        return None
    place, date = f"record {number} ({target})", warc_header("WARC-Date", capture.captured_at)
    try:
        capture = replace(capture, body=_body(record, capture), captured_at=date, place=place)
    except BadRecord as fault:
        return SetAside(file, place, fault.reason, str(fault))
    return capture if capture.is_html or not capture.headers else None


def _body(record: Any, capture: Capture) -> bytes:
    if record.rec_headers.get_header("WARC-Truncated"):
        raise BadRecord("truncated", "the archive holds only the start of it; fetch it again")
    if (record.length or 0) > 2 * MAX_PAGE_BYTES:
        raise BadRecord("too_large", REASONS["too_large"])
    body = record.raw_stream.read(2 * MAX_PAGE_BYTES)
    if "chunked" in capture.header("transfer-encoding").lower():
        body = ChunkedDataReader(BytesIO(body)).read()
    # Some archivers unpack the body and leave the header.
    return unpack(body, "" if body[:64].lstrip().startswith(b"<") else capture.header("content-encoding"))
