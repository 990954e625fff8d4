"""Commands that collect and select answers."""
