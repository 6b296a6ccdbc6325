"""Plans the benchmark's trials, each of which is one model on one split. One file covers one subject."""
