"""Which answers become items."""

from .section import Section


class SelectSettings(Section):
    """Which answers become items."""
