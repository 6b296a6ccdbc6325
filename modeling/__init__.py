"""Learns to predict the MOS: data sets, models, the benchmark, and the answers that they give.

Most of it needs the `modeling` extra.
"""
