"""Finds which segment of which video each request fetched. The entry point is `requests.match_requests`.

The answer for one request is a `Place`: its video, its rendition, its times and what it holds.
"""
