"""Models that are saved and put to work: `train` and `predict`."""
