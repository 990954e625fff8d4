"""What a release holds."""

from .section import Section


class ReleaseSettings(Section):
    """What a release holds."""
