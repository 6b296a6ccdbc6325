"""Describes a link's rate, delay and loss, from presets, parameters and throughput traces."""
