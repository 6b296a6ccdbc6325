"""Finds, starts, controls and stops the browser."""
