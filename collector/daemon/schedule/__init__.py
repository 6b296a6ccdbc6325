"""Decides when each target is measured, and in which order the due ones start."""
