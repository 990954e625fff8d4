"""Scoring, and the readers that validate a release."""
