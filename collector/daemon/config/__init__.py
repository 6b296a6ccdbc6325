"""Reads the daemon's TOML config: `values` checks each value, `tables` each table, `loading` the whole."""
