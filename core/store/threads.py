"""Threads and their answers."""

from collections import Counter
from collections.abc import Iterable

from ..records import Thread, stable_id
from ..workspace import Workspace
from .spans import pack_spans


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
            row = (thread_id, thread.question, thread.url, thread.site, thread.subject)
            inserted = db.execute("INSERT OR IGNORE INTO threads VALUES (NULL, ?, ?, ?, ?, ?)", row)
            added["threads"] += inserted.rowcount
            if inserted.rowcount:
                number = inserted.lastrowid
            else:
                number = workspace.count("SELECT number FROM threads WHERE id = ?", thread_id)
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
                }
                if db.execute(_ADD_ANSWER, values).rowcount:
                    added["answers"] += 1
                else:
                    db.execute(_REFRESH_ANSWER, values)
                    added["repeats"] += 1
        if db.total_changes != before:
            workspace.touch("threads")
    return added


_ADD_ANSWER = """
    INSERT OR IGNORE INTO answers (thread, id, text, likes, accepted, spans, defect, page)
    VALUES (:thread, :id, :text, :likes, :accepted, :spans, :defect, :page)"""

# The highest count of likes wins, so that the order in which copies arrive changes nothing.
_REFRESH_ANSWER = """
    UPDATE answers
    SET likes = coalesce(max(likes, :likes), likes, :likes), accepted = max(accepted, :accepted),
        spans = :spans, defect = :defect, page = coalesce(:page, page), superseded = 0
    WHERE thread = :thread AND id = :id AND (
        superseded OR spans != :spans OR defect IS NOT :defect OR accepted < :accepted
        OR likes < :likes OR (likes IS NULL AND :likes IS NOT NULL))"""
