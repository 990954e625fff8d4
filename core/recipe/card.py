"""What the data card cannot learn from the data."""

from .section import Section


class CardSettings(Section):
    """What the data card cannot learn from the data."""
