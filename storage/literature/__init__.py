"""Keeps published relationships between QoS and QoE: `record` defines one, `files` and `entries` store it."""
