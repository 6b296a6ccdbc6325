"""Prints the results of the literature commands."""
