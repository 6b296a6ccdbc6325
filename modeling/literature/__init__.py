"""Finds, solves, extracts and learns from relationships between QoS and QoE in papers and measurements.

QoS is quality of service, such as throughput or stalls. QoE is quality of experience, such as the MOS. Each
relationship is stored as a "record", in the format of Yu et al. (2026, arXiv:2604.08703).
"""
