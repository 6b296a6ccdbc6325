"""Reads a HAR of any exporter into a `HarLog`, and writes that as the HAR of one of our recordings.

A HAR (HTTP Archive) is a JSON file with one entry for each request that a browser or a proxy saw.
"""
