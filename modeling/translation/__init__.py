"""Translates between a network link and the video quality on it, and shares a radio cell among viewers."""
