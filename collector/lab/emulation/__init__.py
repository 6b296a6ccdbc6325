"""Emulates a link by carrying real packets between two Linux network namespaces.

`testbed` sets it up. The kernel emulates a constant-rate link if it can (`netem`), and our own `relay`
emulates any other. The near end of a link is the browser's, and the far end is the server's.
"""
