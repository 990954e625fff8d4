"""From threads to items, and from examples to releases."""
