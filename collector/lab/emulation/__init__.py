"""Emulates a link by carrying real packets between two Linux network namespaces.

`testbed` sets it all up. The kernel carries a steady link where it can (`netem`), and our own `relay`
carries any other. The near end of a link is the browser's, and the far end is the server's.
"""
