"""Collecting people's work in Label Studio."""

from .steps import Steps


class Annotating(Steps):
    pass
