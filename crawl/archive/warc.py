"""WARC records: ours, and those of wget, Common Crawl and others."""

import gzip
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import count
from typing import IO, Any
from urllib.parse import quote

from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from ... import __version__
from ...core.errors import BadRecord
from ..page import MAX_PAGE_BYTES
from ..urls import resolve
from .capture import Capture, too_large, unpack

ARCHIVE_FORMAT = 1
MAX_HEADER_BYTES = 1 << 20
_NO_URL = "urn:spanmill:page:"
_UNDONE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")  # They describe the packed body.
_COMPRESSION = 3  # Higher levels cost more time than parsing does, and save little.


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
    """One gzip member: a `response` if the page came with HTTP headers, or else a `resource`."""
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
    """warcio writes nothing else."""
    return quote(header, safe=string.printable, errors="replace")


@dataclass(frozen=True)
class Entry:
    """One record of a WARC file: a page, a page that cannot be used, or neither (a request, an image, a 404)."""

    place: str
    capture: Capture | None = None
    fault: BadRecord | None = None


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


def read_warc(stream: IO[bytes]) -> Iterator[Entry]:
    """The records of an unpacked WARC file. If it is torn, the last entry says so.

    warcio's own iterator takes a torn file for a whole one, so the records are walked here.
    """
    loader = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
    for number in count(1):
        source = _RecordSource(stream)
        try:
            if not (first_line := next((line for line in iter(source.readline, b"") if line.strip()), None)):
                return
            record = loader.parse_record_stream(source, first_line, "warc")
            entry = _entry(f"record {number}", record)
            while record.raw_stream.read(1 << 20):
                pass
            if record.length is None or record.raw_stream.limit:
                raise EOFError
        except (ArchiveLoadFailed, EOFError):
            message = "the WARC file is cut off or damaged from here on; copy it again to get the rest"
            yield Entry(f"record {number}", fault=BadRecord("torn_archive", message))
            return
        yield entry


def _entry(place: str, record: Any) -> Entry:
    field, http = record.rec_headers.get_header, record.http_headers
    target = field("WARC-Target-URI", "")
    if record.rec_type == "response" and http and http.get_statuscode() == "200":
        capture = Capture(b"", headers=tuple(http.headers))
    elif record.rec_type == "resource" and "html" in (record.content_type or ""):
        capture = Capture(b"")
    else:
        return Entry(place)
    if not any(word in (capture.header("content-type") or "html").lower() for word in ("html", "text/plain")):
        return Entry(place)
    place = f"{place} ({target})"
    if field("WARC-Truncated"):
        return Entry(place, fault=BadRecord("truncated", "the archive holds only the start of it; fetch it again"))
    try:
        body = _body(record, capture)
    except BadRecord as fault:
        return Entry(place, fault=fault)
    url = resolve(None, target)
    capture = replace(capture, body=body, url=url, captured_at=field("WARC-Date", capture.captured_at))
    return Entry(place, capture if capture.is_html or not capture.headers else None)


def _body(record: Any, capture: Capture) -> bytes:
    if (record.length or 0) > 2 * MAX_PAGE_BYTES:
        raise too_large()
    body = record.raw_stream.read(2 * MAX_PAGE_BYTES)
    if "chunked" in capture.header("transfer-encoding").lower():
        body = ChunkedDataReader(BytesIO(body)).read()
    # Some archivers unpack the body and leave the header.
    return unpack(body, "" if body[:64].lstrip().startswith(b"<") else capture.header("content-encoding"))
