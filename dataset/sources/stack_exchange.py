"""Stack Exchange's data dump: `Posts.xml`, with names from the `Users.xml` beside it.

Posts stand in the order of their writing, so an answer can be millions of rows below its question. They are sorted
into threads in a temporary database, and memory stays flat.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...core.errors import BadFile, BadRecord
from ...core.executor import batched, ordered_map
from ...core.files import InputFile, compression
from ...core.files.archives import members
from ...core.likes import parse_likes
from ...core.output import to_json
from ...core.records import Answer, SetAside, Thread
from ...core.text import clean_text, comparable
from .file_import import FileImport

SITE = "stackexchange"

_QUESTION, _ANSWER = "1", "2"
_PREVIEW_ROWS = 20_000
_POSTS_PER_JOB = 2000
_ROOT = re.compile(
    r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\])?>\s*)*+<(\w+)[^>]*>\s*<(?:row\s|/)", re.S
)
_COMPANIONS = {"badges", "comments", "posthistory", "postlinks", "tags", "users", "votes"}
_HOST = re.compile(
    r"(?:[a-z0-9]+\.)*(?:(?:stackexchange|stackoverflow|superuser|serverfault|askubuntu|stackapps)\.com|mathoverflow\.net)"
)
_QUESTION_LINK = re.compile(r"//([a-z0-9.]{4,60})/questions/(\d{1,15})/([a-z0-9-]{15,})")
_FIRST_TAG = re.compile(r"[^<>|]+")
# Older dumps do not state a post's licence. It follows from the day of its last edit.
_LICENCE_FROM = (("2018-05-02", "cc-by-sa-4.0"), ("2011-04-08", "cc-by-sa-3.0"), ("", "cc-by-sa-2.5"))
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
_ALSO_READ = {"Id", "PostTypeId", "ParentId", "OwnerDisplayName", "CreationDate", "LastEditDate"}


class _Post(NamedTuple):
    thread: int
    is_answer: bool
    id: int
    text: str
    title: str | None
    tag: str | None
    accepted: int | None
    score: int | None
    owner: int | None
    name: str | None
    licence: str


def _root(file: InputFile) -> str:
    found = _ROOT.match(file.head_text[:10_000]) if b"<" in file.head[:100] else None
    return found[1].lower() if found else ""


def recognises(job: FileImport) -> bool:
    return not job.gold and _root(job.file) in ("posts", *_COMPANIONS)


def read(job: FileImport) -> Iterator[Thread | SetAside]:
    if _root(job.file) != "posts":
        job.layout.kind = "another part of a Stack Exchange dump, which holds no posts"
        if not (job.file.archive or _beside(job.file, "Posts")):
            raise BadFile(f"{job.file.name}: this part of a Stack Exchange dump holds no posts. Import its Posts.xml.")
        return
    job.layout.kind, job.layout.fields = "a Stack Exchange dump", dict(_FIELDS)
    try:
        with closing(sqlite3.connect("", isolation_level=None)) as db:
            yield from _Dump(job, db).records()
    except sqlite3.OperationalError as error:
        raise BadFile(
            f"{job.file.name}: its posts cannot be sorted ({error}). Set TMPDIR to a folder with more space."
        ) from error


class _Dump:
    def __init__(self, job: FileImport, db: sqlite3.Connection) -> None:
        self.job, self.db = job, db
        self.limit = _PREVIEW_ROWS if job.preview else None
        self.fault: BadFile | None = None
        self.links: list[tuple[str, str, str]] = []
        self.names: dict[str, None] = {}
        db.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN;
            CREATE TABLE posts ({", ".join(_Post._fields)});
            CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);"""
        )

    def records(self) -> Iterator[Thread | SetAside]:
        job = self.job
        batches = batched(job.progress.track("Reading posts", self._post_rows()), _POSTS_PER_JOB)
        for posts, refused in ordered_map(job.executor, partial(_posts, job.html.text, job.file.name), batches, 4):
            self.db.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * len(_Post._fields))})", posts)
            yield from refused
        self.db.execute("CREATE INDEX posts_by_thread ON posts (thread, is_answer, id)")
        job.layout.ignored = [name for name in self.names if name not in (*_FIELDS.values(), *_ALSO_READ)]
        if "ContentLicense" not in self.names:
            job.layout.fields["licence"] = "the dates"
        self._read_users()
        yield from self._threads(self._host())
        if self.fault:
            raise self.fault

    def _post_rows(self) -> Iterator[dict[str, str]]:
        """Questions and answers, without tag wikis and the like. Those before a fault still count."""
        try:
            for number, row in enumerate(islice(_rows(self.job.file), self.limit)):
                if row.get("PostTypeId", _ANSWER) in (_QUESTION, _ANSWER):
                    if number < _PREVIEW_ROWS:
                        self.names |= dict.fromkeys(row)
                        self.links += _QUESTION_LINK.findall(row.get("Body", ""))
                    yield row
        except BadFile as error:
            self.fault = error

    def _read_users(self) -> None:
        if (users := _beside(self.job.file, "Users")) is None:
            return
        self.job.layout.fields["author"] = users.path.name
        rows = self.job.progress.track("Reading users", islice(_rows(users), self.limit))
        named = ((_number(row.get("Id")), clean_text(row.get("DisplayName", ""))) for row in rows)
        try:
            self.db.executemany("INSERT OR IGNORE INTO users VALUES (?, ?)", (u for u in named if u[0] and u[1]))
        except BadFile as error:
            self.job.progress.warn(f"{error} Until then, user ids stand for the names that are missing.")

    def _host(self) -> str | None:
        """The site, which the posts do not name: as given, in the dump's file name, or shown by a link to itself."""
        if url := self.job.url:
            return urlsplit(url if "//" in url else f"//{url}").netloc
        for part in reversed(self.job.file.path.absolute().parts[-3:]):
            if found := _HOST.search(part.lower()):
                return found[0]
        for host, number, slug in self.links:
            question = self.db.execute("SELECT title FROM posts WHERE thread = ? AND NOT is_answer", (int(number),))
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
        for number, group in groupby(map(_Post._make, rows), lambda post: post.thread):
            question, *others = posts = list(group)
            if question.is_answer:
                message = f"its question, post {number}, is not in the file; import the whole dump"
                for post in () if self.job.preview else posts:
                    yield SetAside(self.job.file.name, f"post {post.id}", "no_question", message, post.text)
                continue
            answers = {post.id: _answer(post, question, host) for post in others if post.is_answer}
            yield Thread(
                question.title or "",
                tuple(answers.values()),
                host and f"https://{host}/questions/{number}",
                SITE,
                question.tag,
                f"{SITE}:{number}",  # Without the host, so that a later import can bring that.
                question.text or None,
            )


def _answer(post: _Post, question: _Post, host: str | None) -> Answer:
    return Answer(
        post.text,
        post.score,
        post.id == question.accepted,
        key=str(post.id),
        defect=None if post.text else "no_text",
        author=post.name or (None if post.owner is None else f"user{post.owner}"),
        author_url=f"https://{host}/users/{post.owner}" if host and post.owner is not None else None,
        licence=post.licence,
    )


def _posts(
    html_text: Callable[[str], str], source: str, rows: Iterable[dict[str, str]]
) -> tuple[list[tuple[Any, ...]], list[SetAside]]:
    """The part that workers do. Plain tuples travel back faster than named ones."""
    posts, refused = [], []
    for row in rows:
        try:
            posts.append(tuple(_post(row, html_text)))
        except BadRecord as error:
            refused.append(
                SetAside(source, f"post {row.get('Id', 'with no id')}", error.reason, str(error), to_json(row))
            )
    return posts, refused


def _post(row: dict[str, str], html_text: Callable[[str], str]) -> _Post:
    is_answer, number = row.get("PostTypeId") != _QUESTION, _number(row.get("Id"))
    thread = _number(row.get("ParentId")) if is_answer else number
    title = None if is_answer else clean_text(row.get("Title", ""))
    if number is None or thread is None or title == "":
        raise BadRecord("missing_field", "it lacks its Id, ParentId or Title; download the dump again")
    tag, day = _FIRST_TAG.search(row.get("Tags", "")), row.get("LastEditDate") or row.get("CreationDate") or "9999"
    licence = row.get("ContentLicense", "").lower().replace(" ", "-")
    return _Post(
        thread,
        is_answer,
        number,
        html_text(row.get("Body", "")),
        title,
        tag and tag[0],
        _number(row.get("AcceptedAnswerId")),
        parse_likes(row.get("Score", "")),
        _number(row.get("OwnerUserId")),
        clean_text(name) if (name := row.get("OwnerDisplayName")) else None,
        licence or next(licence for start, licence in _LICENCE_FROM if day >= start),
    )


def _number(text: str | None) -> int | None:
    return int(text) if text and len(text) < 16 and text.removeprefix("-").isdecimal() else None


def _rows(file: InputFile) -> Iterator[dict[str, str]]:
    from lxml import etree

    with file.open() as stream:
        try:
            for _, row in etree.iterparse(stream, tag="row", resolve_entities=False, no_network=True):
                yield dict(row.items())
                row.clear()
                while row.getprevious() is not None:
                    del row.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise BadFile(
                f"{file.name}, line {error.lineno}: not valid XML ({error.msg}). "
                "The rows before it were read. Copy the file again to get the rest."
            ) from error


def _beside(file: InputFile, part: str) -> InputFile | None:
    """Another part of the same dump: `Users.xml` beside `Posts.xml`, or `x-Users.7z` beside `x-Posts.7z`."""
    for holder in filter(None, (file, file.archive)):
        stem, count = re.subn(f"(?i)(?:posts|{'|'.join(_COMPANIONS)})$", part, holder.stem)
        names = (
            f"{case}{holder.suffix}{packed}" for case in (stem, stem.lower()) for packed in ("", *compression.SUFFIXES)
        )
        if count and (found := next(filter(None, map(holder.sibling, names)), None)):
            return next(members(found))
    return None
