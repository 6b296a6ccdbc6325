"""Streams, servers and ground truth for checking the collector from outside. The tests use it too."""
