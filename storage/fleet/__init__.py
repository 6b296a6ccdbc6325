"""What daemons do in the store beside adding sessions: heartbeats, alerts and retention."""
