"""Readers of HLS, DASH and Vimeo manifests. They take text, and open nothing that it names."""
