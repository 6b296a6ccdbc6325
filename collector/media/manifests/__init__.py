"""Reads HLS, DASH and Vimeo manifests. The readers take text, and never fetch the URLs in it."""
