"""Readers of the public data sets that are more than a plain table, one file for each layout."""
