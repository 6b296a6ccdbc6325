"""The daemon's TOML file."""
