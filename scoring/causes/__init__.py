"""Says why a session was poor, from the requests and pings around each stall, slow start or poor picture.

`evidence` defines what the rules look at, and `pings` and `traffic` reduce it to a few facts about one
stretch of time. `network`, `waits` and `quality` hold the rules, and `diagnosis` applies them to a session.
docs/causes.md explains each cause.
"""
