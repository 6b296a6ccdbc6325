"""Writes a benchmark's results.json, and its report.html with tables and charts."""
