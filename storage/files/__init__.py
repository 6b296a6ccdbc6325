"""Reads users' files within limits, explains their faults, and replaces files atomically."""
