"""Demographic augmentation (Ahmed et al., 2025): copies each session for several invented kinds of viewer.

Each kind is a "profile". A copy's score is the MOS, scaled by the profile's sensitivity to the session's
impact factors, which measure rebuffering, quality, variance of quality and compression.
"""
