"""Both papers' experiments and our own. Start at `run.run_benchmark`."""
