"""Finds incidents: stretches of time in which some sessions were clearly worse than their normal, or failing.

`history` reads the sessions into arrays, `normal` learns what is usual for each, `search` finds the unusual
stretches, and `listing` describes them. docs/incidents.md explains the method.
"""
