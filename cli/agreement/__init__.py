"""Commands for agreement."""
