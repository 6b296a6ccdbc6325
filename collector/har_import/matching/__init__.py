"""Finds out which segment of which video each request fetched. `requests.match_requests` is the way in.

The answer for one request is a `Place`: its video, its rendition, its times and what it holds.
"""
