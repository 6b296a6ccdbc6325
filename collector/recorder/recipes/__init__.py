"""Holds the recipes. Each is a TOML file of selectors that says how to start the video on one site."""
