"""Rules on the stored sessions, and the webhook that hears of them."""
