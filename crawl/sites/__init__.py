"""A pure parser for each site."""
