"""Judges a session with NumPy alone: its P.1203 score, its likely cause, and saved models' forecasts."""
