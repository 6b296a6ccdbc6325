"""Derives a session (metrics, status and score) from a recording (the raw log of one visit to a video).

All functions here are pure. `session.derive_session` is the entry point.
"""
