"""How to reach and start the video on a site, one TOML file a site."""
