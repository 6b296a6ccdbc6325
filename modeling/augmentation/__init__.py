"""Demographic augmentation: it copies each session for several invented kinds of viewer, the profiles.

A copy's score is the MOS, scaled by how much that kind of viewer minds the session's impact factors.
"""
