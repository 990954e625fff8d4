"""Training a reader, and the folder that keeps it."""
