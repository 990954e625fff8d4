"""Fetching pages."""

from .steps import Steps


class Crawling(Steps):
    pass
