"""Commands for the workspace as a whole."""
