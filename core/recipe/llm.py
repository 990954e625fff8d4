"""The language model that marks, judges and competes."""

from .section import Section


class LlmSettings(Section):
    """A language model behind an OpenAI-compatible address."""
