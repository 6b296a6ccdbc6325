"""Holds the commands under `qoelab literature`, whose records are relationships between QoS and QoE."""
