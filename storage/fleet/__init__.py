"""Keeps what a fleet of daemons shares in the store beside sessions: heartbeats, alerts and retention."""
