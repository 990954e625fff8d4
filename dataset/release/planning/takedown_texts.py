"""Stored answers and contexts, found by what a takedown request names."""

from collections.abc import Callable, Iterator, Sequence

from ....core.output import to_json
from ....core.workspace import Workspace

_BY_ID = """
    WITH listed AS (SELECT value FROM json_each(?))
    SELECT id, context FROM items WHERE id IN listed
    UNION ALL SELECT id, text FROM answers WHERE id IN listed
    UNION ALL SELECT threads.id, text FROM threads JOIN answers ON thread = threads.number WHERE threads.id IN listed"""


def texts_by_id(workspace: Workspace, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The texts of the items, answers and threads that have these ids, each after its id."""
    return workspace.rows(_BY_ID, to_json(ids))


def texts_by_url(workspace: Workspace, name_of: Callable[[str], str | None]) -> Iterator[tuple[str, str]]:
    """The texts from each URL that `name_of` gives a name, each after that name."""
    for thread in workspace.rows("SELECT number, url FROM threads WHERE url IS NOT NULL"):
        if name := name_of(thread.url):
            for answer in workspace.rows("SELECT text FROM answers WHERE thread = ?", thread.number):
                yield name, answer.text
    for item in workspace.rows("SELECT url, context FROM items WHERE url IS NOT NULL AND state != 'selected'"):
        if name := name_of(item.url):
            yield name, item.context
