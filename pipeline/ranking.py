"""Letting a trained reader order the queue and doubt released labels."""

from .steps import Steps


class Ranking(Steps):
    pass
