"""Moved to core/offsets.py."""

from ...core.offsets import Repair as Repair
