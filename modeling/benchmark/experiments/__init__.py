"""Plans the benchmark's trials. Each file holds the experiments on one subject."""
