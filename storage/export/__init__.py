"""Writes sessions and tables to files, and imports a JSON Lines export again."""
