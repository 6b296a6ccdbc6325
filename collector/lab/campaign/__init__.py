"""Runs a campaign: many lab sessions that one TOML file describes.

A draw is one link, chosen at random within the file's ranges. A variant is a player with a bitrate ladder.
A trial is one variant on one draw, and becomes one session.
"""
