"""The takedown list: URLs and ids whose content no release may hold."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from ....core.errors import SpanmillError
from ....core.executor import batched
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.workspace import Workspace
from ...copies.near_copies import Sketches, sketch
from ..masking import masked_text
from .takedown_texts import texts_by_id, texts_by_url

_BEFORE_HOST = re.compile(r"^(?:https?:)?(?://)?(?:www\.)?")


class Takedown:
    """The workspace's list. An entry names texts, which are then kept out under whatever id or URL they come."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._entries = _read_entries(workspace)
        urls = [entry for entry in self._entries if "/" in entry or entry.endswith("*")]
        self._pages = {_page(url): url for url in urls}
        self._paths = {page.partition("?")[0]: url for page, url in self._pages.items()}
        self._prefixes = {page[:-1]: url for page, url in self._pages.items() if page.endswith("*")}

    def find(self, contexts: Sketches, progress: Progress) -> dict[int, str]:
        """Each of these contexts that is a listed text or a copy of one, with the list's entry."""
        if not self._entries:
            return {}
        recipe, count, entries = self._workspace.recipe, len(contexts), []
        together = Sketches(contexts.packed)
        for batch in batched(self._listed_texts(), 1000):
            entries += [entry for entry, _ in batch]
            together.packed += sketch([masked_text(text, recipe.privacy) for _, text in batch])
        if unused := sorted(set(self._entries) - set(entries)):
            progress.warn(
                f"{len(unused):,} of the takedown list's entries match nothing in this workspace, such as "
                f"{unused[0]!r}. Check them with `build-dataset explain`."
            )
        groups = together.groups(recipe.select.copy_threshold).tolist()
        listed = dict(zip(groups[count:], entries, strict=True))
        return {row: listed[group] for row, group in enumerate(groups[:count]) if group in listed}

    def _listed_texts(self) -> Iterator[tuple[str, str]]:
        yield from texts_by_id(self._workspace, self._entries)
        if self._pages:
            yield from texts_by_url(self._workspace, self._entry_for)

    def _entry_for(self, url: str) -> str | None:
        """A query string tells pages apart only if both URLs have one: often it just says where a visitor came from."""
        page = _page(url)
        path, _, query = page.partition("?")
        exact = (self._pages.get(page) or self._pages.get(path)) if query else self._paths.get(path)
        return exact or next((entry for prefix, entry in self._prefixes.items() if f"{page}/".startswith(prefix)), None)


def _page(url: str) -> str:
    """The URL without what varies when people copy it."""
    path, mark, query = _BEFORE_HOST.sub("", unquote(url.partition("#")[0]).casefold()).partition("?")
    return path.rstrip("/") + mark + query


def _read_entries(workspace: Workspace) -> list[str]:
    settings = workspace.recipe.release
    lines = list(settings.takedown)
    if settings.takedown_file:
        path = workspace.root / settings.takedown_file
        if not path.is_file():
            raise SpanmillError(
                f"{path}: the takedown list is missing. Restore it, or mend takedown_file in the recipe."
            )
        if path.read_bytes().strip():
            with InputFile(path).open_text() as stream:
                lines += [re.sub(r"(^|\s)#.*", "", line) for line in stream]
    return sorted({line.strip().strip("\"',;").strip() for line in lines} - {""})
