"""Removes credentials and personal data from what is stored, printed or logged."""
