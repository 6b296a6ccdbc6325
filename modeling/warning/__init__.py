"""Trains the early warning of stalls and drops in quality, which scoring.warning applies."""
