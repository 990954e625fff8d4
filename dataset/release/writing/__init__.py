"""Writing a planned release: its data files, its votes, and its list of changes."""
