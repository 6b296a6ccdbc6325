"""Finds out which segment of which video each request fetched."""
