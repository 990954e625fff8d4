"""A short file for each reader."""
