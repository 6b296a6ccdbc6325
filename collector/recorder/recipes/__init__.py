"""Says how to reach and start the video on a site, in one TOML file for each site."""
