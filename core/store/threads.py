"""Threads and their answers."""

from collections import Counter
from collections.abc import Iterable

from ..records import Thread, stable_id
from ..workspace import Workspace
from .spans import pack_parts, pack_spans


def add_threads(workspace: Workspace, threads: Iterable[Thread], page: str | None = None) -> Counter[str]:
    """Store what is new, joining the pages of one thread. Counts new `threads` and `answers`, and `repeats`.

    If they come from a stored `page`, they replace what an earlier parse of it gave.
    """
    added: Counter[str] = Counter()
    with workspace.transaction() as db:
        before = db.total_changes
        if page is not None:
            db.execute("UPDATE answers SET superseded = 1 WHERE page = ?", (page,))
        for thread in threads:
            thread_id = thread.id
            row = (thread_id, thread.question, thread.url, thread.site, thread.subject, thread.description)
            inserted = db.execute(_ADD_THREAD, row)
            added["threads"] += inserted.rowcount
            if inserted.rowcount:
                number = inserted.lastrowid
            else:
                number = workspace.count("SELECT number FROM threads WHERE id = ?", thread_id)
                if thread.description:
                    db.execute(_DESCRIBE_THREAD, (thread.description, number))
            earlier: Counter[tuple[str, str]] = Counter()
            for answer in thread.answers:
                earlier[answer.key, answer.text] += 1  # Two people can post the very same words.
                values = {
                    "thread": number,
                    "id": stable_id(
                        "answer", thread_id, answer.key, answer.text, str(earlier[answer.key, answer.text])
                    ),
                    "text": answer.text,
                    "likes": answer.likes,
                    "accepted": answer.accepted,
                    "spans": pack_spans(answer.text, answer.spans),
                    "defect": answer.defect,
                    "page": page,
                    "author": answer.author,
                    "author_url": answer.author_url,
                    "licence": answer.licence,
                    "confidence": answer.confidence,
                    "parts": pack_parts(answer.parts),
                }
                if db.execute(_ADD_ANSWER, values).rowcount:
                    added["answers"] += 1
                else:
                    db.execute(_REFRESH_ANSWER, values)
                    added["repeats"] += 1
        if db.total_changes != before:
            workspace.touch("threads")
    return added


_ADD_THREAD = "INSERT OR IGNORE INTO threads (id, question, url, site, subject, description) VALUES (?, ?, ?, ?, ?, ?)"
_DESCRIBE_THREAD = "UPDATE threads SET description = ? WHERE number = ? AND description IS NULL"

_ADD_ANSWER = """
    INSERT OR IGNORE INTO answers (
        thread, id, text, likes, accepted, spans, defect, page, author, author_url, licence, confidence, parts)
    VALUES (:thread, :id, :text, :likes, :accepted, :spans, :defect, :page, :author, :author_url, :licence,
        :confidence, :parts)"""

# The highest count of likes wins, so that the order in which copies arrive changes nothing.
_REFRESH_ANSWER = """
    UPDATE answers
    SET likes = coalesce(max(likes, :likes), likes, :likes), accepted = max(accepted, :accepted),
        spans = :spans, defect = :defect, page = coalesce(:page, page), superseded = 0,
        author = coalesce(:author, author), author_url = coalesce(:author_url, author_url),
        licence = coalesce(:licence, licence), confidence = :confidence, parts = :parts
    WHERE thread = :thread AND id = :id AND (
        superseded OR spans != :spans OR defect IS NOT :defect OR accepted < :accepted
        OR confidence IS NOT :confidence OR parts IS NOT :parts OR coalesce(:author, author) IS NOT author
        OR coalesce(:author_url, author_url) IS NOT author_url OR coalesce(:licence, licence) IS NOT licence
        OR likes < :likes OR (likes IS NULL AND :likes IS NOT NULL))"""
