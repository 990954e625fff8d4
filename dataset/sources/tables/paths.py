"""Nested JSON, brought to the plain shape of a question with its answers by paths such as `documents.paragraphs`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....core.fields import JsonObject, path_steps

MAX_DEPTH = 8


def leaves(value: Any, path: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The plain values in the first members of every list, each with its path."""
    if isinstance(value, dict) and depth < 2 * MAX_DEPTH:
        for key, member in value.items():
            yield from leaves(member, (*path, key), depth + 1)
    elif isinstance(value, list) and value and depth < 2 * MAX_DEPTH:
        for member in value[:5]:
            yield from leaves(member, path, depth + 1)
    else:
        yield ".".join(path), value


def keys_within(value: Any) -> list[str]:
    """Those of an object, or of the objects in a list."""
    members = value if isinstance(value, list) else [value]
    return [key for member in members if isinstance(member, dict) for key in member]


def transposed(columns: JsonObject, leading: str) -> list[JsonObject]:
    """Parallel lists as one object for each member of the `leading` list. Other values go to them all."""
    count = len(columns[leading])
    lists = {key: value for key, value in columns.items() if isinstance(value, list) and len(value) == count}
    return [columns | {key: value[index] for key, value in lists.items()} for index in range(count)]


class Paths:
    """Copies each mapped value to a key that is its whole path, where a table's reader then finds it by name."""

    def __init__(self, mapping: Mapping[str, str], sample: Sequence[JsonObject]) -> None:
        self._mapping = mapping
        keys = {key for record in sample for key in record}
        paths = [name for name in mapping.values() if "." in name and name not in keys]
        self._steps = {path: path_steps(path)[:MAX_DEPTH] for path in paths}

    def __bool__(self) -> bool:
        return bool(self._steps)

    def reshaped(self, record: JsonObject) -> list[JsonObject]:
        """An object for each question in the record. The record itself is left as it is."""
        for name, steps in self._steps.items():
            record = _lifted(record, steps, name)
        question, answer = self._mapping.get("question"), self._mapping.get("answer")
        threads = list(self._holders(record, question, {})) if question in self._steps else [record]
        if answer in self._steps:
            for thread in [thread for thread in threads if answer not in thread]:
                if (members := list(self._holders(thread, answer, {}))) or [] in map(thread.get, self._steps[answer]):
                    thread[answer] = members
        return threads or [record]

    def _holders(self, value: Any, name: str, above: JsonObject) -> Iterator[JsonObject]:
        """The objects that hold this path's values, each with the mapped values of the objects around it."""
        if isinstance(value, list):
            for member in value:
                yield from self._holders(member, name, above) if isinstance(member, dict) else ()
        elif isinstance(value, dict) and name in value:
            yield above | value
        elif isinstance(value, dict):
            above = above | {key: value[key] for key in self._mapping.values() if key in value}
            for step in dict.fromkeys(self._steps[name][:-1]):
                yield from self._holders(value.get(step), name, above)


def _lifted(holder: JsonObject, steps: Sequence[str], name: str) -> JsonObject:
    """A copy with the path's value under `name`: in the members of the last list on the way, or else at the top."""
    step, rest = steps[0], steps[1:]
    value = holder.get(step)
    if not rest:
        return holder | {name: value} if step in holder else dict(holder)
    if isinstance(value, dict) and _is_parallel(value, rest[0]):
        value = transposed(value, rest[0])
    if isinstance(value, list):
        return holder | {step: [_lifted(one, rest, name) if isinstance(one, dict) else one for one in value]}
    if not isinstance(value, dict):
        return dict(holder)
    value = _lifted(value, rest, name)
    return holder | {step: value} | ({name: value.pop(name)} if name in value else {})


def _is_parallel(value: JsonObject, key: str) -> bool:
    """Hugging Face writes a list of objects as an object of lists."""
    return key in value and all(isinstance(member, list) for member in value.values())
