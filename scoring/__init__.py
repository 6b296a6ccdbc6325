"""Judging a session, in pure NumPy."""
