"""The early warning: what the network's side can tell of the next seconds."""
