"""Provides the page and the players that play a bare manifest or media URL."""
