"""Reads HLS, DASH and Vimeo manifests. The readers take text, and open nothing that it names."""
