"""Reads MP4 from its index boxes, and finds the frames' headers in its media data."""
