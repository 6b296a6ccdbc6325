"""Queries the stored sessions: filters, pages, summaries, a DataFrame and the user's own SQL."""
