"""Fires and clears alerts on the stored sessions, and posts them to a webhook.

`rules` decides whether a rule is violated, `evaluation` feeds it from the store and saves the alerts, and
`webhook` posts the texts that `messages` formats. `outage` handles the alert about the store itself.
"""
