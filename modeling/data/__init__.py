"""Makes a `Dataset` from the store, from a table, or from a public set. Start at `load.load`."""
