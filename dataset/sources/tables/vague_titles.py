"""Many people ask different things under a title such as 求助. Only their descriptions tell them apart."""

from dataclasses import replace

from ....core.records import Thread, stable_id
from ....core.store.threads import PackedThreads

_LONGEST = 30


class VagueTitles:
    """A title's first description keeps the plain id, which a table without descriptions would give it too."""

    def __init__(self) -> None:
        self._first: dict[int, int] = {}

    def told_apart(self, record: Thread | PackedThreads) -> Thread | PackedThreads:
        if isinstance(record, Thread):
            key = self._key(record.question, record.description, record.url)
            return replace(record, key=key) if key else record
        columns = record.threads
        for index, key in enumerate(map(self._key, columns["question"], columns["description"], columns["url"])):
            if key:
                record.set_key(index, key)
        return record

    def _key(self, title: str, description: str | None, url: str | None) -> str | None:
        if not description or url or len(title) > _LONGEST:
            return None
        is_first = self._first.setdefault(hash(title), hash(description)) == hash(description)
        return None if is_first else f"description:{stable_id(description)}"
