"""Plays a video in a browser and records the raw facts: a plan goes in, and a recording comes out."""
