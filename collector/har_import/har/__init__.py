"""Reads a HAR of any exporter, and writes it in our normal form."""
