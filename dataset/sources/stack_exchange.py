"""Stack Exchange's data dump: `Posts.xml`, with names from the `Users.xml` beside it.

Posts are in order of time, so an answer can be millions of rows below its question. They are sorted into threads in a
temporary database, to bound the memory. Each row is parsed by itself: so workers can share the rows, a bad row spoils
no other, and no XML entity is ever defined.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...core.errors import BadFile, BadRecord
from ...core.executor import ordered_map, weighed_batches
from ...core.file_import import FileImport, Html
from ...core.files.archives import members
from ...core.files.input_file import MAX_LINE_BYTES, InputFile
from ...core.files.streams import COMPRESSED_SUFFIXES
from ...core.records import Answer, SetAside, Thread
from ...core.store.imports import DumpSite
from ...core.text import clean_text, comparable

SITE = "stackexchange"
COMPANION = "another part of a Stack Exchange dump, which holds no posts"
LAYOUTS = ("stack-exchange",)
OPTIONS = ("url",)

_FIRST_ROWS = 5000
"""How many rows a preview reads, and how many are searched for the fields' names and the site's address."""
_LARGEST_PREVIEWED_USERS = 1 << 26
_CHARACTERS_PER_JOB = 2_000_000
_COMPANIONS = {"badges", "comments", "posthistory", "postlinks", "tags", "users", "votes"}
_HOST = re.compile(
    r"(?:[a-z0-9]+\.)*(?:(?:stackexchange|stackoverflow|superuser|serverfault|askubuntu|stackapps)\.com|mathoverflow\.net)"
)
_QUESTION_LINK = re.compile(r"//([a-z0-9.]{4,60})/questions/(\d{1,15})/([a-z0-9-]{15,})")
_FIELD_NAME = re.compile(r' (\w+)="')
_FIELDS = {
    "question": "Title",
    "description": "Body",
    "answer": "Body",
    "likes": "Score",
    "accepted": "AcceptedAnswerId",
    "subject": "Tags",
    "author": "OwnerUserId",
    "licence": "ContentLicense",
}
_ALSO_READ = {"Id", "PostTypeId", "ParentId", "OwnerDisplayName", "CreationDate", "LastEditDate", "DeletionDate"}
_BLOCK = 1 << 20
_ROW = re.compile(r"<row\s[^<]*")  # XML allows no `<` inside a tag.
_ROOT = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<(\w+)[^>]*>\s*<(?:row\s|/)", re.DOTALL)
_CONTROL = re.compile(r"&#x0*(?:1?[0-8BCEF]|1[9AD]|FFF[EF]);|[\0-\b\v\f\x0e-\x1f]", re.IGNORECASE)
_QUESTION, _ANSWER = "1", "2"
_FIRST_TAG = re.compile(r"[^<>|]+")
# Older dumps do not state a post's licence. It follows from the day of its last edit.
_LICENCE_FROM = (("2018-05-02", "cc-by-sa-4.0"), ("2011-04-08", "cc-by-sa-3.0"), ("", "cc-by-sa-2.5"))
_FIRST_MADE_UP_ID = 1_000_000_000  # Since June 2025, each dump has a made-up thread as a watermark.


class _Post(NamedTuple):
    thread: int
    is_answer: int
    id: int
    text: str
    title: str
    tag: str
    accepted: int
    """The id of a question's accepted answer, or 0."""
    score: int | None
    owner: int | None
    name: str
    licence: str
    changed: str
    """When it was last edited or deleted, in ISO 8601."""
    is_deleted: int


def recognises(job: FileImport) -> bool:
    return _root_name(job.file) in ("posts", *_COMPANIONS)


def is_packed_companion(file: InputFile) -> bool:
    """Whether this is an archived part of a dump without posts. Only its name is checked, to avoid unpacking it."""
    return bool(file.archive) and file.suffix == ".xml" and file.stem.lower() in _COMPANIONS


def read(job: FileImport) -> Iterator[Thread | DumpSite | SetAside]:
    if _root_name(job.file) != "posts":
        job.layout.kind = COMPANION
        if not (job.file.archive or _beside(job.file, "Posts")):
            raise BadFile(f"{job.file.name}: this part of a Stack Exchange dump holds no posts. Import its Posts.xml.")
        return
    job.layout.kind, job.layout.fields = "a Stack Exchange dump", dict(_FIELDS)
    try:
        with closing(sqlite3.connect("", isolation_level=None)) as db:
            yield from _PostSorter(job, db).records()
    except sqlite3.OperationalError as error:
        raise BadFile(
            f"{job.file.name}: its posts cannot be sorted ({error}). Set TMPDIR to a folder with more space."
        ) from error


class _PostSorter:
    def __init__(self, job: FileImport, db: sqlite3.Connection) -> None:
        self.job, self.db = job, db
        self.limit = _FIRST_ROWS if job.preview else None
        self.fault: BadFile | None = None
        self.links: list[tuple[str, str, str]] = []
        self.names: dict[str, None] = {}
        db.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN;
            CREATE TABLE posts ({", ".join(_Post._fields)});
            CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);"""
        )

    def records(self) -> Iterator[Thread | DumpSite | SetAside]:
        job = self.job
        rows = job.progress.track("Reading posts", self._post_rows())
        batches = weighed_batches(rows, lambda row: len(row[1]), _CHARACTERS_PER_JOB)
        for posts, refused in ordered_map(job.executor, partial(_read_posts, job.html, job.file.name), batches, 4):
            self.db.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * len(_Post._fields))})", posts)
            yield from refused
        self.db.execute("CREATE INDEX posts_by_thread ON posts (thread, is_answer, id)")
        job.layout.ignored = [name for name in self.names if name not in (*_FIELDS.values(), *_ALSO_READ)]
        if "ContentLicense" not in self.names:
            job.layout.fields["licence"] = "the dates"
        self._read_users()
        yield DumpSite(host := self._host())
        yield from self._threads(host)
        if self.fault:
            raise self.fault

    def _post_rows(self) -> Iterator[tuple[int, str]]:
        """Yield each row with its number. A fault of the file ends them, and is raised after they are stored."""
        try:
            for place, row in enumerate(islice(_row_texts(self.job.file), self.limit), 1):
                if place <= _FIRST_ROWS:
                    self.names |= dict.fromkeys(_FIELD_NAME.findall(row))
                    self.links += _QUESTION_LINK.findall(row)
                yield place, row
        except BadFile as error:
            self.fault = error

    def _read_users(self) -> None:
        if (users := _beside(self.job.file, "Users")) is None:
            return
        self.job.layout.fields["author"] = users.path.name
        if self.job.preview and users.archive and users.size > _LARGEST_PREVIEWED_USERS:
            return
        try:
            for row in self.job.progress.track("Reading users", islice(_row_texts(users), self.limit)):
                with suppress(BadRecord):  # The id then stands for the name.
                    user = _attributes(row)
                    if (own := _number(user.get("Id"))) and (name := clean_text(user.get("DisplayName", ""))):
                        self.db.execute("INSERT OR IGNORE INTO users VALUES (?, ?)", (own, name))
        except BadFile as error:
            self.job.progress.warn(f"{error} Until then, user ids stand for the names that are missing.")

    def _host(self) -> str | None:
        """The dump's site, which no post states: from `--url`, the file's path, or a link to one of its own posts."""
        if url := self.job.options.url:
            return urlsplit(url if "//" in url else f"//{url}").netloc.lower()
        for part in reversed(self.job.file.path.absolute().parts[-3:]):
            if found := _HOST.search(part.lower()):
                return found[0]
        for host, thread, slug in self.links:
            question = self.db.execute("SELECT title FROM posts WHERE thread = ? AND NOT is_answer", (int(thread),))
            if _HOST.fullmatch(host) and any(comparable(title).startswith(comparable(slug)) for (title,) in question):
                return host
        self.job.warn(
            "its site is unknown, so the links that its licence asks for are missing. "
            "Import it again with the site's address, as in --url https://coffee.stackexchange.com."
        )
        return None

    def _threads(self, host: str | None) -> Iterator[Thread | SetAside]:
        columns = ", ".join("coalesce(users.name, posts.name)" if n == "name" else f"posts.{n}" for n in _Post._fields)
        rows = self.db.execute(
            f"SELECT {columns} FROM posts LEFT JOIN users ON users.id = owner ORDER BY thread, is_answer, posts.id"
        )
        for thread, group in groupby(map(_Post._make, rows), lambda post: post.thread):
            question, *others = posts = list(group)
            if question.is_answer:
                message = f"its question, post {thread}, is not in the file; import the whole dump"
                for post in () if self.job.preview else posts:
                    yield SetAside(self.job.file.name, f"post {post.id}", "no_question", message, post.text)
                continue
            if question.is_deleted and not question.title:
                continue
            answers = {post.id: _answer(post, question, host) for post in others if post.is_answer}
            yield Thread(
                question.title,
                tuple(answers.values()),
                host and f"https://{host}/questions/{thread}",
                SITE,
                question.tag or None,
                f"{SITE}:{thread}",  # Without the host, so that a later import can bring that.
                question.text or None,
            )


def _answer(post: _Post, question: _Post, host: str | None) -> Answer:
    return Answer(
        post.text,
        post.score,
        post.id == question.accepted,
        key=str(post.id),
        defect="deleted" if post.is_deleted or question.is_deleted else None if post.text else "no_text",
        author=post.name or (None if post.owner is None else f"user{post.owner}"),
        author_url=f"https://{host}/users/{post.owner}" if host and post.owner is not None else None,
        licence=post.licence,
        edited_at=max(post.changed, question.changed) or None,
    )


def _beside(file: InputFile, part: str) -> InputFile | None:
    """Another part of the same dump: `Users.xml` beside `Posts.xml`, or `x-Users.7z` beside `x-Posts.7z`."""
    for holder in filter(None, (file, file.archive)):
        stem, count = re.subn(f"(?i)(?:posts|{'|'.join(_COMPANIONS)})$", part, holder.stem)
        endings = ("", ".001", *COMPRESSED_SUFFIXES)
        names = (f"{case}{holder.suffix}{ending}" for case in (stem, stem.lower()) for ending in endings)
        if count and (found := next(filter(None, map(holder.sibling, names)), None)):
            return next(members(found))
    return None


def _root_name(file: InputFile) -> str:
    """The name of the root element, such as `posts`, if the file is XML made of rows. Otherwise empty."""
    found = _ROOT.match(file.head_text[:10_000]) if b"<" in file.head[:100] else None
    return found[1].lower() if found else ""


def _row_texts(file: InputFile) -> Iterator[str]:
    rest = ""
    with file.open_text("surrogateescape") as stream:
        while block := stream.read(_BLOCK):
            whole, mark, rest = (rest + block).rpartition("<")
            rest = mark + rest
            yield from _ROW.findall(whole)
            if len(rest) > MAX_LINE_BYTES:
                raise BadFile(f"{file.name}: a row may hold 64 MiB. Copy the file again.")
    if not re.match(rf"</{_root_name(file)}\s*>", rest, re.IGNORECASE):
        raise BadFile(f"{file.name}: it is cut off. The rows before the cut were read; copy it again to get the rest.")


def _attributes(row: str) -> dict[str, str]:
    import lxml.etree as etree

    try:
        return dict(etree.fromstring(row if row.rstrip().endswith("/>") else f"{row}</row>").items())
    except (etree.XMLSyntaxError, ValueError) as error:
        if _CONTROL.search(row):  # Real dumps hold such characters, which XML forbids and cleaning would drop.
            return _attributes(_CONTROL.sub(" ", row))
        raise BadRecord("not_xml", "it is not valid XML; mend the row, or download the dump again") from error


def _number(text: str | None) -> int | None:
    return int(text) if text and len(text) < 16 and text.removeprefix("-").isdecimal() else None


def _read_posts(html: Html, source: str, rows: Iterable[tuple[int, str]]) -> tuple[list[Any], list[SetAside]]:
    """Parse rows into posts, as plain tuples since those leave a worker fastest, and into rows to set aside."""
    posts, refused = [], []
    for place, row in rows:
        try:
            fields = _attributes(row)
            is_post = fields.get("PostTypeId", _ANSWER) in (_QUESTION, _ANSWER)  # Others describe tags or elections.
            if is_post and (_number(fields.get("Id")) or 0) < _FIRST_MADE_UP_ID:
                posts.append(tuple(_post(fields, html)))
        except BadRecord as error:
            refused.append(SetAside(source, f"row {place}", error.reason, str(error), row.strip()))
    return posts, refused


def _post(row: dict[str, str], html: Html) -> _Post:
    is_answer, own = row.get("PostTypeId") != _QUESTION, _number(row.get("Id"))
    thread = _number(row.get("ParentId")) if is_answer else own
    title = "" if is_answer else clean_text(row.get("Title", ""))
    if own is None or thread is None or not (title or is_answer or row.get("DeletionDate")):
        raise BadRecord("missing_field", "it lacks its Id, ParentId or Title; download the dump again")
    tag, day = _FIRST_TAG.search(row.get("Tags", "")), row.get("LastEditDate") or row.get("CreationDate") or "9999"
    licence = row.get("ContentLicense", "").lower().replace(" ", "-")
    return _Post(
        thread,
        int(is_answer),
        own,
        html.text(row.get("Body", "")),
        title,
        tag[0] if tag else "",
        _number(row.get("AcceptedAnswerId")) or 0,
        _number(row.get("Score")),
        _number(row.get("OwnerUserId")),
        clean_text(row.get("OwnerDisplayName", "")),
        licence or next(licence for start, licence in _LICENCE_FROM if day >= start),
        max(row.get(name, "") for name in ("CreationDate", "LastEditDate", "DeletionDate")),
        int(bool(row.get("DeletionDate"))),
    )
