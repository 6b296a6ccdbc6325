"""Finds, starts, talks to and ends the browser."""
