"""Measuring agreement, gating on it and merging annotators' spans. `study.Study` is the way in."""
