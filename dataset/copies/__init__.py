"""Finding texts that repeat each other."""
