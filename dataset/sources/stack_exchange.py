"""Stack Exchange's data dump: `Posts.xml`, with names from the `Users.xml` beside it.

Posts stand in the order of their writing, so an answer can be millions of rows below its question. They are sorted
into threads in a temporary database, and memory stays flat.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice
from urllib.parse import urlsplit

from ...core.errors import BadFile, BadRecord
from ...core.executor import ordered_map, weighed_batches
from ...core.files import InputFile, compression
from ...core.files.archives import members
from ...core.records import Answer, SetAside, Thread
from ...core.store.imports import DumpSite
from ...core.text import clean_text, comparable
from .file_import import FileImport
from .stack_exchange_posts import Post, attributes, number, read_posts, root_name, row_texts

SITE = "stackexchange"
COMPANION = "another part of a Stack Exchange dump, which holds no posts"
LAYOUTS = ("stack-exchange",)
OPTIONS = ("url",)

_FIRST_ROWS = 5000
"""All that a preview reads, and those that are searched for the fields' names and for the site's."""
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


def recognises(job: FileImport) -> bool:
    return root_name(job.file) in ("posts", *_COMPANIONS)


def is_packed_companion(file: InputFile) -> bool:
    """Known by its name alone, since a look into Stack Overflow's `PostHistory.xml` would unpack it."""
    return bool(file.archive) and file.suffix == ".xml" and file.stem.lower() in _COMPANIONS


def read(job: FileImport) -> Iterator[Thread | DumpSite | SetAside]:
    if root_name(job.file) != "posts":
        job.layout.kind = COMPANION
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
        self.limit = _FIRST_ROWS if job.preview else None
        self.fault: BadFile | None = None
        self.links: list[tuple[str, str, str]] = []
        self.names: dict[str, None] = {}
        db.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN;
            CREATE TABLE posts ({", ".join(Post._fields)});
            CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);"""
        )

    def records(self) -> Iterator[Thread | DumpSite | SetAside]:
        job = self.job
        rows = job.progress.track("Reading posts", self._post_rows())
        batches = weighed_batches(rows, lambda row: len(row[1]), _CHARACTERS_PER_JOB)
        for posts, refused in ordered_map(job.executor, partial(read_posts, job.html, job.file.name), batches, 4):
            self.db.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * len(Post._fields))})", posts)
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
        """Each row with its number. Those before a fault still count."""
        try:
            for place, row in enumerate(islice(row_texts(self.job.file), self.limit), 1):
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
            for row in self.job.progress.track("Reading users", islice(row_texts(users), self.limit)):
                with suppress(BadRecord):  # The id then stands for the name.
                    user = attributes(row)
                    if (own := number(user.get("Id"))) and (name := clean_text(user.get("DisplayName", ""))):
                        self.db.execute("INSERT OR IGNORE INTO users VALUES (?, ?)", (own, name))
        except BadFile as error:
            self.job.progress.warn(f"{error} Until then, user ids stand for the names that are missing.")

    def _host(self) -> str | None:
        """The site, which the posts do not name: as given, in the dump's file name, or shown by a link to itself."""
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
        columns = ", ".join("coalesce(users.name, posts.name)" if n == "name" else f"posts.{n}" for n in Post._fields)
        rows = self.db.execute(
            f"SELECT {columns} FROM posts LEFT JOIN users ON users.id = owner ORDER BY thread, is_answer, posts.id"
        )
        for thread, group in groupby(map(Post._make, rows), lambda post: post.thread):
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


def _answer(post: Post, question: Post, host: str | None) -> Answer:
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
        endings = ("", ".001", *compression.SUFFIXES)
        names = (f"{case}{holder.suffix}{ending}" for case in (stem, stem.lower()) for ending in endings)
        if count and (found := next(filter(None, map(holder.sibling, names)), None)):
            return next(members(found))
    return None
