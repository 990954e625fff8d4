"""Commands for releases and other dataset files."""
