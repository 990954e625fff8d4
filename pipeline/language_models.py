"""Letting a language model mark, judge and compete."""

from .steps import Steps


class LanguageModels(Steps):
    pass
