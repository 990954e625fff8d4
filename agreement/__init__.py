"""Measuring agreement, gating on it and merging annotators' spans. `analysis.Analysis` is the way in."""
