"""Learns the early warning, which scoring.warning evaluates."""
