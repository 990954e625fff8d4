"""Moved to core/fields.py."""

from ...core.fields import as_record as as_record
