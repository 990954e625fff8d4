"""Selection: which answers become items."""
