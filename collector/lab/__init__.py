"""Test media, and a local server that delivers it over a link of our choosing."""
