"""Many lab sessions from one TOML file."""
