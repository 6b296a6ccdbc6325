"""Holds the text formatting that the command line and the dashboard share."""
