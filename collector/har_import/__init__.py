"""Sessions from HARs that other tools wrote."""
