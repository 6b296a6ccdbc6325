"""Each file plans the trials of one subject."""
