"""What other installed packages add to spanmill, through entry points."""

from importlib.metadata import entry_points
from typing import Any

from .errors import SpanmillError


def load_plug_ins(group: str, kind: str) -> dict[str, Any]:
    """Load the plug-ins of this entry point group, sorted by name. An error message calls them `kind`."""
    found = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            found[entry.name] = entry.load()
        except Exception as error:
            raise SpanmillError(
                f"The {kind} plug-in {entry.name!r} ({entry.value}) cannot be loaded: {error!r}. Mend or uninstall it."
            ) from error
    return found
