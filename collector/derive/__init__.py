"""Derives a session from a recording, with pure functions. `session.derive_session` is the entry point."""
