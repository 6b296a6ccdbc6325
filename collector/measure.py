"""Measures one video, from a job to its stored session."""
