"""Learns to predict the MOS. It needs the `modeling` extra."""
