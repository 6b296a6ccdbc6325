"""Reads MP4 from its index boxes alone, without the media data."""
