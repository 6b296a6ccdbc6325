"""Holds the logic of the literature commands, whose records are relationships between QoS and QoE."""
