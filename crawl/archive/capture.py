"""A page's bytes as they were received, and the limit on their size."""

import hashlib
import re
import sys
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BufferedReader, BytesIO

from ...core.errors import BadRecord
from ...core.files import compression
from ..page import MAX_PAGE_BYTES, REASONS

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, slots=True)
class Capture:
    """A response, or a saved file. The body is unpacked, but not decoded to text."""

    body: bytes
    url: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    captured_at: str = field(default_factory=_now)

    @property
    def id(self) -> str:
        """A page is its address and its bytes, whatever file or crawl brought them."""
        return hashlib.sha256(f"{self.url or ''}\n".encode() + self.body).hexdigest()[:20]

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def charset(self) -> str | None:
        match = _CHARSET.search(self.header("content-type"))
        return match[1] if match else None

    @property
    def is_html(self) -> bool:
        return "html" in self.header("content-type").lower() or looks_like_html(self.body)


def looks_like_html(body: bytes) -> bool:
    start = body[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()  # UTF-16 and BOMs too
    return start.startswith(b"<") and bool(re.search(rb"<(!doctype html|html|head|body|meta|div|h1)[\s>]", start))


def too_large() -> BadRecord:
    return BadRecord("too_large", REASONS["too_large"])


def unpack(body: bytes, codings: str, limit: int = MAX_PAGE_BYTES) -> bytes:
    """The body without its Content-Encoding. A bomb is refused before more than `limit` bytes are made."""
    for coding in reversed(codings.lower().replace(",", " ").split()):
        if body and coding in _CODINGS:
            body, whole = _CODINGS[coding](body, limit + 1)
            if len(body) > limit:
                raise BadRecord("compression_bomb", f"unpacks to more than {limit >> 20} MiB; leave it out")
            if not whole:
                raise BadRecord("damaged", f"its {coding} data is cut off or damaged; fetch it again")
    if len(body) > limit:
        raise too_large()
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
    """For the formats that files are compressed in too, which their first bytes tell apart."""
    packed = BufferedReader(BytesIO(body))
    try:
        stream = compression.unpacked(packed, 1, allowance=sys.maxsize)
        return stream.read(size), stream is not packed
    except compression.Damaged:
        return b"", False


_CODINGS = (
    dict.fromkeys(("gzip", "x-gzip", "deflate"), _inflate)
    | dict.fromkeys(("zstd", "bzip2", "x-bzip2", "bz2", "xz", "x-xz"), _unpack_stream)
    | {"br": _unbrotli}
)
