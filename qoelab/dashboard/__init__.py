"""Serves a read-only dashboard of a store, with a JSON API and Prometheus metrics, and writes reports."""
