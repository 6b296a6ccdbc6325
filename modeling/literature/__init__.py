"""Finds, solves, extracts and learns from relationships between QoS and QoE in papers and measurements."""
