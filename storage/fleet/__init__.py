"""Handles heartbeats, alerts and retention for a fleet, which is all the daemons that share one store."""
