"""The script that runs inside every frame of a page, and what it reports."""
