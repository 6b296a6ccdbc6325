"""`qoelab run`: measures targets on a schedule, for months."""
