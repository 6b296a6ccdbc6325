"""Prints the results of commands for a person at a terminal."""
