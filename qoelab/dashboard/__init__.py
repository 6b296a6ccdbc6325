"""The dashboard, the JSON API and /metrics."""
