"""Says why a session was poor, from the requests and pings around each stall, slow start or poor picture.

`evidence` defines what the rules look at, and `pings` and `traffic` reduce it to a few facts about one
stretch of time. `network`, `errors` and `idling` name what those facts show. `waits` and `quality` choose
among them, and `diagnosis` does so for a whole session.
docs/causes.md explains each cause.
"""
