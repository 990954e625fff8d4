"""Stored pages and the threads that they give. Each function belongs inside the caller's transaction."""

from collections import Counter
from dataclasses import replace

from ...core.store.threads import add_threads
from ...core.workspace import Workspace
from ..page import Page
from .folder import Archive
from .page_parser import ParsedPage


def is_content(page: Page) -> bool:
    """Whether to store the page. One on which a parser failed is kept, for the day that the parser is mended."""
    return page.kind != "blocked" and (not page.refused or page.reason == "parser_error")


def has_page(workspace: Workspace, page_id: str) -> bool:
    return bool(workspace.count("SELECT count(*) FROM pages WHERE id = ?", page_id))


def add_page(
    workspace: Workspace,
    archive: Archive,
    reading: ParsedPage,
    *,
    subject: str | None = None,
    file: str | None = None,
    encoding: str | None = None,
) -> Counter[str]:
    """Archive a new page and store its threads. Counts `pages`, `threads`, `answers` and `repeats`."""
    origin = (reading.id, reading.url, file, subject, encoding, reading.captured_at)
    row = (*origin, *archive.append(reading.record), *_outcome(reading.page, reading.parsed_with))
    workspace.db.execute(f"INSERT INTO pages VALUES (NULL{', ?' * len(row)})", row)
    return _store_threads(workspace, reading.id, reading.page, subject) + Counter(pages=1)


def update_page(workspace: Workspace, page_id: str, page: Page, parsed_with: str) -> Counter[str]:
    """Put a new parse in the place of the last. Answers that read differently now are superseded, never changed."""
    [(subject,)] = workspace.db.execute(
        "UPDATE pages SET parsed_with = ?, encoding = ?, kind = ?, site = ?, threads = ?, answers = ?, reason = ? "
        "WHERE id = ? RETURNING subject",
        (*_outcome(page, parsed_with), page_id),
    ).fetchall()
    return _store_threads(workspace, page_id, page, subject)


def _outcome(page: Page, parsed_with: str) -> tuple[object, ...]:
    answers = sum(len(thread.answers) for thread in page.threads)
    reason = None if page.threads else page.reason or page.kind
    return parsed_with, page.encoding, page.kind, page.site, len(page.threads), answers, reason


def _store_threads(workspace: Workspace, page_id: str, page: Page, subject: str | None) -> Counter[str]:
    threads = [replace(thread, subject=subject) if subject else thread for thread in page.threads]
    return add_threads(workspace, threads, page=page_id)
