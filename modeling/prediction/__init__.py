"""Trains models of the MOS and predicts with them, for `train` and `predict`."""
