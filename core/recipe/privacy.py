"""Masking personal details."""

from .section import Section


class PrivacySettings(Section):
    """Personal details."""

    mask: bool = True
    """Mask phone numbers, e-mail addresses, QQ and WeChat ids, ID and card numbers in tasks, reports and releases."""
