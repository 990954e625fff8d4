"""A team's own documents: reading each kind of file, cutting it into passages, and keeping track of its changes."""
