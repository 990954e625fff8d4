"""Moved to core/fields.py."""

from ...core.fields import as_moment as as_moment
